"""The difference between a predicted file and the committed one, both as line digests."""

from bisect import bisect_left, bisect_right
from collections import Counter
from functools import cached_property

from gitpatch.engine.linemap import Block, diff_blocks


class Residue:
    def __init__(self, image: list[str], target: list[str]) -> None:
        self.image = image
        self.target = target
        self.blocks = [] if image == target else diff_blocks(_as_text(image), _as_text(target))
        reaches = [self._reach(at) for at in range(len(self.blocks))]
        self._firsts = [first for first, _ in reaches]
        self._lasts = [last for _, last in reaches]

    def touching(self, start: int, end: int) -> list[Block]:
        """The blocks at or next to these lines of the image."""
        return self.blocks[bisect_left(self._lasts, start) : bisect_right(self._firsts, end)]

    def removed(self, block: Block) -> list[str]:
        return self.image[block.old_start : block.old_end]

    def added(self, block: Block) -> list[str]:
        return self.target[block.new_start : block.new_end]

    def balance(self, blocks: list[Block]) -> tuple[Counter[str], Counter[str]]:
        """The lines that the target has more of there, and those it has fewer of."""
        added = Counter(line for block in blocks for line in self.added(block))
        removed = Counter(line for block in blocks for line in self.removed(block))
        return added - removed, removed - added

    @cached_property
    def additions(self) -> dict[str, list[tuple[Block, int]]]:
        """For each added line, the blocks that add it and where it is in the target."""
        found: dict[str, list[tuple[Block, int]]] = {}
        for block in self.blocks:
            for at in range(block.new_start, block.new_end):
                found.setdefault(self.target[at], []).append((block, at))
        return found

    def bordering(self, above: str, below: str) -> list[Block]:
        """The blocks with that line above them, or that one below. "" is the file's edge."""
        return self._borders.get((-1, above), []) + self._borders.get((1, below), [])

    @cached_property
    def _borders(self) -> dict[tuple[int, str], list[Block]]:
        found: dict[tuple[int, str], list[Block]] = {}
        for block in self.blocks:
            for side, at in (-1, block.old_start - 1), (1, block.old_end):
                line = self.image[at] if 0 <= at < len(self.image) else ""
                found.setdefault((side, line), []).append(block)
        return found

    def _reach(self, at: int) -> tuple[int, int]:
        """Among repeated lines, a pure insertion or deletion could stand in several places."""
        first, last, new_start, new_end = self.blocks[at]
        if first < last and new_start < new_end:
            return first, last
        lines, start, end = self.image, first, last
        if first == last:
            lines, start, end = self.target, new_start, new_end
        room_above = first - (self.blocks[at - 1].old_end if at else 0)
        following = self.blocks[at + 1].old_start if at + 1 < len(self.blocks) else len(self.image)
        up = down = 0
        while up < room_above and lines[start - up - 1] == lines[end - up - 1]:
            up += 1
        while down < following - last and lines[start + down] == lines[end + down]:
            down += 1
        return first - up, last + down


def _as_text(lines: list[str]) -> bytes:
    return "\n".join([*lines, ""]).encode()
