"""Read SEARCH/REPLACE blocks, each under its file's name."""

import os
import re
from itertools import takewhile
from operator import eq

from gitpatch.anchors import without_ending
from gitpatch.patch.cursor import FENCE, Cursor, quoted
from gitpatch.patch.hunk_body import starts_section
from gitpatch.patch.model import Action, Dialect, Form, Hunk, Patch, Section
from gitpatch.patch.names import check_new_name
from gitpatch.patch.prose import refuse_unappliable

_SEARCH = re.compile(rb"<{7} SEARCH\s*")
_DIVIDER = re.compile(rb"={7}\s*")
_REPLACE = re.compile(rb">{7} REPLACE\s*")
_MARKER_LIKE = re.compile(rb"\s*(?:[<-]{3,} *SEARCH|[>+]{3,} *REPLACE)")
# A name may be dressed as a heading, in bold or as code.
_NAME = re.compile(rb"(?:#+ +)?(?:\*\*)?`?([^`*]+?)`?:?(?:\*\*)?:?")
_SHAPE = (
    "write the file's name, '<<<<<<< SEARCH', old lines, '=======', new lines, '>>>>>>> REPLACE'"
)


def read_blocks(cursor: Cursor) -> Patch:
    """Read every block of the input. Each sees what the ones before it did."""
    diffs = []
    name_at = None
    while line := cursor.peek():
        if _SEARCH.fullmatch(line):
            diffs.append((_read_block(cursor, name_at),))
            continue
        if (
            _MARKER_LIKE.match(line)
            or line.startswith((b"@@", b"diff --git "))
            or starts_section(cursor, cursor.at)
        ):
            raise cursor.error(f"{quoted(line)} stands outside a block", _SHAPE)
        if not cursor.peek(1) and b"<<<<<<< SEARCH".startswith(line.rstrip() or b"."):
            raise cursor.cut_off("in a block's first line")
        refuse_unappliable(cursor)
        if line.strip() and not FENCE.match(line):
            name_at = cursor.at
        cursor.at += 1
    return Patch(tuple(diffs))


def _read_block(cursor: Cursor, name_at: int | None) -> Section:
    start = cursor.at
    saved_with_crlf = cursor.peek().endswith(b"\r\n")
    sides: list[list[bytes]] = [[]]
    cursor.at += 1
    while not _REPLACE.fullmatch(line := cursor.peek()):
        if not line:
            raise cursor.cut_off("before '>>>>>>> REPLACE'")
        if _SEARCH.fullmatch(line):
            raise cursor.error("the block has no '>>>>>>> REPLACE'", _SHAPE, start)
        if _DIVIDER.fullmatch(line):
            sides.append([])
        else:
            sides[-1].append(without_ending(line) + b"\n" if saved_with_crlf else line)
        cursor.at += 1
    cursor.at += 1
    if len(sides) != 2:
        hint = "it takes one; send text that holds such a line as a diff, or as JSON"
        raise cursor.error(f"the block has {len(sides) - 1} '=======' lines", hint, start)
    old, new = sides
    path = _path(cursor, name_at, start, is_new=not old)
    if not old:
        hunks = (Hunk(Form.NUMBERED, "+" * len(new), tuple(new)),) if new else ()
        return Section(Dialect.TEXT, Action.CREATE, None, path, hunks)
    return Section(Dialect.TEXT, Action.MODIFY, path, path, (_hunk(old, new),))


def _path(cursor: Cursor, name_at: int | None, block_at: int, is_new: bool) -> str:
    found = None if name_at is None else _NAME.fullmatch(cursor.line(name_at).strip()[:5000])
    path = os.fsdecode(found[1]) if found else ""
    is_sentence = path.endswith((".", "!", ",")) or (" " in path and not re.search(r"\.\w+$", path))
    if not path or is_sentence or (" " in path and is_new):
        hint = "put the bare path on the line above the block, or above its fence"
        raise cursor.error("the block has no file name above it", hint, block_at)
    try:
        if is_new:
            check_new_name(path)
    except ValueError as error:
        raise cursor.error(
            str(error), "write the bare path, with '/'", name_at, "unsafe-path"
        ) from None
    return path


def _hunk(old: list[bytes], new: list[bytes]) -> Hunk:
    """Return the change, with the lines that both sides start and end with as its context."""
    head = _common_length(old, new)
    tail = _common_length(old[head:][::-1], new[head:][::-1])
    removed, added = old[head : len(old) - tail], new[head : len(new) - tail]
    signs = " " * head + "-" * len(removed) + "+" * len(added) + " " * tail
    return Hunk(Form.SEARCH, signs, (*old[:head], *removed, *added, *old[len(old) - tail :]))


def _common_length(first: list[bytes], second: list[bytes]) -> int:
    return len(list(takewhile(bool, map(eq, first, second))))
