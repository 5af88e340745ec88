"""Follow lines from a patch's base to the live file.

A diff can pair a line with its twin after lines were moved or indented. So our own such changes are
followed as they were made. If one may have been reverted since, a line is followed only where the
plain diff agrees. With no such change, a line is not followed if a diff that ignores indentation
shows it to have been indented.
"""

from collections.abc import Sequence
from functools import cached_property, reduce

from gitpatch.anchors import has_letter_or_digit, split_lines
from gitpatch.engine.linemap import Block, LineMap, count_lines, diff_blocks, diff_sequences
from gitpatch.patch.model import KnownChange

_Run = tuple[int, int, int]
"""Lines that are kept: where they start in the old version and in the new, and how many."""


class Trace(LineMap):
    """A line map that also knows where it may be wrong."""

    def __init__(self, base: bytes, live: bytes, known: Sequence[KnownChange]) -> None:
        self._known = _unreverted(known, live)
        super().__init__(base, live, _through(base, self._known, live) if self._known else None)
        self._versions = base, live

    def is_doubtful(self, span: range) -> bool:
        """Whether a twin may have taken the place of one of these lines."""
        if not self._known:
            return bool(span) and self._was_indented(span)
        plain = self._plain_map_if_reverted
        return plain is not None and any(plain.line(at) != self.line(at) for at in span)

    @cached_property
    def _plain_map_if_reverted(self) -> LineMap | None:
        """The map by git's diff alone, if a known change may have been reverted.

        It may have been if the next version is more like the file before it than after it.
        """
        following = [*(change.before for change in self._known[1:]), self._versions[1]]
        for (before, after, _), version in zip(self._known, following, strict=True):
            if version != after and _distance(before, version) < _distance(after, version):
                return LineMap(*self._versions)
        return None

    def _was_indented(self, span: range) -> bool:
        old, new = self._lines
        for at in (at for at in span if 0 <= at < len(old) and has_letter_or_digit(old[at])):
            other = self._without_indentation.line(at)
            if other not in (None, self.line(at)) and new[other or 0] != old[at]:
                return True
        return False

    @cached_property
    def _lines(self) -> list[list[bytes]]:
        return list(map(split_lines, self._versions))

    @cached_property
    def _without_indentation(self) -> LineMap:
        old, new = ([line.strip() for line in lines] for lines in self._lines)
        return LineMap(*self._versions, diff_sequences(old, new))


def _unreverted(known: Sequence[KnownChange], live: bytes) -> list[KnownChange]:
    """Return the known changes, less those that were reverted exactly, as by `git checkout`."""
    standing = []
    following = live
    for change in reversed(known):
        if change.before != following:
            standing.append(change)
            following = change.before
    return standing[::-1]


def _distance(old: bytes, new: bytes) -> int:
    """Count the lines that the diff removes and adds."""
    return sum(len(block.old) + len(block.new) for block in diff_blocks(old, new))


def _through(base: bytes, known: Sequence[KnownChange], live: bytes) -> list[Block]:
    """Return the changes from `base` to `live`, by way of the known ones."""
    steps = []
    reached = base
    for before, after, blocks in known:
        steps.append(_kept(diff_blocks(reached, before), reached))
        steps.append(_kept([Block(*block) for block in blocks], before))
        reached = after
    kept = reduce(_composed, [*steps, _kept(diff_blocks(reached, live), reached)])
    changes = []
    old_end = new_end = 0
    for old, new, length in [*kept, (count_lines(base), count_lines(live), 0)]:
        if (old, new) != (old_end, new_end):
            changes.append(Block(old_end, old, new_end, new))
        old_end, new_end = old + length, new + length
    return changes


def _kept(blocks: list[Block], old: bytes) -> list[_Run]:
    starts = [(0, 0), *((block.old_end, block.new_end) for block in blocks)]
    ends = [*(block.old_start for block in blocks), count_lines(old)]
    return [(at, new, end - at) for (at, new), end in zip(starts, ends, strict=True) if end > at]


def _composed(first: list[_Run], second: list[_Run]) -> list[_Run]:
    """Return the lines that two changes in a row both keep."""
    runs = []
    left = right = 0
    while left < len(first) and right < len(second):
        (old, made, length), (taken, new, other_length) = first[left], second[right]
        start, end = max(made, taken), min(made + length, taken + other_length)
        if start < end:
            runs.append((old + start - made, new + start - taken, end - start))
        left, right = (left + 1, right) if end == made + length else (left, right + 1)
    return runs
