"""Comparing quoted lines with a file's: exactly, or forgiving only what editors change."""

from codecs import BOM_UTF8
from collections.abc import Sequence
from functools import cached_property

from gitpatch.anchors import split_lines, without_ending

_SCANS_BEFORE_INDEXING = 8


class Text:
    def __init__(self, data: bytes) -> None:
        self.data = data
        self.lines = split_lines(data)
        self._scans = 0

    def __len__(self) -> int:
        return len(self.lines)

    def equals(self, start: int, quoted: list[bytes]) -> bool:
        return 0 <= start <= len(self.lines) and self.lines[start : start + len(quoted)] == quoted

    def matches(self, start: int, quoted: list[bytes]) -> bool:
        """Like `equals`, but for line endings, a BOM and a missing `\\ No newline` marker."""
        if not 0 <= start <= len(self.lines) - len(quoted):
            return False
        return self.equals(start, quoted) or self.first_difference(start, quoted) is None

    def first_difference(self, start: int, quoted: Sequence[bytes]) -> int | None:
        """The offset of the first quoted line that differs in a way that is not forgiven."""
        for offset, expected in enumerate(quoted):
            index = start + offset
            if index >= len(self.lines):
                return offset
            actual = self.lines[index]
            if actual.endswith(b"\n") and not expected.endswith(b"\n"):
                return offset
            if _bare(actual, index) != _bare(expected, index):
                return offset
        return None

    def find(self, quoted: list[bytes], floor: int = 0) -> list[int]:
        """Every start of `quoted`. Forgiven matches count only if there is no exact one."""
        starts = self._possible_starts(quoted)
        found = [start for start in starts if start >= floor and self.matches(start, quoted)]
        return [start for start in found if self.equals(start, quoted)] or found

    def _possible_starts(self, quoted: list[bytes]) -> list[int]:
        keys = [_bare(line, 0) for line in quoted]
        self._scans += 1
        if self._scans <= _SCANS_BEFORE_INDEXING:
            key = max(keys, key=len)
            indexes = [index for index, line in enumerate(self.lines) if key in line]
        else:
            key = min(keys, key=lambda key: len(self._indexes.get(key, ())))
            indexes = self._indexes.get(key, [])
        offset = keys.index(key)
        return [index - offset for index in indexes]

    @cached_property
    def _indexes(self) -> dict[bytes, list[int]]:
        indexes: dict[bytes, list[int]] = {}
        for index, line in enumerate(self.lines):
            indexes.setdefault(_bare(line, 0), []).append(index)
        return indexes


def _bare(line: bytes, index: int) -> bytes:
    return without_ending(line.removeprefix(BOM_UTF8) if index == 0 else line)
