"""The plan for a batch: every check made and every new file computed, with nothing written."""

from collections import Counter
from typing import NamedTuple

from gitpatch.engine.files import File, FindVersion, Source, parents, same_version
from gitpatch.engine.policy import Policy
from gitpatch.engine.step import Step, take_step
from gitpatch.errors import GitPatchError, Notice, Problem, RefusedError, failure
from gitpatch.patch.model import GITLINK, SYMLINK, Action, Dialect, Diff, Form, Section

_MOVES = (Action.RENAME, Action.COPY)


class Change(NamedTuple):
    """The net effect of a batch on one path."""

    path: str
    old: File | None
    new: File | None


class Plan(NamedTuple):
    changes: list[Change]
    steps: list[Step]
    warnings: list[Notice]


class Planner:
    """Lays sections over a source, one after another."""

    def __init__(self, source: Source, policy: Policy, find_version: FindVersion) -> None:
        self._source = source
        self._find_version = find_version
        self._policy = policy
        self._original: dict[str, File | None] = {}
        self._files: dict[str, File | None] = {}
        self._steps: list[Step] = []
        self._problems: list[Problem] = []
        self._failed: set[str] = set()
        self._generation = 0
        # The paths that this generation wrote, with what they held before it.
        self._before: dict[str, File | None] = {}
        # The paths that a section still to come in this diff renames away.
        self._leaving: Counter[str | None] = Counter()
        self._taken_over: set[str] = set()
        self._uncopied: list[tuple[Section, Step]] = []

    def read(self, path: str) -> File | None:
        """The file as the sections so far leave it."""
        return self._files[path] if path in self._files else self.original(path)

    def original(self, path: str) -> File | None:
        if path not in self._original:
            self._original[path] = self._source.read(path)
        return self._original[path]

    def add(self, diff: Diff) -> None:
        self._start_generation()
        self._leaving = Counter(section.old for section in diff if section.action is Action.RENAME)
        for section in diff:
            # After a failed section, the file that later ones expect does not exist.
            if not self._failed & {section.old, section.new}:
                try:
                    self._add_section(section)
                except RefusedError as error:
                    self._problems += error.problems
                    self._failed.add(section.path)
        self._check_uncopied()

    def finish(self) -> Plan:
        changes = [
            Change(path, self._original[path], new)
            for path, new in self._files.items()
            if not same_version(self._original[path], new)
        ]
        for change in changes:
            if change.new and not change.old:
                self._check_room(change.path)
        warnings = [warning for step in self._steps for warning in step.warnings]
        error: GitPatchError | None = None
        if self._problems:
            error = RefusedError(*self._problems)
        elif not changes:
            hint = "check that the hunks have '-' or '+' lines, and that these differ"
            error = failure("no-change", "the patch changes nothing", hint)
        if error:
            error.warnings = tuple(warnings)
            raise error
        return Plan(changes, self._steps, warnings)

    def _start_generation(self) -> None:
        self._generation += 1
        self._before = {}

    def _add_section(self, section: Section) -> None:
        if section.action is Action.RENAME:
            self._leaving[section.old] -= 1
        if GITLINK in (section.old_mode, section.new_mode) and not self._source.holds_submodules:
            message = "is a submodule, whose commit is kept in the index"
            raise failure("unsafe-path", message, "pass --index or --cached", path=section.path)
        old = self._input(section) if section.action is not Action.CREATE else None
        if old is None and section.action is not Action.CREATE:
            if not _may_create(section):
                raise self._missing(section)
            hunks = (section.hunks[0]._replace(start=0),)
            section = section._replace(action=Action.CREATE, old=None, hunks=hunks)
        step = take_step(section, old, self._source, self._find_version, self._policy)
        if step.action is Action.UNCOPY:
            self._uncopied.append((section, step))
            step = step._replace(action=Action.DELETE, new_path=None, new=None, splices=None)
        if step.new and step.new_path != step.old_path:
            self._claim(step.path, step.new, step.action is Action.CREATE)
        if step.old_path and step.action in (Action.DELETE, Action.RENAME):
            if step.old_path in self._taken_over:
                self._taken_over.remove(step.old_path)
            else:
                self._write(step.old_path, None)
        if step.new_path:
            self._write(step.new_path, step.new)
        self._steps.append(step._replace(generation=self._generation))

    def _input(self, section: Section) -> File | None:
        """The file that the section reads."""
        path = section.old or ""
        current = self.read(path)
        if path not in self._before:
            return current
        before = self._before[path]
        if before and section.action in _MOVES:
            # In one git diff, a copy or a rename reads the file as it was before the diff.
            # Diffs that were joined with `cat` show by their ids that they are not one.
            named = section.base or section.old_id
            sequel = current and current.is_named(named) and not before.is_named(named)
            if path in self._taken_over or (section.action is Action.COPY and not sequel):
                return before
        self._start_generation()
        return current

    def _claim(self, path: str, new: File, creates: bool) -> None:
        """Make sure that a new name is free, or about to be."""
        if path not in self._files and self._source.is_taken(path):
            hint = "it is untracked, or outside the sparse checkout; choose another name"
            raise failure("exists", "exists already", hint, path=path)
        occupant = self.read(path)
        if occupant is None:
            return
        if self._leaving[path] > 0 and path not in self._before:
            self._taken_over.add(path)
        elif creates and occupant.data == new.data:
            message = "exists with this content already"
            raise failure("already-applied", message, "leave this file out", path=path)
        else:
            hint = "patch the file instead, or delete it earlier in the same patch"
            raise RefusedError(Problem("exists", "exists already", hint, path, base=occupant.id))

    def _write(self, path: str, file: File | None) -> None:
        self._before.setdefault(path, self.read(path))
        self._files[path] = file

    def _missing(self, section: Section) -> GitPatchError:
        path = section.old or ""
        for parent, mode in self._source.obstacles(path):
            if mode in (SYMLINK, GITLINK):
                return RefusedError(beyond(path, parent, mode))
        hint = "check the path and -p; to create a file, write '--- /dev/null'"
        if self._source.is_taken(path):
            hint = "widen the sparse checkout, or pass --cached"
            return failure("missing", "is outside the sparse checkout", hint, path=path)
        if any(self._source.contents(path)):
            return failure("missing", "is a folder, not a file", hint, path=path)
        return failure("missing", "does not exist", hint, path=path)

    def _check_room(self, path: str) -> None:
        """A new file must have only folders above it, and nothing beneath it."""
        above = dict(self._source.obstacles(path))
        for parent in parents(path):
            mode = above.get(parent)
            if parent in self._files:
                file = self._files[parent]
                mode = file.mode if file else None
            if mode is not None:
                self._problems.append(beyond(path, parent, mode))
                return
        for inner in self._source.contents(path):
            if self._files.get(inner, True):
                message = f"is a folder that holds {inner}"
                hint = "choose another name, or delete the folder's files in the same patch"
                self._problems.append(Problem("exists", message, hint, path))
                return

    def _check_uncopied(self) -> None:
        for section, step in self._uncopied:
            origin = self.read(section.path)
            if not origin or not step.new or origin.data != step.new.data:
                message = f"would be deleted as a copy of {section.path}, but differs from it"
                hint = "delete it yourself if it is not needed"
                self._problems.append(Problem("context-mismatch", message, hint, section.old))
        self._uncopied = []


def _may_create(section: Section) -> bool:
    """As in git, `@@ -0,0` on a file that is not there creates it."""
    if section.action is not Action.MODIFY or len(section.hunks) != 1 or section.base:
        return False
    hunk = section.hunks[0]
    return (
        hunk.form is Form.NUMBERED
        and hunk.start <= 1
        and hunk.new_start in (0, None)
        and hunk.old_length == len(hunk.anchors) == 0
        and (section.dialect is Dialect.PLAIN or section.blob_ids is None)
    )


def beyond(path: str, parent: str, mode: int) -> Problem:
    if mode == SYMLINK:
        message, hint = f"lies beyond the symlink {parent}", "name the file by its real path"
    elif mode == GITLINK:
        message, hint = f"lies inside the submodule {parent}", "run the command in the submodule"
    else:
        hint = "choose another name, or delete that file in the same patch"
        return Problem("exists", f"needs the folder {parent}, which is a file", hint, path)
    return Problem("unsafe-path", message, hint, path)
