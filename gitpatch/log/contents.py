"""Keep the contents of files, by their blob ids. Git's object store would prune them, or push them.

A version is kept as its difference from an earlier one, in short chains, so that reading it costs
the same however long the log is.
"""

import struct
from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate

from gitpatch.anchors import split_lines
from gitpatch.engine.files import blob_id
from gitpatch.engine.linemap import common_ends
from gitpatch.errors import Notice
from gitpatch.log.database import Database
from gitpatch.repo.interface import Repository

# Copy the parent's bytes from a start to an end, then insert this many bytes.
_COPY = struct.Struct("<QQQ")
_CHAIN = 32
_CACHED = 4
# SQLite takes no longer value.
_LARGEST = 999_000_000


class Contents:
    """The one store of contents."""

    def __init__(self, database: Database, repository: Repository, notices: list[Notice]) -> None:
        self._database, self._repository, self._notices = database, repository, notices
        self._cache: dict[str, bytes] = {}

    def id_of(self, data: bytes) -> str:
        return blob_id(data, self._repository.layout.algorithm)

    def get(self, name: str) -> bytes | None:
        """Return a content from the log, or else from git. None if neither has it."""
        data = self._kept(name)
        return self._repository.find_blob(name) if data is None else data

    def find(self, abbreviation: str) -> bytes | None:
        """Return a content of the log by the start of its id."""
        for store in self._database.stores:
            query = f"SELECT id FROM {store}.contents WHERE id BETWEEN ?1 AND ?1 || 'g' LIMIT 1"
            if name := self._database.value(query, abbreviation):
                return self._kept(name)
        return None

    def has(self, name: str) -> bool:
        return self._row(name, "depth") is not None

    def put(
        self,
        name: str,
        data: bytes,
        like: str | None = None,
        is_private: bool = True,
        blocks: Sequence[Sequence[int]] = (),
    ) -> None:
        """Keep a content. `like` is a similar one, and `blocks` may say how it differs."""
        if len(data) > _LARGEST:
            return
        store = self._database.private_store if is_private else "main"
        depth_of = f"SELECT depth FROM {store}.contents WHERE id = ? AND data IS NOT NULL"
        with self._database.transaction():
            if self._kept(name) is not None and (
                is_private or self._database.value(depth_of, name) is not None
            ):
                return
            depth = self._database.value(depth_of, like) if like else None
            row: tuple[str | None, int, bytes] = (None, 0, data)
            if like and depth is not None and depth < _CHAIN and (parent := self._kept(like)):
                difference = _difference(parent, data, blocks)
                row = (like, depth + 1, difference) if 2 * len(difference) < len(data) else row
            self._database.rows(f"REPLACE INTO {store}.contents VALUES (?, ?, ?, ?)", name, *row)
        self._remember(name, data)

    def damaged(self) -> Iterator[str]:
        """Read every content, and yield the ids of those that are damaged."""
        for store in self._database.stores:
            for (name,) in self._database.rows(f"SELECT id FROM {store}.contents ORDER BY rowid"):
                if self._kept(name) is None:
                    yield name

    def keep_only(self, needed: Collection[str]) -> None:
        """Delete the others, and leave nothing of them in what stays."""
        for store in {"main", self._database.private_store}:
            rows = self._database.rows(f"SELECT id, parent FROM {store}.contents")
            self._database.rows(f"DELETE FROM {store}.contents WHERE data IS NULL")
            for name, parent in rows:
                if name in needed and parent and parent not in needed:
                    update = f"UPDATE {store}.contents SET parent = NULL, data = ? WHERE id = ?"
                    self._database.rows(update, self._kept(name), name)
            unneeded = ([name] for name, _ in rows if name not in needed)
            self._database.many(f"DELETE FROM {store}.contents WHERE id = ?", unneeded)
        self._cache.clear()

    def _row(self, name: str, columns: str) -> Sequence[bytes] | None:
        for store in self._database.stores:
            query = f"SELECT {columns} FROM {store}.contents WHERE id = ? AND data IS NOT NULL"
            for row in self._database.rows(query, name):
                return list(row)
        return None

    def _kept(self, name: str) -> bytes | None:
        if name in self._cache:
            return self._cache[name]
        # Expiry may rewrite the chain between two reads, which would look like damage.
        with self._database.transaction(writes=False):
            data, differences = self._chain(name)
        if data is None and not differences:
            return None
        for difference in reversed(differences):
            data = apply_difference(data or b"", difference)
        if data is None or self.id_of(data) != name:
            self._note_damage(name)
            return None
        self._remember(name, data)
        return data

    def _chain(self, name: str) -> tuple[bytes | None, list[bytes]]:
        """Return the whole content that one builds on, and the differences, the last one first."""
        differences: list[bytes] = []
        while name not in self._cache and len(differences) <= 2 * _CHAIN:
            parent, data = self._row(name, "parent, CAST(data AS BLOB)") or (None, None)
            if parent is None or data is None:
                return data, differences
            differences.append(data)
            name = str(parent)
        return self._cache.get(name), differences

    def _note_damage(self, name: str) -> None:
        """Say it once. The empty row stays for `doctor`, until the content is seen again."""
        for store in {"main", self._database.private_store}:
            self._database.rows(f"UPDATE {store}.contents SET data = NULL WHERE id = ?", name)
        message = (
            "a version in the log is damaged: it cannot be restored, and its change may go"
            " unrecorded. Your files are untouched; `git apply-tagged doctor` names the file"
        )
        if Notice("journal", message) not in self._notices:
            self._notices.append(Notice("journal", message))

    def _remember(self, name: str, data: bytes) -> None:
        if len(self._cache) >= _CACHED:
            del self._cache[next(iter(self._cache))]
        self._cache[name] = data


def _difference(old: bytes, new: bytes, blocks: Sequence[Sequence[int]]) -> bytes:
    """Return how to make `new` from `old`. It needs no diff, since the caller holds the lock."""
    if len(blocks) > 1:
        old_at, new_at = ([0, *accumulate(map(len, split_lines(side)))] for side in (old, new))
        changes = [(old_at[a], old_at[b], new[new_at[c] : new_at[d]]) for a, b, c, d in blocks]
    else:
        head, tail = common_ends(old, new)
        changes = [(head, len(old) - tail, new[head : len(new) - tail])]
    parts = []
    copied = 0
    for start, end, inserted in changes:
        parts += [_COPY.pack(copied, start, len(inserted)), inserted]
        copied = end
    return b"".join([*parts, _COPY.pack(copied, len(old), 0)])


def apply_difference(parent: bytes, difference: bytes) -> bytes:
    """Rebuild a version from its parent. Damage gives wrong bytes, so check them against the id."""
    parts = []
    at = 0
    while at + _COPY.size <= len(difference):
        start, end, length = _COPY.unpack_from(difference, at)
        at += _COPY.size + length
        parts += [parent[start:end], difference[at - length : at]]
    return b"".join(parts)
