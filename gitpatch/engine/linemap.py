"""Diff two versions of a file, and follow lines from one to the other."""

import sys
from bisect import bisect_right
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import NamedTuple

from gitpatch.anchors import split_lines

_FEW_LINES = 20


class Block(NamedTuple):
    """A run of changed lines, as 0-based half-open ranges."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int

    @property
    def old(self) -> range:
        return range(self.old_start, self.old_end)

    @property
    def new(self) -> range:
        return range(self.new_start, self.new_end)


def diff_blocks(old: bytes, new: bytes) -> list[Block]:
    """Return the changed runs of lines, as git's default diff finds them."""
    if old == new:
        return []
    if not old or not new:
        return [Block(0, count_lines(old), 0, count_lines(new))]
    if block := _only_possible_block(old, new):
        return [block]
    from gitpatch.libgit2 import enums, pygit2

    flags = enums.DiffOption.FORCE_TEXT | enums.DiffOption.INDENT_HEURISTIC
    blocks = []
    for hunk in pygit2.Patch.create_from(old, new, flag=flags, context_lines=0).hunks:
        # A side with no lines is numbered by the line before it.
        old_start = hunk.old_start - bool(hunk.old_lines)
        new_start = hunk.new_start - bool(hunk.new_lines)
        blocks.append(
            Block(old_start, old_start + hunk.old_lines, new_start, new_start + hunk.new_lines)
        )
    return blocks


def _only_possible_block(old: bytes, new: bytes) -> Block | None:
    """Return the diff of a small change in one place, if neither side has the other's lines.

    Any algorithm finds that one. A hook would wait longer for libgit2 to load than for all else.
    """
    head, tail = common_ends(old, new)
    if max(side.count(b"\n", head, len(side) - tail) for side in (old, new)) > _FEW_LINES:
        return None
    removed, added = (split_lines(side[head : len(side) - tail]) for side in (old, new))
    if any(_has_line(new, line) for line in removed) or any(_has_line(old, line) for line in added):
        return None
    above = old.count(b"\n", 0, head)
    return Block(above, above + len(removed), above, above + len(added))


def _has_line(data: bytes, line: bytes) -> bool:
    return data.startswith(line) or b"\n" + line in data


def composed(changes: Sequence[list[Block]]) -> list[Block]:
    """Return the net effect of changes in a row. It keeps the lines that all of them keep."""
    if len(changes) == 1:
        return changes[0]
    half = len(changes) // 2
    first, second = _kept_runs(composed(changes[:half])), _kept_runs(composed(changes[half:]))
    blocks = []
    left = right = old_end = new_end = 0
    while left < len(first) and right < len(second):
        (old, made, length), (taken, new, other_length) = first[left], second[right]
        start, end = max(made, taken), min(made + length, taken + other_length)
        if start < end:
            old, new = old + start - made, new + start - taken
            if (old, new) != (old_end, new_end):
                blocks.append(Block(old_end, old, new_end, new))
            old_end, new_end = old + end - start, new + end - start
        left, right = (left + 1, right) if end == made + length else (left, right + 1)
    return blocks


def _kept_runs(blocks: list[Block]) -> list[tuple[int, int, int]]:
    """Return each kept run's old start, new start and length. The last one is endless."""
    starts = [(0, 0), *((block.old_end, block.new_end) for block in blocks)]
    ends = [*(block.old_start for block in blocks), sys.maxsize]
    return [(at, new, end - at) for (at, new), end in zip(starts, ends, strict=True) if end > at]


def kept_lines(blocks: list[Block], length: int) -> dict[int, int]:
    """Map each unchanged line's old index to its new one."""
    kept: dict[int, int] = {}
    old = new = 0
    for block in [*blocks, Block(length, length, 0, 0)]:
        kept.update(zip(range(old, block.old_start), range(new, new + length), strict=False))
        old, new = block.old_end, block.new_end
    return kept


def line_by_line(blocks: list[Block]) -> Iterator[Block]:
    """Split each block that replaces lines one for one, since each can be kept or lost alone."""
    for block in blocks:
        if len(block.old) == len(block.new):
            pairs = zip(block.old, block.new, strict=True)
            yield from (Block(old, old + 1, new, new + 1) for old, new in pairs)
        else:
            yield block


def overlap(first: range, second: range) -> bool:
    """Whether two runs share a line, or one is a gap between two lines of the other."""
    return first.start < second.stop and second.start < first.stop


def diff_sequences(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Block]:
    """Diff two sequences as if each item were a line."""
    numbers: dict[Hashable, bytes] = {}
    old_text, new_text = (
        b"".join(numbers.setdefault(item, b"%d\n" % len(numbers)) for item in side)
        for side in (old, new)
    )
    return diff_blocks(old_text, new_text)


def quick_blocks(old: bytes, new: bytes) -> list[Block]:
    """Diff only what lies between the common ends. Repeated lines may align unlike git's diff."""
    head, tail = common_ends(old, new)
    above = old.count(b"\n", 0, head)
    middle = diff_blocks(old[head : len(old) - tail], new[head : len(new) - tail])
    return [Block(*(index + above for index in block)) for block in middle]


def common_ends(old: bytes, new: bytes) -> tuple[int, int]:
    """Return how many bytes of whole lines the two share at their start, and at their end."""
    shortest = min(len(old), len(new))
    head = _longest(shortest, lambda low, high: old[low:high] == new[low:high])
    head = old.rfind(b"\n", 0, head) + 1
    tail = _longest(
        shortest - head,
        lambda low, high: old[-high : len(old) - low] == new[-high : len(new) - low],
    )
    line_end = old.find(b"\n", len(old) - tail)
    return head, len(old) - line_end - 1 if line_end >= 0 else 0


def _longest(limit: int, agrees: Callable[[int, int], bool]) -> int:
    low, high = 0, limit
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if agrees(low, middle) else (low, middle - 1)
    return low


def count_lines(data: bytes) -> int:
    return data.count(b"\n") + (not data.endswith(b"\n") and bool(data))


class LineMap:
    """Follows 0-based line indexes from an old version to a new one."""

    def __init__(self, old: bytes, new: bytes, blocks: list[Block] | None = None) -> None:
        """Go by `blocks` if the changes are known, or else by git's diff."""
        self.blocks = diff_blocks(old, new) if blocks is None else blocks
        self._starts = [block.old_start for block in self.blocks]
        self._old_length = count_lines(old)
        self._new_length = count_lines(new)

    def line(self, index: int) -> int | None:
        """Return where the line is now, or None if it changed.

        The file's two edges count as lines.
        """
        if index < 0:
            return -1
        if index >= self._old_length:
            return self._new_length if index == self._old_length else None
        block = self.block_before(index)
        if block is None:
            return index
        return None if index < block.old_end else index - block.old_end + block.new_end

    def nearest(self, index: int) -> int:
        """Return where the line is now, or else where the change that replaced it is."""
        block = self.block_before(index)
        if block is None or index >= block.old_end:
            return self.line(index) or 0
        offset = min(index - block.old_start, max(len(block.new) - 1, 0))
        return max(min(block.new_start + offset, self._new_length - 1), 0)

    def shift(self, start: int, end: int) -> int | None:
        """Return how far the lines from `start` to `end` moved, if they are intact and still
        together.
        """
        first = self.line(start)
        if first is None or self.line(end - 1) is None:
            return None
        if bisect_right(self._starts, start) != bisect_right(self._starts, end - 1):
            return None
        return first - start

    def block_before(self, index: int) -> Block | None:
        """Return the last block that starts at or before the line."""
        after = bisect_right(self._starts, index)
        return self.blocks[after - 1] if after else None
