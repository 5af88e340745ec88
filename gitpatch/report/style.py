"""Making text safe for a terminal, short, and coloured."""

import re
from collections.abc import Callable

Paint = Callable[[str, str], str]
"""Takes a role, such as `error`, and the text to show in it."""

_COLOURS = {
    "error": "31",
    "warning": "33",
    "hint": "33",
    "good": "32",
    "header": "1",
    "anchor": "36",
    "added": "32",
    "removed": "31",
}
# Control codes, bidirectional overrides, and bytes that were not UTF-8.
_UNSAFE = re.compile("[\x00-\x08\n-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_MAX_LINE = 1000


def plain(role: str, text: str) -> str:
    return text


def coloured(role: str, text: str) -> str:
    return f"\x1b[{_COLOURS[role]}m{text}\x1b[m" if text else text


def safe(text: str) -> str:
    """Spell out whatever a terminal would act on."""
    return _UNSAFE.sub(lambda found: escaped(found[0]), text)


def escaped(char: str) -> str:
    if "\udc80" <= char <= "\udcff":
        return f"\\x{ord(char) - 0xDC00:02x}"
    return char.encode("unicode_escape").decode()


def clipped(text: str) -> str:
    if len(text) <= _MAX_LINE:
        return text
    return f"{text[:_MAX_LINE]}... [{len(text) - _MAX_LINE} more characters]"


def anchored_line(line: str, paint: Paint) -> str:
    anchor, bar, text = line.partition("|")
    return paint("anchor", anchor + bar) + safe(text)


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number} {noun if number == 1 else plural or noun + 's'}"
