"""Have libgit2 apply our regenerated hunks to the old bytes, in a repository in memory.

It never sees the user's repository or the raw patch: docs/architecture.md says what it does to
them.
"""

import os
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from gitpatch.engine.splices import Splice, spliced
from gitpatch.libgit2 import enums, pygit2

# libgit2 shifts all later lines for each hunk, so long runs of hunks cost quadratic time.
_HUNKS_PER_CALL = 64
_HEADER = b"diff --git a/f b/f\n--- a/f\n+++ b/f\n"
_NO_NEWLINE = b"\n\\ No newline at end of file\n"
_in_use = threading.Lock()


def post_image(lines: list[bytes], splices: list[Splice]) -> bytes:
    """Apply sorted splices. Lines outside their reach are copied."""
    parts = []
    done = 0
    for at in range(0, len(splices), _HUNKS_PER_CALL):
        group = splices[at : at + _HUNKS_PER_CALL]
        parts += [b"".join(lines[done : group[0].start]), _apply_group(lines, group)]
        done = group[-1].end
    parts.append(b"".join(lines[done:]))
    return b"".join(parts)


def _apply_group(lines: list[bytes], group: list[Splice]) -> bytes:
    first = group[0].start
    hunks = _write_hunks(lines, group)
    if b"\0" in hunks:
        # libgit2's parser stops at a NUL.
        local = [Splice(start - first, end - first, new) for start, end, new, _ in group]
        return b"".join(spliced(lines[first : group[-1].end], local))
    with _in_use:
        return _scratch().apply(b"".join(lines[first : group[-1].end]), hunks)


def _write_hunks(lines: list[bytes], group: list[Splice]) -> bytes:
    parts = []
    first = group[0].start
    growth = 0
    for start, end, new, _ in group:
        # libgit2 places a hunk by its new start alone, also where it has no new lines.
        at = start - first + 1
        parts.append(b"@@ -%d,%d +%d,%d @@\n" % (at, end - start, at + growth, len(new)))
        for sign, side in (b"-", lines[start:end]), (b"+", new):
            if side:
                parts += [sign, sign.join(side), b"" if side[-1].endswith(b"\n") else _NO_NEWLINE]
        growth += len(new) - (end - start)
    return b"".join(parts)


class _MemoryBackend(pygit2.OdbBackend):
    """Remembers only the blob that was written last."""

    def __init__(self) -> None:
        super().__init__()
        self.blob = b""

    def read_cb(self, oid: pygit2.Oid) -> tuple[int, bytes]:
        return enums.ObjectType.BLOB, self.blob

    def read_header_cb(self, oid: pygit2.Oid) -> tuple[int, int]:
        return enums.ObjectType.BLOB, len(self.blob)

    def write_cb(self, oid: pygit2.Oid, data: bytes, kind: int) -> None:
        self.blob = data

    def exists_cb(self, oid: pygit2.Oid) -> bool:
        # So that libgit2 hands over every blob, even one it has written before.
        return False

    def read_prefix_cb(self, prefix: str) -> Any:
        raise KeyError(prefix)

    def exists_prefix_cb(self, prefix: str) -> Any:
        raise KeyError(prefix)

    def refresh_cb(self) -> None:
        pass

    def __iter__(self) -> Iterator[pygit2.Oid]:
        return iter(())


@contextmanager
def _without_config() -> Iterator[None]:
    """Hide the user's config files from libgit2. It looks for them in other places than git."""
    search_path = pygit2.settings.search_path
    levels = (enums.ConfigLevel.SYSTEM, enums.ConfigLevel.XDG, enums.ConfigLevel.GLOBAL)
    before = {level: search_path[level] for level in levels}
    try:
        for level in levels:
            search_path[level] = ""
        yield
    finally:
        for level, path in before.items():
            search_path[level] = path


class _Scratch:
    def __init__(self) -> None:
        self._backend = _MemoryBackend()
        odb = pygit2.Odb()
        odb.add_backend(self._backend, 1)
        # libgit2 gives an index only to a repository that it opened from a folder.
        with tempfile.TemporaryDirectory(prefix="apply-tagged-") as folder, _without_config():
            os.mkdir(os.path.join(folder, "objects"))
            os.mkdir(os.path.join(folder, "refs"))
            with open(os.path.join(folder, "HEAD"), "w") as head:
                head.write("ref: refs/heads/scratch\n")
            flags = enums.RepositoryOpenFlag.NO_SEARCH | enums.RepositoryOpenFlag.BARE
            self._repository = pygit2.Repository(folder, flags)
            self._repository.set_odb(odb)
            self._index = self._repository.index

    def apply(self, old: bytes, hunks: bytes) -> bytes:
        self._index.add(
            pygit2.IndexEntry("f", self._repository.create_blob(old), enums.FileMode.BLOB)
        )
        diff = pygit2.Diff.parse_diff(_HEADER + hunks)
        # A trial run writes the new blob, but no index file.
        self._repository.applies(diff, enums.ApplyLocation.INDEX, True)
        new, self._backend.blob = self._backend.blob, b""
        return new


@cache
def _scratch() -> _Scratch:
    return _Scratch()
