"""The `@@` line in all its forms. Functions here raise ValueError with the reason."""

import re
from typing import NamedTuple

from gitpatch.anchors import ALPHABET, Anchor, to_text
from gitpatch.patch.cursor import quoted
from gitpatch.patch.model import Form, Hunk

OPERATIONS = {
    "replace": Form.REPLACE,
    "delete": Form.REPLACE,
    "prepend": Form.PREPEND,
    "append": Form.APPEND,
}
ANCHOR_LIKE = re.compile(r"\d#")

_NUMBER = rb"(\d{1,18})"
_COUNTED = re.compile(rb"@@ ?-%s(?:,%s)? +\+%s(?:,%s)?(?: *@@|\s*$)" % ((_NUMBER,) * 4))
_ANCHOR = re.compile(rf"([0-9]{{1,18}})#([{ALPHABET}]{{3}})", re.IGNORECASE | re.ASCII)
_ANCHOR_START = re.compile(rf"\d+#|L?\d*#[{ALPHABET}]{{3}}$")


class Header(NamedTuple):
    form: Form
    anchors: tuple[Anchor, ...] = ()
    starts: tuple[int, int] | None = None
    """The old and new line numbers, as written."""
    counts: tuple[int, int] | None = None
    operation: str | None = None


def read_header(line: bytes) -> Header:
    if counted := _COUNTED.match(line):
        old, old_count, new, new_count = map(int, counted.groups(b"1"))
        anchors = _leading_anchors(to_text(line[counted.end() :]))
        return Header(Form.NUMBERED, anchors, (old, new), (old_count, new_count))
    if line.startswith(b"@@@"):
        raise ValueError("a merge's combined diff cannot be applied; diff against one parent")
    inside, _, after = to_text(line[2:]).partition("@@")
    words = inside.split()
    anchors = _leading_anchors(after)
    if words and words[0].lower() in OPERATIONS:
        operation = words[0].lower()
        cited = tuple(read_anchor(end.strip()) for end in " ".join(words[1:]).split(".."))
        if anchors:
            raise ValueError(f"the anchors of {operation} go between the two '@@'")
        if after.lstrip().startswith("+"):
            raise ValueError("the first added line must stand below the header")
        check_range(operation, cited)
        return Header(OPERATIONS[operation], cited, operation=operation)
    if ANCHOR_LIKE.search(inside) or re.fullmatch(r"\s*#\w{3}\s*", inside):
        return Header(Form.NUMBERED, (*map(read_anchor, words), *anchors))
    if re.match(r"\s*[-+]?\d", inside):
        raise ValueError(f"{quoted(line)} is not a hunk header")
    return Header(Form.SEARCH, anchors)


def read_anchor(text: str) -> Anchor:
    found = _ANCHOR.fullmatch(text)
    if found is None or int(found[1]) == 0:
        raise ValueError(
            f"{quoted(text)} is not an anchor: that is a line number from 1, "
            f"'#' and three of the letters {ALPHABET}"
        )
    return Anchor(int(found[1]), found[2].upper())


def check_range(operation: str, anchors: tuple[Anchor, ...]) -> None:
    if len(anchors) > (2 if OPERATIONS[operation] is Form.REPLACE else 1):
        raise ValueError(f"too many anchors for {operation}")
    if anchors[-1].line < anchors[0].line:
        raise ValueError(f"the range {anchors[0]}..{anchors[-1]} runs backwards")


def operation_hunk(operation: str, anchors: tuple[Anchor, ...], added: tuple[bytes, ...]) -> Hunk:
    if operation == "delete" and added:
        raise ValueError("delete takes no lines; use replace to put others in their place")
    if operation == "replace" and not added:
        raise ValueError("replace has no lines; use delete to remove lines")
    if not added and operation != "delete":
        raise ValueError(f"{operation} has no lines")
    form = OPERATIONS[operation]
    start = anchors[0].line - (form is not Form.APPEND)
    end = anchors[-1].line if form is Form.REPLACE else start
    return Hunk(form, "+" * len(added), added, start, end, anchors=anchors)


def build_hunk(header: Header, signs: str, texts: tuple[bytes, ...]) -> Hunk:
    if header.operation:
        if signs.strip("+"):
            raise ValueError(f"every line under {header.operation} must start with '+'")
        return operation_hunk(header.operation, header.anchors, texts)
    if not signs:
        raise ValueError("the hunk has no lines")
    has_old, has_new = bool(signs.strip("+")), bool(signs.strip("-"))
    if header.starts:
        # A side with no lines is numbered by the line before it.
        old, new = max(header.starts[0] - has_old, 0), max(header.starts[1] - has_new, 0)
        return Hunk(Form.NUMBERED, signs, texts, old, new_start=new, anchors=header.anchors)
    if header.form is Form.SEARCH:
        return Hunk(Form.SEARCH, signs, texts, anchors=header.anchors)
    if not has_old:
        raise ValueError(
            f"the hunk does not quote line {header.anchors[0].line}; "
            "quote it, or use prepend or append"
        )
    return Hunk(Form.NUMBERED, signs, texts, header.anchors[0].line - 1, anchors=header.anchors)


def _leading_anchors(text: str) -> tuple[Anchor, ...]:
    anchors: list[Anchor] = []
    if "#" in text:
        for word in text.split():
            if not _ANCHOR_START.match(word):
                break
            anchors += map(read_anchor, word.split(".."))
    return tuple(anchors)
