"""Blobs as line digests. Along a range, one commit's new file is a later one's old file."""

from gitpatch.anchors import split_lines
from gitpatch.engine.files import is_binary
from gitpatch.records.record import digests
from gitpatch.repo.index import Entry
from gitpatch.repo.interface import Repository
from gitpatch.repo.sources import load

_KEPT_LINES = 200_000


class Digested:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._recent: dict[str, list[str] | None] = {}
        self._size = 0

    def data(self, entry: Entry | None) -> bytes:
        return load(self._repository, entry).data if entry else b""

    def lines(self, entry: Entry | None) -> list[str] | None:
        """None for a binary file. Callers must not change the list."""
        if entry is None:
            return []
        if entry.id not in self._recent:
            while self._size > _KEPT_LINES and len(self._recent) > 1:
                self._size -= len(self._recent.pop(next(iter(self._recent))) or ())
            data = self.data(entry)
            lines = self._recent[entry.id] = None if is_binary(data) else digests(split_lines(data))
            self._size += len(lines or ())
        return self._recent[entry.id]
