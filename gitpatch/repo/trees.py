"""Read and write tree objects in git's own format, so that both back ends share the code."""

import os
import re
from collections.abc import Iterator, Mapping

from gitpatch.lazy import regex
from gitpatch.patch.modes import EXECUTABLE, GITLINK, REGULAR, SYMLINK
from gitpatch.repo.index import TreeEntry
from gitpatch.repo.interface import Repository

FOLDER = 0o40000

_RECORD = {
    algorithm: regex(rb"([0-7]+) ([^\0]+)\0(.{%d})" % size, re.DOTALL)
    for algorithm, size in (("sha1", 20), ("sha256", 32))
}
_CACHED_TREES = 1024


class Trees:
    """The tree objects of one repository, with a cache."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._record = _RECORD[repository.layout.algorithm]
        self._raw: dict[str, bytes] = {}
        self._cache: dict[str, dict[bytes, tuple[bytes, bytes]]] = {}

    def of_commit(self, commit: str | None) -> str | None:
        return commit and self._repository.require(commit).split(maxsplit=2)[1].decode()

    def child(self, tree: str, name: str) -> TreeEntry | None:
        found = self._records(tree).get(os.fsencode(name))
        return found and _entry(*found)

    def peek(self, tree: str, name: str, mode: int) -> str | None:
        """Return the id of one child, without parsing the tree.

        Only for names made of hex digits.
        """
        if tree not in self._raw:
            self._raw[tree] = self._repository.require(tree)
        raw = self._raw[tree]
        at = raw.find(b"%o %s\0" % (mode, name.encode()))
        found = self._record.match(raw, at) if at >= 0 else None
        return found[3].hex() if found else None

    def children(self, tree: str | None) -> dict[str, TreeEntry]:
        records = self._records(tree) if tree else {}
        return {os.fsdecode(name): _entry(*found) for name, found in records.items()}

    def find(self, tree: str | None, path: str) -> TreeEntry | None:
        """Return the entry at a path, at any depth."""
        entry = TreeEntry(FOLDER, tree) if tree else None
        for name in path.split("/"):
            entry = self.child(entry.id, name) if entry and entry.mode == FOLDER else None
        return entry

    def walk(self, tree: str | None, prefix: str = "") -> Iterator[tuple[str, TreeEntry]]:
        """Yield every file of a tree, with its path."""
        for name, entry in self.children(tree).items():
            if entry.mode == FOLDER:
                yield from self.walk(entry.id, f"{prefix}{name}/")
            else:
                yield prefix + name, entry

    def store(self, children: Mapping[str, TreeEntry]) -> str:
        """Write a tree object, and return its id."""
        named = [(os.fsencode(name), entry) for name, entry in children.items()]
        named.sort(key=lambda item: item[0] + b"/" * (item[1].mode == FOLDER))
        records = (b"%o %s\0%s" % (mode, name, bytes.fromhex(id_)) for name, (mode, id_) in named)
        return self._repository.store("tree", b"".join(records))

    def _records(self, tree: str) -> dict[bytes, tuple[bytes, bytes]]:
        if tree not in self._cache:
            if len(self._cache) >= _CACHED_TREES:
                self._cache.clear()
            found = self._record.findall(self._repository.require(tree))
            self._cache[tree] = {name: (mode, raw_id) for mode, name, raw_id in found}
        return self._cache[tree]


def _entry(octal: bytes, raw_id: bytes) -> TreeEntry:
    mode = int(octal, 8)
    if mode not in (FOLDER, SYMLINK, GITLINK):
        # Early versions of git stored all the permission bits.
        mode = EXECUTABLE if mode & 0o100 else REGULAR
    return TreeEntry(mode, raw_id.hex())
