"""A position in the lines of a patch."""

import re

from gitpatch.anchors import split_lines, to_text
from gitpatch.errors import GitPatchError, failure

FENCE = re.compile(rb"```|~~~")
EMPTY_LINES = (b"\n", b"\r\n")


class Cursor:
    """Readers leave `at` on the first line that they did not consume.

    Every line ends in LF, and `peek` gives `b""` past the end.
    """

    def __init__(self, data: bytes) -> None:
        self.lines = split_lines(data)
        if self.lines and not self.lines[-1].endswith(b"\n"):
            self.lines[-1] += b"\n"
        self.at = 0

    def peek(self, ahead: int = 0) -> bytes:
        return self.line(self.at + ahead)

    def line(self, index: int) -> bytes:
        return self.lines[index] if index < len(self.lines) else b""

    def take(self) -> bytes:
        """Consume a header line and return it without its ending."""
        line = self.peek()
        self.at += 1
        return line.rstrip(b"\r\n")

    def next_filled(self, index: int) -> int:
        """The first index from `index` on that is not an empty line."""
        while self.line(index) in EMPTY_LINES:
            index += 1
        return index

    def error(
        self, message: str, hint: str, index: int | None = None, code: str = "parse"
    ) -> GitPatchError:
        number = min(self.at if index is None else index, len(self.lines) - 1) + 1
        return failure(code, f"patch line {number}: {message}", hint, line=number)


def quoted(text: bytes | str) -> str:
    """A short quotation of patch text, for a message."""
    shown = (text[:200] if isinstance(text, str) else to_text(text[:200])).rstrip("\r\n")
    return f"'{shown[:60]}...'" if len(shown) > 60 else f"'{shown}'"
