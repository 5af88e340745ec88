"""Find a comment such as `# ... rest of the code ...` that stands in for most of a file."""

import re

from gitpatch.anchors import split_lines, to_text
from gitpatch.lazy import regex

_LONGEST = 200
_OPENING = regex(r"""(?:pass\s+)?(?:#+|//+|\{?/?\*+|<!--|--|;+|%|"{3})|\.\.\. |\[""")
_PHRASE = regex(
    r"""(?:(?:the\ |all\ )?(?:
        (?P<plain>(?:rest|remainder)\ of(?:\ the|\ your)?\ \w+|(?:keep\ )?existing\ code)
        | (?:rest|existing|remaining|previous|original|other|more|everything\ else)(?:\ \w+){0,2}?
    )\ ?)?
    (?P<same>(?:(?:is|are|remains?|stays?)\ )?(?:unchanged|omitted|the\ same|as\ before)
        | remains? | goes\ here)?""",
    re.IGNORECASE | re.VERBOSE,
)


def placeholder_in(old: bytes, new: bytes) -> str | None:
    """Return the comment, if `new` is shorter than `old`, and has lost most of its lines."""
    before, after = (list(filter(None, map(bytes.strip, split_lines(data)))) for data in (old, new))
    if len(after) >= len(before) or 2 * sum(map(set(after).__contains__, before)) >= len(before):
        return None
    known = set(before)
    added = (to_text(line) for line in after if line not in known and len(line) < _LONGEST)
    return next(filter(_is_placeholder, added), None)


def _is_placeholder(line: str) -> bool:
    """Whether a line is a comment that says only that the rest is left out."""
    line = line.replace("\u2026", "...")
    opening = _OPENING.match(line)
    words = " ".join(re.findall(r"\w+", line[opening.end() :])) if opening else None
    if words is None or not (found := _PHRASE.fullmatch(words)):
        return False
    if line.startswith(("[", "...")) and (" " not in words or "," in line):
        # That is a list, or goes on with a doctest.
        return False
    return bool(found["plain"] or found["same"]) or "..." in line
