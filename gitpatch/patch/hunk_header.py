"""Read the `@@` line in all its forms. Functions here raise ValueError with the reason."""

import re
from typing import NamedTuple

from gitpatch.anchors import ALPHABET, Anchor, to_bytes, to_text, without_ending
from gitpatch.lazy import regex
from gitpatch.patch.cursor import quoted
from gitpatch.patch.model import Form, Hunk, Indent, Substitution, Transfer
from gitpatch.patch.names import read_label

OPERATIONS = {
    "replace": Form.REPLACE,
    "delete": Form.REPLACE,
    "prepend": Form.PREPEND,
    "append": Form.APPEND,
    "move": Form.REPLACE,
    "copy": Form.REPLACE,
    "indent": Form.REPLACE,
    "substitute": Form.REPLACE,
}
END = "$"
ANCHOR_LIKE = regex(r"\d#")

_NUMBER = rb"(\d{1,18})"
_COUNTED = regex(rb"@@ ?-%s(?:,%s)? +\+%s(?:,%s)?(?: *@@|\s*$)" % ((_NUMBER,) * 4))
_ANCHOR = regex(rf"([0-9]{{1,18}})#([{ALPHABET}]{{3}})", re.IGNORECASE | re.ASCII)
_SHOWN_TEXT = regex(r"(?<=#[A-Za-z]{3})(?:\|| │)(?:(?!\d#[A-Z]{3}).)*?(?=\.\. ?\d+#|$)")
_ANCHOR_START = regex(rf"\d+#|L?\d*#[{ALPHABET}]{{3}}$")

_TRANSFER = regex(r"(\S.*?) +(before|after) +(\S+)(?: +in +(.+))?", re.IGNORECASE)
_INDENT = regex(r"(\S.*?) +([-+]?[0-9]{1,18})")
_MAX_INDENT = 1000


class Header(NamedTuple):
    """What an `@@` line says."""

    form: Form
    anchors: tuple[Anchor, ...] = ()
    starts: tuple[int, int] | None = None
    """The old and new line numbers, as written."""
    counts: tuple[int, int] | None = None
    operation: str | None = None
    detail: Transfer | Indent | None = None
    is_everywhere: bool = False


def read_header(line: bytes) -> Header:
    """Parse an `@@` line."""
    if counted := _COUNTED.match(line):
        old, old_count, new, new_count = map(int, counted.groups(b"1"))
        anchors = _leading_anchors(to_text(line[counted.end() :]))
        return Header(Form.NUMBERED, anchors, (old, new), (old_count, new_count))
    if line.startswith(b"@@@"):
        raise ValueError("a merge's combined diff cannot be applied; diff against one parent")
    inside, _, after = to_text(line[2:]).partition("@@")
    words = _SHOWN_TEXT.sub("", inside).split()
    anchors = _leading_anchors(after)
    if words and words[0].lower() in OPERATIONS:
        operation = words[0].lower()
        if anchors:
            raise ValueError(f"the anchors of {operation} go between the two '@@'")
        if after.lstrip().startswith("+"):
            raise ValueError("the first added line must stand below the header")
        return _read_operation(
            operation, _SHOWN_TEXT.sub("", inside).strip()[len(operation) :].strip()
        )
    if ANCHOR_LIKE.search(inside) or re.fullmatch(r"\s*#\w{3}\s*", inside):
        return Header(Form.NUMBERED, (*map(read_anchor, words), *anchors))
    if re.match(r"\s*[-+]?\d", inside):
        raise ValueError(f"{quoted(line)} is not a hunk header")
    return Header(Form.SEARCH, anchors)


def _read_operation(operation: str, rest: str) -> Header:
    """Parse what follows an operation's name."""
    detail: Transfer | Indent | None = None
    is_everywhere = operation == "substitute" and rest.lower().endswith(" all")
    if is_everywhere:
        rest = rest[: -len(" all")]
    elif operation in ("move", "copy"):
        if not (found := _TRANSFER.fullmatch(rest)):
            raise ValueError(
                f"write {operation} A..B, before or after, an anchor or $, and perhaps in PATH"
            )
        path = found[4] and read_label(to_bytes(found[4])).name
        rest, detail = found[1], transfer(operation, found[2].lower(), found[3], path)
    elif operation == "indent":
        if not (found := _INDENT.fullmatch(rest)):
            raise ValueError("write indent A..B, and then +N or -N")
        rest, detail = found[1], indent(int(found[2]))
    cited = read_range(operation, rest.split(".."))
    return Header(OPERATIONS[operation], cited, None, None, operation, detail, is_everywhere)


