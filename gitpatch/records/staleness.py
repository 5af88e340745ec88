"""Whether the lines that a pending patch cited have since changed in HEAD."""

import shlex
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from gitpatch.anchors import anchored, split_lines
from gitpatch.engine.linemap import LineMap, count_lines
from gitpatch.errors import Problem
from gitpatch.patch.paths import Place
from gitpatch.records.capture import squeezed
from gitpatch.records.journal import Entry, Journal, Pending
from gitpatch.records.record import NEIGHBOURS, Change
from gitpatch.repo import history
from gitpatch.repo.interface import Repository
from gitpatch.repo.sources import TreeSource

_SHOWN_LINES = 6


class Conflict(NamedTuple):
    """A change whose cited lines someone else has changed."""

    path: str
    change: int
    anchor: str | None
    cited: list[str]
    """The lines as the patch knew them, as `42#VKM|text`."""
    current: list[str]
    """What HEAD has in their place."""
    span: tuple[int, int] = (0, 0)
    """Where that is in HEAD."""

    def problem(self, place: Place) -> Problem:
        what = f"cites {self.anchor}, and that line" if self.anchor else "replaces this file, which"
        path = shlex.quote(place.from_current_directory(self.path))
        return Problem(
            "stale-anchor",
            f"a patch being committed {what} has changed in HEAD since it was applied",
            "the commit would overwrite that change. Restore the file from HEAD and patch it "
            f"again, or keep your version with `git apply-tagged forget {path}`",
            self.path,
            line=self.span[0] + 1,
            expected="\n".join(self.cited),
            actual="\n".join(self.current),
        )


class Drift:
    """Compares HEAD with the commits that pending patches were applied on."""

    def __init__(self, repository: Repository, journal: Journal, head: str | None) -> None:
        self._repository = repository
        self._journal = journal
        self._head = head
        self._earlier: dict[str | None, TreeSource | None] = {}

    @cached_property
    def _now(self) -> TreeSource:
        return TreeSource.of_commit(self._repository, self._head)

    def conflicts(self, entry: Entry, pending: Pending, path: str | None = None) -> list[Conflict]:
        """`path` is the file's name in HEAD, if that is not the record's."""
        record = pending.record
        known_as = record.source or record.path
        earlier = self._tree_then(pending.head)
        if earlier is None:
            return []
        path = path or known_as
        then, now = earlier.read(known_as) or earlier.read(path), self._now.read(path)
        if (then and then.id) == (now and now.id) or (now and now.id) in (
            record.base,
            record.result,
        ):
            return []
        current = now.data if now else b""
        if record.binary or record.action == "create":
            shown = [] if record.binary else _show(split_lines(current), range(_SHOWN_LINES))
            was_committed = record.base == (then and then.id)
            whole = Conflict(record.path, 0, None, [], shown, (0, count_lines(current)))
            return [whole] if now and was_committed else []
        applied_to = self._journal.saved_version(entry, record.base or "")
        if then is None or (applied_to is None and record.base != then.id):
            return []
        versions = _Versions(then.data if applied_to is None else applied_to, then.data, current)
        found = (
            versions.conflict(record.path, at, change, record.action == "delete")
            for at, change in enumerate(record.changes)
        )
        return [conflict for conflict in found if conflict]

    def _tree_then(self, commit: str | None) -> TreeSource | None:
        """None if nobody's change can lie between that commit and HEAD."""
        if commit not in self._earlier:
            head, repository = self._head, self._repository
            # After `git reset --soft HEAD~`, the lines that HEAD lacks are the author's own.
            unmoved = head in (commit, None) or (
                commit is not None
                and (
                    repository.read(commit) is None
                    or history.is_ancestor(repository, str(head), commit)
                )
            )
            self._earlier[commit] = None if unmoved else TreeSource.of_commit(repository, commit)
        return self._earlier[commit]


class _Versions:
    """One file: as the patch found it, as HEAD had it then, and as HEAD has it now."""

    def __init__(self, applied_to: bytes, then: bytes, now: bytes) -> None:
        self._lines = split_lines(applied_to)
        self._current = split_lines(now)
        self._committed = LineMap(applied_to, then)
        self._since = LineMap(then, now)

    def conflict(self, path: str, number: int, change: Change, whole: bool) -> Conflict | None:
        start = change.line - 1
        removed = range(start, start + len(change.old))
        indexes = sorted([*removed, *(start + offset for offset, _ in change.cited)])
        # Lines that no commit held cannot have changed in HEAD.
        held = [(at, then) for at in indexes if (then := self._committed.line(at)) is not None]
        changed = [(at, then) for at, then in held if self._since.line(then) is None]
        if not changed:
            # A line that HEAD put between two removed ones would be lost with them.
            inner = [(at, then) for at, then in held if at in removed[1:]]
            changed = [
                (at, then) for at, then in inner if self._since.shift(then - 1, then + 1) is None
            ]
        if not changed and whole and held:
            changed = [held[-1 if self._since.blocks[0].old_start else 0]]
        if not changed:
            return None
        first = self._since.block_before(changed[0][1]) or self._since.blocks[0]
        last = self._since.block_before(changed[-1][1] + whole) or first
        cited = _show(self._lines, [at for at, _ in changed])
        label = cited[0].partition("|")[0]
        return Conflict(
            path,
            number,
            label if label in change.anchors or not change.anchors else change.anchors[0],
            cited,
            _show(self._current, range(first.new_start, last.new_end)),
            (first.new_start, last.new_end),
        )


def is_staged_reformatted(
    conflict: Conflict, text: str, size: int, head: bytes, staged: bytes
) -> bool:
    """Whether, whitespace aside, a change's new `text` is staged where HEAD changed."""
    start, end = conflict.span
    blocks = [
        block
        for block in LineMap(head, staged).blocks
        if block.old_start <= end + 1 and start - 1 <= block.old_end
    ]
    if not text or not blocks:
        return False

    def occurrences(data: bytes, first: int, last: int) -> int:
        reach = size + NEIGHBOURS + 1
        lines = [
            squeezed([line]) for line in split_lines(data)[max(first - reach, 0) : last + reach]
        ]
        joined, breaks = "".join(lines), set(accumulate(map(len, lines), initial=0))
        return sum(at + len(text) in breaks and joined.startswith(text, at) for at in breaks)

    return occurrences(staged, blocks[0].new_start, blocks[-1].new_end) > occurrences(
        head, blocks[0].old_start, blocks[-1].old_end
    )


def _show(lines: list[bytes], indexes: range | list[int]) -> list[str]:
    return [anchored(lines[at], at + 1) for at in indexes[:_SHOWN_LINES] if at < len(lines)]
