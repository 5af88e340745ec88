"""Work out what a client's own edit tool would make of a file.

Claude Code, Gemini CLI and opencode each fall back on looser matches when the old text is not
there. One search covers them all: it ignores spacing, escapes and typography, and then takes the
most similar lines. It gives the place, and leaves the result to be read afterwards.
"""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, chain
from typing import NamedTuple, Protocol

from gitpatch.anchors import to_bytes, to_text
from gitpatch.lazy import regex
from gitpatch.lines.quotes import Match, Quotation

_TYPOGRAPHY = {
    "-": [*range(0x2010, 0x2016), 0x2212],
    "'": range(0x2018, 0x201C),
    '"': range(0x201C, 0x2020),
    " ": [0xA0, *range(0x2002, 0x200B), 0x202F, 0x205F, 0x3000],
}
PLAIN_PUNCTUATION = {code: plain for plain, codes in _TYPOGRAPHY.items() for code in codes}
_IGNORED = regex(r"\\+[nrt]|[\s\\\ufeff]")
# To compare the text of each place in a long file would take minutes.
_COMPARED = 100


class Prediction(NamedTuple):
    """What an edit would do to one version of a file."""

    result: bytes | None
    """None if the file is deleted."""
    quotations: list[Quotation]
    is_certain: bool = True
    """If not, the tool fails, or writes something that only it knows."""


class Edit(Protocol):
    @property
    def path(self) -> str: ...

    def predict(self, data: bytes | None, must_place: bool) -> Prediction:
        """Work out the edit of `data`. Only with `must_place` are loose matches sought."""


class WholeFile(NamedTuple):
    """A file is written whole, or deleted."""

    path: str
    content: bytes | None

    def predict(self, data: bytes | None, must_place: bool) -> Prediction:
        return Prediction(self.content, [])


class OpaqueEdit(NamedTuple):
    """A change that is known only once it is made, such as that of a notebook's cell."""

    path: str

    def predict(self, data: bytes | None, must_place: bool) -> Prediction:
        return Prediction(data, [], is_certain=False)


class StringReplace(NamedTuple):
    """Old text is replaced where it stands once, or everywhere."""

    path: str
    old: bytes
    new: bytes
    is_everywhere: bool

    def predict(self, data: bytes | None, must_place: bool) -> Prediction:
        text = _with_lf(data or b"")
        matches = self.find(text, 0) if must_place else []
        quotations = [Quotation(self.find, 0, matches, self.is_everywhere)]
        count = text.count(self.old)
        if count == 0 or (count > 1 and not self.is_everywhere):
            return Prediction(data, quotations, is_certain=False)
        result = text.replace(self.old, self.new)
        return Prediction(result if text == data else result.replace(b"\n", b"\r\n"), quotations)

    def find(self, data: bytes, start: int) -> list[Match]:
        lines, quoted = to_text(_with_lf(data)).split("\n"), to_text(self.old)
        exact = _occurrences([line + "\n" for line in lines], quoted)
        return [
            Match(span, True, "\n".join(lines[span.start : span.stop]) == quoted.strip("\n"))
            for span in exact
        ] or [Match(span, False, False) for span in _loose_places(lines, quoted)]


def string_replace(path: str, old: str, new: str, is_everywhere: object) -> Edit:
    """Return the edit for a tool's arguments. With no old text, it creates the file."""
    if not old:
        return whole_file(path, new)
    quoted, replacement = (_with_lf(to_bytes(text)) for text in (old, new))
    return StringReplace(path, quoted, replacement, bool(is_everywhere))


def whole_file(path: str, content: str) -> Edit:
    return WholeFile(path, to_bytes(content))


def _with_lf(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n")


def _loose_places(lines: list[str], quoted: str) -> list[range]:
    *keys, wanted = (_IGNORED.sub("", s.translate(PLAIN_PUNCTUATION)) for s in (*lines, quoted))
    if places := list(_occurrences(keys, wanted)):
        return places
    from difflib import get_close_matches

    height = quoted.strip("\n").count("\n") + 1
    windows = {"".join(keys[at : at + height]) for at in _likely_starts(keys, wanted, height)}
    closest = "".join(get_close_matches(wanted, windows, n=1))
    found = _occurrences(keys, closest)
    return [span for span in found if "".join(keys[span.start : span.stop]) == closest]


def _likely_starts(lines: list[str], quoted: str, height: int) -> list[int]:
    """Return the places that share the most pieces with a quotation. A rare piece counts more."""
    wanted = set(_pieces(quoted))
    shared = [tuple(wanted.intersection(_pieces(line))) for line in lines]
    uses = Counter(chain.from_iterable(shared))
    totals = list(accumulate((sum(1 / uses[piece] for piece in own) for own in shared), initial=0))
    totals += totals[-1:] * height
    return sorted(range(len(lines)), key=lambda at: totals[at] - totals[at + height])[:_COMPARED]


def _pieces(text: str) -> Iterator[str]:
    return (text[at : at + 3] for at in range(len(text) - 2))


def _occurrences(lines: list[str], wanted: str) -> Iterator[range]:
    """Yield the lines of each occurrence in their joined text."""
    starts = list(accumulate(map(len, lines), initial=0))
    # A quotation that starts with a line's end says nothing of that line.
    margin = wanted.startswith("\n") and wanted != "\n"
    for found in re.finditer(re.escape(wanted), "".join(lines)) if wanted else ():
        first, last = found.start() + margin, found.end() - 1
        yield range(bisect_right(starts, first) - 1, bisect_right(starts, last))
