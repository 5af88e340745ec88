"""Answer who wrote each uncommitted line of a file.

The answer is worked out when it is asked for, from where it was left the last time. That needs no
lock, since it follows from steps that never change.
"""

import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import groupby, islice, repeat
from typing import Any

from gitpatch.anchors import split_lines
from gitpatch.engine.files import is_binary, is_regular
from gitpatch.errors import GitPatchError
from gitpatch.lines.nearby import part_around_change
from gitpatch.lines.uncommitted import (
    CONFLICT,
    UNKNOWN,
    Line,
    Lines,
    at_all_depths,
    at_stake,
    bottom,
    committed,
    on_top_of,
    size_of,
    without,
)
from gitpatch.lines.words import has_conflict
from gitpatch.lines.writers import Manner, RemovedHunk, Rewrite, removed_hunks
from gitpatch.log.hunks import COMMITTED, FACTS, LINES, Hunks, decode, encode
from gitpatch.log.model import GIT, OUTSIDE, Change, Version, as_version, entry_of
from gitpatch.log.store import Log
from gitpatch.repo.worktree import Worktree

_NOBODYS = Change("", None, None)
_GITS = _NOBODYS._replace(step=_NOBODYS.step._replace(writer=GIT))
_RECENT_CHANGES = 100


class Writers:
    """The writers of all files. Call `save` to spare the next caller the work."""

    def __init__(self, log: Log) -> None:
        self.log = log
        self._files: dict[str, FileWriters] = {}
        self._changes: dict[int, Change] = {}
        self.moved: dict[str, Any] = {}
        """The state of each renamed file, from when it left its old name."""

    def of(self, path: str, head: str | None) -> "FileWriters":
        """Return a file's last logged version, with what is uncommitted while HEAD is `head`."""
        file = self.up_to(path, None)
        if file.base is None:
            file.begin(self.log.last_version(path))
        file.put_on(head)
        return file

    def up_to(self, path: str, last: int | None) -> "FileWriters":
        if path not in self._files:
            self._files[path] = FileWriters(self, path)
        file = self._files[path]
        place = (os.fsencode(path), file.upto, last or 1 << 62)
        for change in self.log.changes("path = ? AND id > ? AND id <= ?", *place):
            self._changes[change.id] = change
            if change.id > file.upto:
                file.take(change)
        return file

    def change(self, number: int) -> Change:
        """Return the change that wrote a line. One that has expired counts as outside."""
        if number == CONFLICT:
            return _GITS
        self.expect([number])
        return self._changes[number]

    def expect(self, numbers: Iterable[int]) -> None:
        """Name the changes that will be asked for, so that one query reads them all."""
        if new := [number for number in numbers if number not in self._changes]:
            found = self.log.changes("id IN (SELECT value FROM json_each(?))", json.dumps(new))
            self._changes |= dict.fromkeys(new, _NOBODYS) | {change.id: change for change in found}

    def by_writer(self, counts: Counter[int]) -> Counter[str]:
        """Add up lines by their writers. Git owns none."""
        totals: Counter[str] = Counter()
        for number, lines in counts.items():
            totals[self.change(number).writer] += lines
        del totals[GIT]
        return totals

    def save(self) -> None:
        database = self.log.database
        if not any(file.is_unsaved for file in self._files.values()):
            return
        # It can be worked out again.
        with suppress(GitPatchError), database.transaction():
            for key, state in self.moved.items():
                row = (os.fsencode(key), json.dumps(state))
                database.rows("INSERT OR IGNORE INTO writers VALUES (?, 0, ?)", *row)
            for file in self._files.values():
                file.save()
        self._files.clear()
        self._changes.clear()

    @cached_property
    def worktree(self) -> Worktree:
        return Worktree(self.log.workspace)

    def texts_of(self, path: str, version: Version | None) -> tuple[bytes, bytes]:
        """Return a version's lines, and the facts about it that are not lines, one on each."""
        if version is None:
            return b"", b""
        data = self.log.contents.get(version.id) if is_regular(version.mode) else None
        facts = f"name {json.dumps(path)}\nmode {version.mode}\n"
        if data is None or is_binary(data) or self.worktree.filter_of(path):
            return b"", f"{facts}blob {version.id}\n".encode()
        return data, facts.encode()


