"""Apply git's binary hunks.

libgit2 inflates a hunk whole before it looks at the size, so a few kilobytes of patch could fill
the memory. Here each size is checked first.
"""

import sys
import zlib

from gitpatch.errors import GitPatchError, failure
from gitpatch.patch.limits import check_size
from gitpatch.patch.model import BinaryHunk

_COPY = 0x80


def apply_binary(old: bytes, hunk: BinaryHunk, max_size: int, path: str) -> bytes:
    """Return the content that a binary hunk makes of `old`."""
    check_size(hunk.size, max_size, path)
    try:
        inflater = zlib.decompressobj()
        data = inflater.decompress(hunk.deflated, min(hunk.size + 1, sys.maxsize))
        if len(data) != hunk.size or not inflater.eof:
            raise damaged(path)
        return _apply_delta(old, data, max_size, path) if hunk.is_delta else data
    except (zlib.error, IndexError):
        raise damaged(path) from None


def damaged(path: str) -> GitPatchError:
    """Return the error for binary data that cannot be decoded."""
    return failure(
        "parse",
        "the binary data is damaged or cut off",
        "write the patch again with `git diff --binary`",
        path=path,
    )


def _apply_delta(old: bytes, delta: bytes, max_size: int, path: str) -> bytes:
    """Apply a delta in the format of git's packfiles: two sizes, then copies and insertions."""
    old_size, at = _read_size(delta, 0)
    new_size, at = _read_size(delta, at)
    check_size(new_size, max_size, path)
    new = bytearray()
    while at < len(delta) and len(new) <= new_size:
        command = delta[at]
        at += 1
        if command & _COPY:
            # Seven flags say which bytes of the offset (four) and the length (three) follow.
            fields = 0
            for position in range(7):
                if command >> position & 1:
                    fields |= delta[at] << 8 * position
                    at += 1
            offset, length = fields & 0xFFFFFFFF, fields >> 32 or 0x10000
            new += old[offset : offset + length]
        else:
            new += delta[at : at + command]
            at += command
    if old_size != len(old) or new_size != len(new):
        raise damaged(path)
    return bytes(new)


def _read_size(delta: bytes, at: int) -> tuple[int, int]:
    size = 0
    for position in range(10):
        byte = delta[at + position]
        size |= (byte & 0x7F) << 7 * position
        if byte < 0x80:
            return size, at + position + 1
    raise IndexError
