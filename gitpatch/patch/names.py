"""File names as diff headers spell them."""

import codecs
import os
import re
from typing import NamedTuple

_QUOTED = re.compile(rb'"((?:[^"\\]|\\[abfnrtv"\\]|\\[0-3][0-7]{2})*+)"')
_BASE = re.compile(
    rb"[ \t](?:\(base\b[:=]? ?([^()]*)\)|base[ :=]+([0-9a-f]{12,64}))[ \t]*$", re.IGNORECASE
)
_BASE_ID = re.compile(r"[0-9a-fA-F]{12,64}")
_SPACED_DATE = re.compile(rb" \d{4}-\d\d-\d\d \d\d:\d\d(?::\d\d(?:\.\d+)?)?(?: [-+]\d\d:?\d\d)?$")
_NEAR_EPOCH = re.compile(
    rb"(1969-12-31|1970-01-01) (\d\d):(\d\d):00(?:\.0+)?(?: ([-+])(\d\d):?(\d\d))?"
)
_NEEDS_QUOTES = re.compile(rb'[\x00-\x1f"\\\x7f-\xff]')
_ESCAPES = {b"\t": b"\\t", b"\n": b"\\n", b'"': b'\\"', b"\\": b"\\\\"}
MAX_HEADER_LENGTH = 40_000
"""Room for two paths of 4,096 bytes, every byte quoted."""


class Label(NamedTuple):
    """What follows `---` or `+++`."""

    name: str | None
    """None for /dev/null."""
    base: str | None = None
    dated: bool = False
    absent: bool = False
    """Dated at the epoch, which is how `diff -N` marks a missing file."""


def read_label(text: bytes) -> Label:
    """Raise ValueError if the base is malformed."""
    text = text.rstrip(b"\r\n").lstrip(b" ")
    base = None
    if found := _BASE.search(text):
        base = read_base(os.fsdecode((found[1] or found[2] or b"").strip()))
        text = text[: found.start()]
    name, date = _split_date(text)
    if name == b"/dev/null":
        return Label(None, base)
    return Label(os.fsdecode(name), base, bool(date.strip()), _is_epoch(date))


def has_base(text: bytes) -> bool:
    return _BASE.search(text.rstrip(b"\r\n")) is not None


def read_base(text: str) -> str:
    if not _BASE_ID.fullmatch(text):
        raise ValueError("a base is 12 or more hex digits of a blob id")
    return text.lower()


def unquote(text: bytes) -> str:
    quoted = _QUOTED.fullmatch(text)
    return os.fsdecode(_unescape(quoted[1]) if quoted else text)


def quote(name: str) -> bytes:
    """As git quotes, but printable letters of any script stay readable."""
    raw = os.fsencode(name)
    if name.isprintable() and '"' not in name and "\\" not in name and not name.endswith(" "):
        return raw
    escaped = _NEEDS_QUOTES.sub(lambda m: _ESCAPES.get(m[0], b"\\%03o" % m[0][0]), raw)
    return b'"' + escaped + b'"'


def split_git_names(text: bytes) -> list[tuple[str, str]]:
    """Every way to read the rest of a `diff --git` line as two names, the likeliest first.

    Git does not quote spaces, so only the two names' agreement tells where they part.
    """
    if first := _QUOTED.match(text):
        return [(unquote(first[0]), unquote(text[first.end() + 1 :]))]
    if text.endswith(b'"') and b' "' in text:
        left, _, right = text.partition(b' "')
        return [(unquote(left), unquote(b'"' + right))]
    whole = os.fsdecode(text)
    spaces = [found.start() for found in re.finditer(" ", whole)]
    spaces.sort(key=lambda at: abs(2 * at - len(whole)))
    pairs = [(whole[:at], whole[at + 1 :]) for at in spaces[:64]]
    return sorted(pairs, key=lambda pair: not same_file(*pair))


def same_file(old: str, new: str) -> bool:
    """Whether two names are equal, but for their first components."""
    return old == new or ("/" in old and old.partition("/")[2] == new.partition("/")[2])


def _split_date(text: bytes) -> tuple[bytes, bytes]:
    if quoted := _QUOTED.match(text):
        return _unescape(quoted[1]), text[quoted.end() :]
    name, tab, date = text.partition(b"\t")
    if tab:
        return name, date
    if spaced := _SPACED_DATE.search(text):
        return text[: spaced.start()].rstrip(b" "), spaced[0]
    # Git puts a tab after a name with spaces, so these are not part of the name.
    return text.rstrip(b" "), b""


def _unescape(text: bytes) -> bytes:
    return codecs.decode(text, "unicode_escape").encode("latin-1")


def _is_epoch(date: bytes) -> bool:
    found = _NEAR_EPOCH.fullmatch(date.strip())
    if found is None:
        return date.strip() == b"Thu Jan  1 00:00:00 1970"
    day, hours, minutes, sign, zone_hours, zone_minutes = found.groups(b"0")
    local = int(hours) * 60 + int(minutes) - (24 * 60 if day == b"1969-12-31" else 0)
    zone = int(zone_hours) * 60 + int(zone_minutes)
    return local == (-zone if sign == b"-" else zone)
