"""Work out each file as a commit of one writer's lines would have it."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from gitpatch.errors import Problem, RefusedError
from gitpatch.lines.picking import first_overlap, is_left
from gitpatch.lines.uncommitted import Line, at_all_depths, size_of
from gitpatch.log.model import Change, entry_of
from gitpatch.log.writers import FileWriters, Writers
from gitpatch.ops.own_lines import changed_files, version_without
from gitpatch.repo.index import TreeEntry

_LEAVE_IT = (
    "name only the other files, and leave this one until their lines are committed. "
    "If the user wants both committed together, use `git commit`"
)


class Picked(NamedTuple):
    """One file of the commit."""

    file: FileWriters
    old_path: str
    entry: TreeEntry | None
    data: bytes | None
    """Its text. None if it has no lines."""


class OwnFiles:
    """The files with lines of some changes, and those without."""

    def __init__(
        self, writers: Writers, is_named: Callable[[str], bool], is_taken: Callable[[Change], bool]
    ) -> None:
        self._writers, self._is_taken = writers, is_taken
        files = [file for file in changed_files(writers, lambda _: True) if file.counts()]
        # The old name of a renamed file goes with the new one.
        renamed = {file.base[0] for file in files if file.base and file.base[0] != file.path}
        self.files = [file for file in files if file.version or file.path not in renamed]
        self._named = [f for f in self.files if is_named(f.path) or is_named(_old_path(f))]

    def is_picked(self, line: Line) -> bool:
        return self._is_taken(self._writers.change(line.change or 0))

    def picked(self) -> list[Picked]:
        """Return the files of the commit. Raise `overlap` if its lines rest on others'."""
        own = [file for file in self._named if self._has_picked_lines(file)]
        if problems := [problem for file in own for problem in self._overlap(file)]:
            raise RefusedError(*problems)
        found = list(filter(_differs, map(self._picked, own)))
        if problems := list(self._displaced(found)):
            raise RefusedError(*problems)
        return found

    def _displaced(self, picked: list[Picked]) -> Iterator[Problem]:
        """Yield the new files that take the place of a committed folder or file that is to stay."""
        log = self._writers.log
        tree = log.tree(log.head)
        gone = {
            each.old_path for each in picked if not each.entry or each.old_path != each.file.path
        }
        for path in (
            each.file.path for each in picked if each.entry and not tree.entry(each.file.path)
        ):
            in_the_way = {*tree.contents(path), *(name for name, _ in tree.obstacles(path))} - gone
            if in_the_way:
                message = (
                    f"the change rests on the deletion of {min(in_the_way)}, which is left out"
                )
                yield Problem("overlap", message, _LEAVE_IT, path)

    def _has_picked_lines(self, file: FileWriters) -> bool:
        # Of a file that is gone, only its deletion can be committed.
        lines = at_all_depths([*file.lines, *file.facts]) if file.version else file.facts
        return any(it.change is not None and size_of(it) and self.is_picked(it) for it in lines)

    def _picked(self, file: FileWriters) -> Picked:
        _, version, text = version_without(file, lambda line: is_left(line, self.is_picked))
        if version is None or version.id:
            return Picked(file, _old_path(file), entry_of(version), None)
        entry = TreeEntry(version.mode, self._writers.log.contents.id_of(text))
        return Picked(file, _old_path(file), entry, text)

    def _overlap(self, file: FileWriters) -> Iterator[Problem]:
        def writer_of(line: Line) -> str:
            return self._writers.change(line.change or 0).writer

        names = [fact for fact in file.facts if fact.text.startswith(b"name ")]
        if names and is_left(names[0], self.is_picked):
            yield self._problem(file, names[0], "this file, which {} has created or renamed")
        elif found := first_overlap(file.lines, self.is_picked, writer_of):
            yield self._problem(file, found[1], "uncommitted lines of {}", found[0])
        elif found := first_overlap(file.facts, self.is_picked, repr):
            yield self._problem(
                file, found[1], "a change of {}, in a mode or a binary or filtered file"
            )

    def _problem(
        self, file: FileWriters, other: Line, what: str, number: int | None = None
    ) -> Problem:
        change = self._writers.change(other.change or 0)
        place = f" at line {number}" if number else ""
        message = f"the change{place} rests on {what.format(change.writer)}"
        if change.is_guess and self._is_taken(change._replace(is_presumed=False)):
            hint = "those changed while a command ran; name the file to commit them too"
        else:
            hint = _LEAVE_IT
        return Problem("overlap", message, hint, file.path, line=number)


def _old_path(file: FileWriters) -> str:
    return file.base[0] if file.base else file.path


def _differs(picked: Picked) -> bool:
    base = picked.file.base
    return picked.old_path != picked.file.path or picked.entry != entry_of(base and base[1])
