"""Store the contents that the journal keeps. `git gc` would prune them from the object store.

A file's first version is kept whole, and each later one as its difference from an earlier one.
"""

import struct
from typing import NamedTuple

from gitpatch.anchors import split_lines
from gitpatch.engine.linemap import common_ends
from gitpatch.engine.splices import Splice, splices_between

# Copy the parent's bytes from a start to an end, then insert this many bytes.
_STEP = struct.Struct("<QQQ")
_SHORT = 512

Spliced = tuple[list[bytes], list[Splice]]
"""A version's lines, and the changes that were made to them."""


class Location(NamedTuple):
    """Where one version's bytes lie."""

    file: str
    """From the state folder."""
    offset: int
    length: int
    """-1 for the rest of the file."""
    parent: str | None = None
    """The id of the version that these bytes are a difference from."""


class Pack:
    """The versions that one entry adds, as they go into its one file."""

    def __init__(self, file: str) -> None:
        self.file = file
        self.data = bytearray()
        self.locations: dict[str, Location] = {}

    def add(
        self,
        version: str,
        data: bytes,
        parent: tuple[str, bytes] | None = None,
        known: Spliced | None = None,
    ) -> None:
        """Keep `data`. `parent` is the id and content of a similar version that is kept.

        `known` says how it was made from that one, which spares a diff.
        """
        if version in self.locations:
            return
        difference = data
        if parent and parent[0] != version:
            difference = _encoded(*known, len(parent[1])) if known else _difference(parent[1], data)
        parent_id = parent[0] if parent and len(difference) < len(data) else None
        stored = difference if parent_id else data
        self.locations[version] = Location(self.file, len(self.data), len(stored), parent_id)
        self.data += stored


def _difference(old: bytes, new: bytes) -> bytes:
    head, tail = common_ends(old, new)
    old_middle, new_middle = old[head : len(old) - tail], new[head : len(new) - tail]
    # A short change is not worth loading libgit2 for.
    if len(new_middle) < _SHORT:
        return _encoded([old_middle], [Splice(0, 1, [new_middle])], len(old), head)
    splices = splices_between(old_middle, new_middle)
    return _encoded(split_lines(old_middle), splices, len(old), head)


def _encoded(lines: list[bytes], splices: list[Splice], size: int, offset: int = 0) -> bytes:
    """Return the difference from a parent of `size` bytes, in which `lines` start at `offset`."""
    parts = []
    copied = done = 0
    for start, end, new, _ in splices:
        offset += sum(map(len, lines[done:start]))
        inserted = b"".join(new)
        parts += [_STEP.pack(copied, offset, len(inserted)), inserted]
        copied = offset = offset + sum(map(len, lines[start:end]))
        done = end
    return b"".join([*parts, _STEP.pack(copied, size, 0)])


def apply_difference(parent: bytes, difference: bytes) -> bytes:
    """Rebuild a version from its parent. Damage gives wrong bytes, so check them against the id."""
    parts = []
    at = 0
    while at + _STEP.size <= len(difference):
        start, end, length = _STEP.unpack_from(difference, at)
        at += _STEP.size + length
        parts += [parent[start:end], difference[at - length : at]]
    return b"".join(parts)
