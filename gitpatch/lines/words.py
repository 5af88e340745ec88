"""Compare text loosely, so that a formatter makes no difference."""

import re
from collections.abc import Iterable

from gitpatch.anchors import to_text
from gitpatch.lazy import regex

_WORD = regex(r"[^\W_]+")


def letters_and_digits(line: bytes) -> str:
    return "".join(_WORD.findall(to_text(line)))


def without_whitespace(line: bytes) -> str:
    return "".join(to_text(line).split())


def words(lines: Iterable[bytes]) -> set[str]:
    """Return the runs of letters and digits in the lines, in lower case."""
    return set(_WORD.findall(to_text(b"\n".join(lines)).lower()))


def is_rewording(introduced: set[str], replacement: set[str]) -> bool:
    """Whether new text was made from a change: it has at least half the words that this added."""
    return bool(introduced) and 2 * len(introduced & replacement) >= len(introduced)


def has_conflict(data: bytes | None) -> bool:
    """Whether a file holds git's conflict markers."""
    return b"\n<<<<<<< " in b"\n" + (data or b"")


def is_conflict_marker(line: bytes) -> bool:
    return re.match(rb"([<=>|])\1{6}(?: |\s*$)", line) is not None
