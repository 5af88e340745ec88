"""Make text safe and short before a person or a model sees it."""

from gitpatch.lazy import regex

# Control codes, bidirectional overrides, and bytes that were not UTF-8.
UNSAFE = regex("[\x00-\x08\n-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_MAX_LINE = 1000


def safe(text: str) -> str:
    """Spell out whatever a terminal would act on."""
    return UNSAFE.sub(lambda found: escaped(found[0]), text)


def escaped(char: str) -> str:
    r"""Spell out one character, as in `\x1b`."""
    if "\udc80" <= char <= "\udcff":
        return f"\\x{ord(char) - 0xDC00:02x}"
    return char.encode("unicode_escape").decode()


def clipped(text: str, limit: int = _MAX_LINE) -> str:
    """Cut a long line, and say how much is left out."""
    if len(text) <= limit:
        return text
    return min(text, f"{text[:limit]}... [{len(text) - limit} more characters]", key=len)