class _Lines:
    """A file's lines, or its facts, on their way through its changes."""

    def __init__(self, writers: Writers, path: str, kind: str) -> None:
        self._writers = writers
        self.lines: Lines = []
        self.base = b""
        self.removed = Hunks(writers.log.database, path, kind)
        self.inherited: list[Hunks] = []
        """Those that it lost under a name that a commit has changed."""
        self.taken = Hunks(writers.log.database, path, COMMITTED) if kind == LINES else None

    def hunks(self, keys: set[bytes] | None) -> list[RemovedHunk]:
        return [hunk for hunks in (self.removed, *self.inherited) for hunk in hunks.find(keys)]

    def is_same_writer(self, first: int, second: int) -> bool:
        return first == second or _identity(self._writers.change(first)) == _identity(
            self._writers.change(second)
        )

    def is_outside(self, change: int) -> bool:
        return self._writers.change(change).writer == OUTSIDE

    def is_target(self, change: int) -> bool:
        found = self._writers.change(change)
        return not found.is_presumed and (found.step.is_claimed or found.step.source == "command")

    def was_given_up(self, hunk: RemovedHunk, before: int | None) -> bool:
        change = self._writers.change
        removal = change(hunk.removed_by)
        step = removal.step
        remover = (step.actor or OUTSIDE) if step.writer == GIT else step.writer
        # What went while a command ran, the person may not have removed.
        is_known = step.source != "stash" and not (removal.is_presumed and remover == OUTSIDE)
        writer = change(hunk.lines[0].change or 0).writer
        is_own = is_known and remover == writer
        is_old = before is None or change(before).step.head != step.head
        return writer == GIT or (is_own and is_old)

    def rewrite(self, data: bytes, change: int, manner: Manner) -> Counter[int]:
        """Go to a new version. Return how many uncommitted lines of each change that removed."""
        before = self.lines
        if data == self.base and all(it.change is None for it in before):
            return Counter()
        part, text = part_around_change(before, data)
        rewrite = Rewrite(before[part], text, change, manner, self)
        lines = [*before[: part.start], *rewrite.lines(), *before[part.stop :]]
        if (rewrite.returned or has_conflict(data)) and text != data:
            # What comes back may take the place of a deletion anywhere.
            rewrite = Rewrite(before, data, change, manner, self)
            lines = rewrite.lines()
        self.lines = on_top_of(lines, self.base)
        for name, rest in rewrite.returned.items():
            for hunks in self.removed, *self.inherited:
                hunks.drop(name)
            self.removed.add([RemovedHunk(tuple(rest), (b"", b""))] if rest else [], change)
        gone = removed_hunks(before, [*self.lines, *rewrite.relaid])
        self.removed.add(gone, change)
        counts: Counter[int] = Counter()
        for line in _lost(gone, self.lines):
            counts[line.change or UNKNOWN] += size_of(line) if line.change else 0
        return +counts

    def preview(self, data: bytes, upto: int | None = None) -> tuple[Lines, Lines]:
        """Return the lines that another version would have, and those that it would lose.

        If it is the version that the change `upto` left, none of its lines is a later one's twin.
        """
        start = without(self.lines, lambda it: (it.change or 0) > upto) if upto else self.lines
        rewrite = Rewrite(start, data, UNKNOWN, Manner.RETURNED, self)
        lines = on_top_of(rewrite.lines(), self.base)
        gone = removed_hunks(self.lines, [*lines, *rewrite.relaid])
        return lines, list(_lost(gone, lines))

    def put_on(self, base: bytes, upto: int) -> None:
        """Take another version for the committed one."""
        before = self.lines
        earlier: dict[tuple[bytes, bool], int] = {}

        def writer_before(text: bytes, is_added: bool) -> int:
            for hunk in reversed(self.taken.find(None)) if self.taken and not earlier else ():
                for line in hunk.lines:
                    sides = [(line.text, True), *((old, False) for old in bottom(line.under))]
                    earlier.update(dict.fromkeys(sides, line.change or UNKNOWN))
            return earlier.setdefault((text, is_added), UNKNOWN)

        lines = on_top_of(before, base, writer_before)
        self.lines = [line for line in lines if size_of(line)] if base != self.base else lines
        self.base = base
        if self.taken:
            self.taken.add(removed_hunks(before, self.lines), upto)


