"""Find where a hunk's body ends, whether or not its header counted right, and read it."""

import os

from gitpatch.lazy import regex
from gitpatch.patch.cursor import EMPTY_LINES, Cursor, quoted
from gitpatch.patch.names import MAX_HEADER_LENGTH, has_base, read_label, same_file

HUNK_SIGNS = (b" ", b"-", b"+", b"\\")
BULLET = regex(rb"- (?!\* |\*/)\S")

_SIGNATURES = (b"-- \n", b"-- \r\n", b"--\n", b"--\r\n")
_OPERATION = regex(rb"@@ *[a-z]+ +(?:\d+#|\$)")
_VERSION = regex(rb"\d+\.\d+")


def counted_end(
    cursor: Cursor, counts: tuple[int, int], under_git_header: bool, fenced: bool
) -> int | None:
    """Return the index past the body, if the counts fit exactly and no hunk line follows."""
    old, new = counts
    lines, at = cursor.lines, cursor.at
    while (old > 0 or new > 0) and at < len(lines):
        sign = lines[at][:1]
        if sign == b"+":
            new -= 1
        elif sign == b"-":
            # Counts that are too high can fit by swallowing what comes next.
            if lines[at].startswith(b"--") and _surely_ends_hunk(cursor, at, under_git_header):
                return None
            old -= 1
        elif sign == b" " or lines[at] in EMPTY_LINES:
            old -= 1
            new -= 1
        elif sign != b"\\":
            return None
        at += 1
    if old or new:
        return None
    if cursor.line(at).startswith(b"\\"):
        at += 1
    return at if _nothing_is_left(cursor, at, fenced) else None


def _nothing_is_left(cursor: Cursor, end: int, fenced: bool) -> bool:
    at = end
    while cursor.line(at).isspace():
        at += 1
    if not cursor.line(at).startswith(HUNK_SIGNS) or starts_section(cursor, at):
        return True
    if is_signature(cursor, at):
        return True
    if fenced or cursor.line(end) not in EMPTY_LINES:
        return False
    # Below an empty line, a list or an indented block is prose. What else follows is judged later.
    while cursor.line(at).startswith(b" "):
        at += 1
    line = cursor.line(at)
    is_list = line[:1] in b"+-" and BULLET.match(b"-" + line[1:]) is not None
    return is_list or line.rstrip() == b"---" or not line.startswith((b"+", b"-", b"\\"))


def uncounted_end(cursor: Cursor, only_adds: bool) -> int:
    """Return the index past the last hunk-like line. Empty lines at the end are left out.

    So are lines of spaces, where the hunk can have no context.
    """
    lines = cursor.lines
    end = cursor.at
    for at in range(cursor.at, len(lines)):
        line = lines[at]
        if line in EMPTY_LINES or (only_adds and line.isspace()):
            continue
        if not line.startswith(HUNK_SIGNS):
            break
        if line.startswith(b"--") and (
            is_signature(cursor, at)
            or _names_one_file(cursor, at)
            or (only_adds and starts_section(cursor, at))
        ):
            break
        end = at + 1
    return end


def read_body(cursor: Cursor, end: int, saved_with_crlf: bool) -> tuple[str, tuple[bytes, ...]]:
    """Consume the lines up to `end`, and return their signs and texts."""
    signs = bytearray()
    texts: list[bytes] = []
    unterminated: list[tuple[int, int]] = []
    for at, line in enumerate(cursor.lines[cursor.at : end], cursor.at):
        if saved_with_crlf and line.endswith(b"\r\n"):
            line = line[:-2] + b"\n"
        if line in EMPTY_LINES:
            line = b" " + line
        if (sign := line[:1]) != b"\\":
            signs += sign
            texts.append(line[1:])
        elif line.startswith(b"\\ ") and texts and texts[-1].endswith(b"\n"):
            texts[-1] = texts[-1][:-1]
            unterminated.append((len(texts) - 1, at))
        else:
            raise cursor.error(
                f"{quoted(line)} is no '\\ No newline' marker for the line above",
                "start each hunk line with ' ', '-' or '+'",
                at,
            )
    for index, at in unterminated:
        other_side = b"-" if signs.startswith(b"+", index) else b"+"
        if signs[index + 1 :].strip(other_side) or not texts[index]:
            raise cursor.error(
                "'\\ No newline' stands where the file cannot end",
                "put it after the last line of the file, or leave it out",
                at,
            )
    cursor.at = end
    return signs.decode(), tuple(texts)


def starts_section(cursor: Cursor, at: int) -> bool:
    """Whether a `---` line could be a file header."""
    line = cursor.line(at)
    if not line.startswith(b"--- "):
        return False
    following = cursor.line(at + 1)
    return following.startswith(b"+++ ") or has_base(line) or _is_lone_header(line, following)


def _is_lone_header(line: bytes, following: bytes) -> bool:
    """Whether a `---` line stands right above an operation on anchors, which needs no `+++`."""
    return line.startswith(b"--- a/") and _OPERATION.match(following) is not None


def is_signature(cursor: Cursor, at: int) -> bool:
    """Whether a `-- ` line opens a mail signature, rather than removing the line `- `."""
    following = cursor.line(at + 1)
    return (
        cursor.line(at) in _SIGNATURES
        and bool(following.strip())
        and not following.startswith((*HUNK_SIGNS, b"@@", b"diff ", b"```", b"~~~", b"*** "))
    )


def _surely_ends_hunk(cursor: Cursor, at: int, under_git_header: bool) -> bool:
    if is_signature(cursor, at):
        return _VERSION.match(cursor.line(at + 1)) is not None
    return not under_git_header and _names_one_file(cursor, at, loosely=False)


def _names_one_file(cursor: Cursor, at: int, loosely: bool = True) -> bool:
    """Whether a `---` line is a file header, rather than the removal of a `-- comment`."""
    first, second = cursor.line(at), cursor.line(at + 1)
    if not starts_section(cursor, at) or len(first) + len(second) > MAX_HEADER_LENGTH:
        return False
    if has_base(first) or _is_lone_header(first, second):
        return True
    try:
        old, new = read_label(first[4:]), read_label(second[4:])
    except ValueError:
        return True
    if old.name is None or new.name is None:
        return True
    if old.name.startswith("a/") and new.name.startswith("b/"):
        return loosely or cursor.line(at + 2).startswith(b"@@")
    if not cursor.line(cursor.next_filled(at + 2)).startswith(b"@@"):
        return False
    if not loosely:
        return same_file(old.name, new.name)
    shorter, longer = sorted(map(os.path.basename, (old.name, new.name)), key=len)
    return (old.dated and new.dated) or shorter == longer or longer.startswith(shorter + ".")
