"""Decide whether two texts differ only in layout, and find the lines of which that is so.

Layout is whitespace, line breaks, the style of quotes, a trailing comma, and brackets that were
added to wrap a line. The words, numbers and operators stay, in their order.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import islice

from gitpatch.engine.linemap import Block
from gitpatch.lazy import regex

_WORD = rb"""[\w\x80-\xff]+|\\?["']"""
_SUBSTANCE = regex(_WORD + rb"|[^\s(),\\]")
_TOKEN = regex(
    rb"(?<![\w)\]])(\()(?=[ \t]*\r?\n)"
    rb"|^[ \t]*(\))(?![ \t]*[-+*/%.\[(<>=&|^])"
    rb"|(,)(?=\s*(?:[)\]}]|\Z))"
    rb"|(\\)(?=\r?\n)"
    rb"|(" + _WORD + rb"|\S)",
    re.MULTILINE,
)
_QUOTES = dict.fromkeys((b"'", b"\\'", b'\\"'), b'"')
_PUNCTUATION = (b"(", b")", b",", b"\\")
# Bounds the search among lines that all start with the same word.
_CANDIDATES = 16

_Gap = tuple[list[bytes], list[bytes]]
"""The punctuation between two words: all of it, and that which no formatter could have added."""


def is_layout(old: bytes, new: bytes) -> bool:
    """Whether only the layout differs."""
    if old.split() == new.split():
        return True
    (old_words, old_gaps), (new_words, new_gaps) = _tokens(old), _tokens(new)
    depths = {text.count(b"(") - text.count(b")") for text in (old, new)}
    return old_words == new_words and len(depths) == 1 and all(map(_gaps_agree, old_gaps, new_gaps))


def _tokens(text: bytes) -> tuple[list[bytes], list[_Gap]]:
    words = []
    gaps: list[_Gap] = [([], [])]
    for *optional, token in _TOKEN.findall(text):
        if not token or token in _PUNCTUATION:
            gaps[-1][0].append(token or b"".join(optional))
            gaps[-1][1].extend([token] if token else [])
        else:
            words.append(_QUOTES.get(token, token))
            gaps.append(([], []))
    return words, gaps


def _gaps_agree(old: _Gap, new: _Gap) -> bool:
    return old[0] == new[0] or (
        Counter(old[1]) <= Counter(new[0]) and Counter(new[1]) <= Counter(old[0])
    )


def same_but_for_layout(old: Mapping[int, bytes], new: Mapping[int, bytes]) -> Iterator[Block]:
    """Pair the shortest runs of old and new lines that differ only in layout, in any order.

    Both sides give their lines by index. No line is in two pairs.
    """
    left, right = _Unpaired(old), _Unpaired(new)
    # Reversed, so that the first candidate is taken off the end.
    equal: dict[tuple[bytes, ...], list[int]] = {}
    alike: dict[tuple[bytes, ...], list[int]] = {}
    for at in sorted(new, reverse=True):
        equal.setdefault(right.key(at), []).append(at)
        alike.setdefault(right.words[at][:1], []).append(at)
    # A bracket on a line of its own goes with the lines above it, if it can.
    for start in sorted(old, key=lambda at: not left.words[at]):
        if start not in left.words:
            continue
        first = left.words[start][:1]
        candidates = right.first_of(equal.get(left.key(start), []))
        candidates += right.first_of(alike.get(first, [])) if first else []
        if pair := next(filter(None, (_paired(left, start, right, at) for at in candidates)), None):
            left.take(pair.old)
            right.take(pair.new)
            yield pair


class _Unpaired:
    """The lines of one side that are in no pair yet."""

    def __init__(self, lines: Mapping[int, bytes]) -> None:
        self._lines = lines
        self.words = {
            at: tuple(_QUOTES.get(word, word) for word in _SUBSTANCE.findall(line))
            for at, line in lines.items()
        }

    def key(self, at: int) -> tuple[bytes, ...]:
        return self.words[at] or (self._lines[at].strip(),)

    def first_of(self, candidates: list[int]) -> list[int]:
        while candidates and candidates[-1] not in self.words:
            candidates.pop()
        return [at for at in islice(reversed(candidates), _CANDIDATES) if at in self.words]

    def past_brackets(self, end: int) -> int:
        while self.words.get(end) == () and self._lines[end].strip():
            end += 1
        return end

    def text(self, span: range) -> bytes:
        return b"".join(self._lines[at] for at in span)

    def take(self, span: range) -> None:
        for at in span:
            del self.words[at]


def _paired(left: _Unpaired, old_start: int, right: _Unpaired, new_start: int) -> Block | None:
    """Read on from two lines until both sides end a line after the same word."""
    old_end, new_end = old_start + 1, new_start + 1
    old, new = left.words[old_start], right.words[new_start]
    while old != new:
        shared = min(len(old), len(new))
        if old[:shared] != new[:shared]:
            return None
        old, new = old[shared:], new[shared:]
        if not old and old_end in left.words:
            old, old_end = left.words[old_end], old_end + 1
        elif not new and new_end in right.words:
            new, new_end = right.words[new_end], new_end + 1
        else:
            return None
    for ends in (old_end, new_end), (left.past_brackets(old_end), right.past_brackets(new_end)):
        pair = Block(old_start, ends[0], new_start, ends[1])
        if is_layout(left.text(pair.old), right.text(pair.new)):
            return pair
    return None