def transfer(operation: str, side: str, place: str, path: str | None) -> Transfer:
    """Build a `move` or `copy` to the `before` or `after` side of an anchor, or to the end."""
    inserts = "prepend" if side == "before" and place != END else "append"
    destination = _cited_hunk(inserts, read_range(inserts, [place]), ())
    return Transfer(operation == "copy", destination, path)


def indent(by: int) -> Indent:
    if not 0 < abs(by) <= _MAX_INDENT:
        raise ValueError(f"indent adds or removes 1 to {_MAX_INDENT} characters")
    return Indent(by)


def substitution(old: bytes, new: bytes, is_everywhere: bool) -> Substitution:
    if not old:
        raise ValueError("the text to replace is empty")
    return Substitution(old.replace(b"\r\n", b"\n"), new.replace(b"\r\n", b"\n"), is_everywhere)


def read_anchor(text: str) -> Anchor:
    """Read `42#VKM`. It may be copied with its line, as in `> 42#VKM|text`."""
    found = _ANCHOR.fullmatch(_SHOWN_TEXT.sub("", text).lstrip("> "))
    if found is None or int(found[1]) == 0:
        raise ValueError(
            f"{quoted(text)} is not an anchor: that is a line number from 1, "
            f"'#' and three of the letters {ALPHABET}"
        )
    return Anchor(int(found[1]), found[2].upper())


def read_range(operation: str, ends: list[str]) -> tuple[Anchor, ...]:
    """Read the anchors of an operation. `append $` has none."""
    if operation == "append" and [end.strip() for end in ends] == [END]:
        return ()
    anchors = tuple(read_anchor(end.strip()) for end in ends)
    if len(anchors) > (2 if OPERATIONS[operation] is Form.REPLACE else 1):
        raise ValueError(f"too many anchors for {operation}")
    if anchors[-1].line < anchors[0].line:
        raise ValueError(f"the range {anchors[0]}..{anchors[-1]} runs backwards")
    return anchors


def operation_hunk(
    operation: str,
    anchors: tuple[Anchor, ...],
    added: tuple[bytes, ...],
    detail: Transfer | Indent | Substitution | None = None,
) -> Hunk:
    """Build the hunk of an operation on anchors."""
    if operation == "delete" and added:
        raise ValueError("delete takes no lines; use replace to put others in their place")
    if detail and added:
        raise ValueError(f"{operation} takes no lines")
    if operation == "replace" and not added:
        raise ValueError("replace has no lines; use delete to remove lines")
    if not added and not detail and operation != "delete":
        raise ValueError(f"{operation} has no lines")
    return _cited_hunk(operation, anchors, added)._replace(operation=detail)


def _cited_hunk(operation: str, anchors: tuple[Anchor, ...], added: tuple[bytes, ...]) -> Hunk:
    form = OPERATIONS[operation]
    if not anchors:
        return Hunk(form, "+" * len(added), added, at_end=True)
    start = anchors[0].line - (form is not Form.APPEND)
    end = anchors[-1].line if form is Form.REPLACE else start
    return Hunk(form, "+" * len(added), added, start, end, anchors=anchors)


def build_hunk(header: Header, signs: str, texts: tuple[bytes, ...]) -> Hunk:
    """Combine a header and its body."""
    if header.operation == "substitute":
        if signs != "-+":
            raise ValueError("substitute takes one '-' line with the old text, then one '+' line")
        detail = substitution(
            without_ending(texts[0]), without_ending(texts[1]), header.is_everywhere
        )
        return operation_hunk(header.operation, header.anchors, (), detail)
    if header.operation:
        if signs.strip("+") and not header.detail:
            raise ValueError(f"every line under {header.operation} must start with '+'")
        return operation_hunk(header.operation, header.anchors, texts, header.detail)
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
