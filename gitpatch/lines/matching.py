"""Search lines for patterns, and rule out most files without reading their lines."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Sequence

from gitpatch.anchors import to_text, without_ending
from gitpatch.errors import compile_pattern
from gitpatch.lazy import regex

_QUANTIFIER = r"[*?]|\{\d*,?\d*\}"
# A plain character that no quantifier makes optional, or else any one token.
_TOKEN = regex(
    rf"(?:\\([^\w])|([^\\.^$*+?{{}}\[\]|()]))(?!{_QUANTIFIER})|{_QUANTIFIER}"
    r"|\\(?:N\{.*?\}|[xuU0-9]\w*|.)|\[\^?\]?(?:\\.|[^\]\\])*\]|.",
    re.DOTALL,
)


class LineMatcher:
    """Some patterns, of which a line must match one."""

    def __init__(self, patterns: Iterable[str], is_literal: bool, ignores_case: bool) -> None:
        flag = "(?i)" if ignores_case else ""
        texts = [re.escape(pattern) if is_literal else pattern for pattern in patterns]
        self._patterns = [compile_pattern(flag + text, "the pattern") for text in texts]
        self._folds = any(pattern.flags & re.IGNORECASE for pattern in self._patterns)
        needed = [text for pattern in self._patterns for text in _needed_texts(pattern)]
        self._needed = [text.lower() if self._folds else text for text in needed]

    def may_match(self, data: bytes) -> bool:
        """Whether a file holds the plain text without which no pattern can match."""
        if self._folds:
            # A few other letters, such as the Kelvin sign, fold to ASCII ones.
            if not data.isascii() and re.search(rb"\xc4[\xb0\xb1]|\xc5\xbf|\xe2\x84\xaa", data):
                return True
            data = data.lower()
        return any(map(data.__contains__, self._needed))

    def matching(self, lines: Sequence[bytes], numbers: Iterable[int]) -> list[int]:
        """Return those of the line numbers, from 1, whose lines match."""
        if self._folds or len(self._needed) > 1:
            likely = [number for number in numbers if self.may_match(lines[number - 1])]
        else:
            (needed,) = self._needed
            likely = [number for number in numbers if needed in lines[number - 1]]
        texts = (to_text(without_ending(lines[n - 1].removeprefix(BOM_UTF8))) for n in likely)
        return [
            number
            for number, text in zip(likely, texts, strict=True)
            if any(pattern.search(text) for pattern in self._patterns)
        ]


def _needed_texts(pattern: re.Pattern[str]) -> list[bytes]:
    """Return, for each alternative, its longest run of plain ASCII outside of groups."""
    if pattern.flags & re.VERBOSE or re.search(r"\(\?(?:#|[a-zA-Z]*x)", pattern.pattern):
        return [b""]
    alternatives = [[""]]
    depth = 0
    for token in _TOKEN.finditer(pattern.pattern):
        depth += (token[0] == "(") - (token[0] == ")")
        plain = token[1] or token[2]
        if token[0] == "|" and depth == 0:
            alternatives.append([""])
        elif plain and plain.isascii() and depth == 0:
            alternatives[-1][-1] += plain
        else:
            alternatives[-1].append("")
    return [max(runs, key=len).encode() for runs in alternatives]