class FileWriters:
    """One file's uncommitted lines. Its name, mode and binary content are lines of `facts`."""

    def __init__(self, writers: Writers, path: str) -> None:
        self._writers, self._database, self.path = writers, writers.log.database, path
        self._sides = _Lines(writers, path, LINES), _Lines(writers, path, FACTS)
        self.version: Version | None = None
        self.base: tuple[str, Version | None] | None = None
        """The committed file that it is compared with. That has another name after a rename."""
        self._removed: dict[int, Counter[int]] = {}
        self._last_writer = UNKNOWN
        self._former: str | None = None
        self.is_unsaved = False
        self._stored = self._stored_row()
        self.upto = self._stored[0] if self._stored else 0
        self._stored_state: Any = None
        self._counts: Counter[int] | None = None
        """As they were stored. They hold until the lines are read."""
        if self._stored:
            self._former, self._stored_state, *counts = json.loads(self._stored[1])
            self._load_versions(self._stored_state)
            self._counts = Counter(dict(*counts)) if counts and self._stored_state else None

    @property
    def _texts(self) -> tuple[_Lines, _Lines]:
        self._load_stored_lines()
        return self._sides

    def _load_stored_lines(self) -> None:
        """Most callers want only the counts, so the stored lines are read when they are needed."""
        state, self._stored_state, self._counts = self._stored_state, None, None
        if state:
            self._load(state)

    @property
    def lines(self) -> Lines:
        return self._texts[0].lines

    @property
    def facts(self) -> Lines:
        return self._texts[1].lines

    def counts(self) -> Counter[int]:
        """Count the uncommitted lines of each change. One that made only a fact has one."""
        if self._counts is not None:
            return self._counts.copy()
        counts: Counter[int] = Counter()
        for line in self.lines:
            if line.change is not None:
                counts[line.change] += size_of(line)
        has_content = self.version is not None and (bool(+counts) or self.has_blob)
        for fact in self.facts:
            # To create a file is to write what is in it.
            is_creation = has_content and not fact.under and not fact.text.startswith(b"blob ")
            if fact.change is not None and size_of(fact) and not is_creation:
                counts[fact.change] = counts[fact.change] or 1
        return +counts

    @property
    def has_blob(self) -> bool:
        """Whether its content has no lines, being binary, filtered or not kept."""
        return any(fact.text.startswith(b"blob ") for fact in self.facts)

    def begin(self, version: Version | None) -> None:
        """Start from a version that is all committed."""
        self._load_stored_lines()
        self.version, self.base = version, (self.path, version)
        for text, data in zip(self._texts, self._writers.texts_of(self.path, version), strict=True):
            text.lines, text.base = committed(data), data

    def take(self, change: Change) -> None:
        """Go through the file's next change."""
        self.upto, self.is_unsaved = change.id, True
        # A file may have been renamed after a stash gave its lines back, with no look between.
        popped_as = change.old_path if change.step.source == "stash" else None
        self._former = change.former_path or popped_as or self._former
        if not change.in_worktree or (change.is_clean and self.base is None):
            return
        self._load_stored_lines()
        if self.base is None:
            self.begin(change.before)
        elif entry_of(self.version) != entry_of(change.before):
            self.go_to(change.before, UNKNOWN, Manner.FOUND)
        self.put_on(change.base)
        if change.is_clean:
            self.base = None
            return
        if change.moved_to:
            self._writers.moved[_moved_key(change, change.moved_to)] = self._state()
        if change.old_path:
            self._take_over(change, change.old_path)
        if self._former:
            former = self._writers.up_to(
                self._former, self._sibling(change, self._former) or change.id
            )
            self._texts[0].inherited, former.is_unsaved = [former._texts[0].removed], True
        is_returned = change.step.writer == GIT or change.step.source in ("undo", "restore")
        is_typed = change.step.source in ("patch", "edit")
        manner = Manner.TYPED if is_typed else Manner.FOUND
        if change.is_stashing and self.base and self.base[0] != self.path:
            # The stash takes a renamed file's deletions too.
            self.go_to(self.base[1], change.id, Manner.RETURNED)
        has_left = bool(change.moved_to and not change.after)
        removed = self.go_to(
            change.after, change.id, Manner.RETURNED if is_returned or has_left else manner
        )
        self._removed[change.id] = Counter() if has_left else removed

    def go_to(self, version: Version | None, change: int, manner: Manner) -> Counter[int]:
        lines, facts = (
            text.rewrite(data, change, manner)
            for text, data in zip(
                self._texts, self._writers.texts_of(self.path, version), strict=True
            )
        )
        self.version, self._last_writer = version, change
        return lines or Counter(dict.fromkeys(facts, 1))

    def put_on(self, commit: str | None) -> None:
        """Compare the file with a commit's version, under its own name if the commit has that."""
        tree = self._writers.log.tree(commit)
        if commit and tree.tree is None:
            return
        name = self.base[0] if self.base and self.version else self.path
        name = self.path if tree.entry(self.path) or not tree.entry(name) else name
        base = (name, as_version(tree.entry(name)))
        if not self.base or (self.base[0], entry_of(self.base[1])) != (name, entry_of(base[1])):
            self._compare_with(base)

    def _compare_with(self, base: tuple[str, Version | None]) -> None:
        for text, data in zip(self._texts, self._writers.texts_of(*base), strict=True):
            text.put_on(data, self.upto)
        self.base, self.is_unsaved = base, self.upto > 0

    def as_change(self, old: bytes, new: bytes) -> Lines:
        """Return the lines of some change of the file, such as a commit. Do not save it after."""
        text = self._texts[0]
        if self.base is None:
            text.lines, text.base = committed(new), new
        text.put_on(old, self.upto)
        text.rewrite(new, UNKNOWN, Manner.RETURNED)
        return text.lines

    def lines_in(self, version: Version | None) -> list[Lines]:
        """Return the lines and the facts of another version, such as the staged one."""
        if entry_of(version) == entry_of(self.version):
            return [self.lines, self.facts]
        recent = islice(self._writers.log.history(self.path), _RECENT_CHANGES)
        left_it = (
            c.id for c in recent if entry_of(c.after) == entry_of(version) and c.step.writer != GIT
        )
        return [lines for lines, _ in self._previews(version, next(left_it, None))]

    def has_all_of(self, version: Version | None) -> bool:
        """Whether the file has each uncommitted line of another version."""
        known = {line[:2] for line in at_all_depths([*self.lines, *self.facts])}
        return all(line[:2] in known for side in self.lines_in(version) for line in side)

    def lines_lost_to(self, version: Version | None) -> list[Lines]:
        """Return the uncommitted lines and facts that would go, were the file put at a version."""
        if version is None and self.version:
            return [list(at_stake(self.lines)), list(at_stake(self.facts))]
        return [lost for _, lost in self._previews(version)]

    def _previews(
        self, version: Version | None, upto: int | None = None
    ) -> list[tuple[Lines, Lines]]:
        texts = self._writers.texts_of(self.path, version)
        return [text.preview(data, upto) for text, data in zip(self._texts, texts, strict=True)]

    def _take_over(self, change: Change, old_path: str) -> None:
        """Go on from the state in which the file left its old name."""
        key, writers = _moved_key(change, self.path), self._writers
        writers.up_to(old_path, self._sibling(change, old_path) or change.id)
        stored = self._database.value("SELECT state FROM writers WHERE path = ?", os.fsencode(key))
        if state := writers.moved.get(key) or json.loads(stored or "null"):
            self._load(state)
            self.put_on(change.base)

    def _sibling(self, change: Change, path: str) -> int | None:
        """Return the change of another file in the same step."""
        query = "SELECT id FROM changes INDEXED BY by_path WHERE step = ? AND path = ?"
        number: int | None = self._database.value(query, change.step.number, os.fsencode(path))
        return number

    def _state(self) -> Any:
        """Return what is stored. It leaves out the text of the lines on top."""
        texts = [list(_runs(text.lines)) for text in self._texts]
        return self.base and [self.path, self.version, *self.base, self._last_writer, *texts]

    def _load_versions(self, state: Any) -> None:
        if state:
            self.version, self.base = as_version(state[1]), (state[2], as_version(state[3]))

    def _load(self, state: Any) -> None:
        self._load_versions(state)
        path, _, base_path, base, self._last_writer, *stored = state
        is_whole = True
        for text, runs, data in zip(
            self._texts, stored, self._writers.texts_of(path, self.version), strict=True
        ):
            lines = split_lines(data)
            if len(lines) == sum(length for length, *_ in runs):
                text.lines = _from_runs(runs, iter(lines))
            else:
                # The contents were not at hand then, or are not now.
                text.lines, is_whole = [Line(line, self._last_writer) for line in lines], False
            text.base = b"".join(bottom(text.lines))
        if not is_whole:
            self._compare_with((base_path, as_version(base)))

    def _stored_row(self) -> Any:
        query = "SELECT upto, state FROM writers WHERE path = ?"
        return next(iter(self._database.rows(query, os.fsencode(self.path))), None)

    def save(self) -> None:
        """Store the answer, unless another process has stored one meanwhile."""
        if self.is_unsaved and self._stored_row() == self._stored:
            state = [self._former, self._state(), list(self.counts().items())]
            row = (os.fsencode(self.path), self.upto, json.dumps(state))
            self._database.rows("REPLACE INTO writers VALUES (?, ?, ?)", *row)
            for hunks in (each for text in self._texts for each in (text.removed, text.taken)):
                if hunks:
                    hunks.save()
            self._database.many(
                "UPDATE changes SET removed = ? WHERE id = ?",
                ((json.dumps(lines), number) for number, lines in self._removed.items() if lines),
            )


