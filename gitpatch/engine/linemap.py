"""What git's default diff says became of each line."""

from bisect import bisect_right
from typing import NamedTuple


class Block(NamedTuple):
    """A run of changed lines, as 0-based half-open ranges."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int


def diff_blocks(old: bytes, new: bytes) -> list[Block]:
    if old == new:
        return []
    if not old or not new:
        return [Block(0, count_lines(old), 0, count_lines(new))]
    import pygit2
    from pygit2.enums import DiffOption

    flags = DiffOption.FORCE_TEXT | DiffOption.INDENT_HEURISTIC
    blocks = []
    for hunk in pygit2.Patch.create_from(old, new, flag=flags, context_lines=0).hunks:
        # A side with no lines is numbered by the line before it.
        old_start = hunk.old_start - bool(hunk.old_lines)
        new_start = hunk.new_start - bool(hunk.new_lines)
        blocks.append(
            Block(old_start, old_start + hunk.old_lines, new_start, new_start + hunk.new_lines)
        )
    return blocks


def count_lines(data: bytes) -> int:
    return data.count(b"\n") + (not data.endswith(b"\n") and bool(data))


class LineMap:
    """Follows 0-based line indexes from an old version to a new one."""

    def __init__(self, old: bytes, new: bytes) -> None:
        self.blocks = diff_blocks(old, new)
        self._starts = [block.old_start for block in self.blocks]
        self._old_length = count_lines(old)
        self._new_length = count_lines(new)

    def line(self, index: int) -> int | None:
        """Where the line is now, or None if it changed. The file's two edges count as lines."""
        if index < 0:
            return -1
        if index >= self._old_length:
            return self._new_length if index == self._old_length else None
        block = self.block_before(index)
        if block is None:
            return index
        return None if index < block.old_end else index - block.old_end + block.new_end

    def shift(self, start: int, end: int) -> int | None:
        """How far the lines from `start` to `end` moved, if they are intact and still together."""
        first = self.line(start)
        if first is None or self.line(end - 1) is None:
            return None
        if bisect_right(self._starts, start) != bisect_right(self._starts, end - 1):
            return None
        return first - start

    def block_before(self, index: int) -> Block | None:
        """The last block that starts at or before the line."""
        after = bisect_right(self._starts, index)
        return self.blocks[after - 1] if after else None
