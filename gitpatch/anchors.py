"""Line tags and `LINE#ID` anchors, bit for bit those of the Go agent elhenro/bee."""

import io
from bisect import bisect_right
from typing import NamedTuple

from xxhash import xxh32_intdigest

from gitpatch.lazy import regex

ALPHABET = "ZPMQVRWSNKTXJBYH"

_PAIRS = [first + second for first in ALPHABET for second in ALPHABET]
_ASCII_ALNUM = regex(rb"[0-9A-Za-z]")


class Anchor(NamedTuple):
    """A 1-based line number and the tag of the text that was read there."""

    line: int
    tag: str

    def __str__(self) -> str:
        return f"{self.line}#{self.tag}"

    def matches(self, line: bytes) -> bool:
        """Whether `line` is the cited text, wherever it stands now."""
        return tag(line, self.line) == self.tag


def tag(line: str | bytes, line_number: int) -> str:
    """Return the three-letter tag of `line` at the 1-based `line_number`."""
    text = to_bytes(line).removesuffix(b"\n").replace(b"\r", b"").rstrip(b" \t")
    seed = 0 if has_letter_or_digit(text) else line_number & 0xFFFFFFFF
    index = xxh32_intdigest(text, seed) % 4096
    return ALPHABET[index // 256] + _PAIRS[index % 256]


def ref(line: str | bytes, line_number: int) -> str:
    """Return the anchor of `line`, such as `42#VKM`."""
    return f"{line_number}#{tag(line, line_number)}"


def tag_all(src: str | bytes) -> list[str]:
    """Return one tag for each piece of `src.split("\\n")`."""
    return [tag(line, number) for number, line in enumerate(to_bytes(src).split(b"\n"), 1)]


def anchored(line: bytes, line_number: int) -> str:
    """Return `42#VKM|text`, the form in which lines are shown."""
    return f"{ref(line, line_number)}|{to_text(without_ending(line))}"


def has_letter_or_digit(line: bytes) -> bool:
    """Whether the line holds a character of category L or N in Unicode 15.0."""
    if _ASCII_ALNUM.search(line):
        return True
    if line.isascii():
        return False
    # Each Python version ships another Unicode version, so `unicodedata` would not do.
    from gitpatch.unicode15 import BOUNDARIES

    return any(bisect_right(BOUNDARIES, ord(char)) % 2 for char in to_text(line))


def split_lines(data: bytes) -> list[bytes]:
    """Split after each LF, and nowhere else. The lines keep their endings."""
    return io.BytesIO(data).readlines()


def without_ending(line: bytes) -> bytes:
    """Return the line without its LF or CRLF."""
    return line[:-1].removesuffix(b"\r") if line.endswith(b"\n") else line


def ending_near(lines: list[bytes], index: int) -> bytes:
    """Return the line ending at `index`, or failing that just before it."""
    for line in reversed(lines[max(index - 1, 0) : index + 1]):
        if line.endswith(b"\n"):
            return b"\r\n" if line.endswith(b"\r\n") else b"\n"
    return b"\n"


def to_text(data: bytes) -> str:
    """Decode so that `to_bytes` restores every byte, UTF-8 or not."""
    return data.decode("utf-8", "surrogateescape")


def to_bytes(text: str | bytes) -> bytes:
    """Encode text as UTF-8, restoring the bytes that `to_text` could not decode."""
    if not isinstance(text, str):
        return text
    try:
        return text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        return text.encode("utf-8", "surrogatepass")