def _lost(gone: list[RemovedHunk], after: Lines) -> Iterator[Line]:
    """Yield the removed lines. One that had been replaced is lost too, unless it is back."""
    kept = {line[:2] for line in at_all_depths(after)} if gone else set()
    for line in (line for hunk in gone for line in hunk.lines):
        top, *replaced = at_stake([line])
        yield from (top, *(each for each in replaced if each[:2] not in kept))


def _identity(change: Change) -> object:
    """Return what two changes share if one may take the other's lines for its own."""
    step = change.step
    return step.writer, change.is_presumed, step.is_claimed and step.call


def _moved_key(change: Change, new_path: str) -> str:
    return f"\0{change.step.uid}\0{new_path}"


def _runs(lines: Lines) -> Iterator[list[Any]]:
    """Yield the length and the change of each run of lines, and what lies under a single one."""
    for (change, is_plain), run in groupby(lines, lambda line: (line.change, not line.under)):
        if is_plain:
            yield [len(list(run)), change]
        else:
            yield from ([int(bool(line.text)), change, *encode(line.under)] for line in run)


def _from_runs(runs: Iterable[list[Any]], texts: Iterator[bytes]) -> list[Line]:
    lines = []
    for length, change, *under in runs:
        if under:
            lines.append(Line(next(texts) if length else b"", change, decode(under)))
        else:
            lines += map(Line, islice(texts, length), repeat(change))
    return lines
