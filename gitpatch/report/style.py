"""Colours, and small pieces of wording that every report uses."""

from collections.abc import Callable, Sequence

from gitpatch.escapes import clipped, safe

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


def plain(role: str, text: str) -> str:
    return text


def coloured(role: str, text: str) -> str:
    return f"\x1b[{_COLOURS[role]}m{text}\x1b[m" if text else text


def anchored_line(line: str, paint: Paint) -> str:
    anchor, bar, text = line.partition("|")
    return paint("anchor", anchor + bar) + safe(text)


def count(number: int, noun: str, plural: str | None = None) -> str:
    """Return a number with its noun, as in `1 file` or `2 files`."""
    return f"{number} {noun if number == 1 else plural or noun + 's'}"


def listed(names: Sequence[str], most: int = 8) -> str:
    """Return the first names, and how many more there are."""
    more = f" and {len(names) - most} more" if names[most:] else ""
    return clipped(safe(", ".join(names[:most]))) + more
