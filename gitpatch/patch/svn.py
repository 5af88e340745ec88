"""Read the property changes that `svn diff` writes below a file's hunks."""

import os
from typing import NamedTuple

from gitpatch.lazy import regex
from gitpatch.patch.cursor import FENCE, Cursor
from gitpatch.patch.modes import EXECUTABLE, REGULAR

PROPERTIES = b"Property changes on: "

_PROPERTY = regex(rb"(Added|Deleted|Modified): (\S+)")


class PropertyChanges(NamedTuple):
    path: str
    mode: int | None
    """The file's new mode, if `svn:executable` changed."""
    others: list[str]
    """The changed properties for which git has no place."""


def read_properties(cursor: Cursor) -> PropertyChanges:
    """Consume one `Property changes on:` block."""
    path = os.fsdecode(cursor.take().removeprefix(PROPERTIES))
    mode = None
    others = []
    while not _ends_block(cursor.peek()):
        if found := _PROPERTY.match(cursor.peek()):
            if found[2] == b"svn:special":
                hint = "write the patch with `git diff`"
                raise cursor.error("a symlink in svn's form cannot be applied", hint)
            if found[2] == b"svn:executable":
                mode = REGULAR if found[1] == b"Deleted" else EXECUTABLE
            else:
                others.append(os.fsdecode(found[2]))
        cursor.at += 1
    return PropertyChanges(path, mode, others)


def _ends_block(line: bytes) -> bool:
    starts = (b"Index: ", b"diff ", b"--- ", b"@@", PROPERTIES)
    return not line or line.startswith(starts) or FENCE.match(line) is not None
