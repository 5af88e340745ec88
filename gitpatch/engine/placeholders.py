"""Find a comment such as `# ... rest of the code ...` that stands in for most of a file."""

import re

from gitpatch.anchors import split_lines, to_text

_COMMENT = re.compile(rb"(?:#|//|/?\*|\{/\*|<!--|--|;|%|\[|\(|\.\.\.|\xe2\x80\xa6).{0,200}")
_SIGNS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"\.\.\.|\u2026",
        r"\b(?:rest|remainder|existing|remaining|previous|original|other|everything else)\b",
        r"\b(?:unchanged|omitted|truncated|the same|same as|as (?:before|is)|(?:goes|code) here)\b",
    )
]


def placeholder_in(old: bytes, new: bytes) -> str | None:
    """Return the comment, if `new` is shorter than `old`, and has lost most of its lines."""
    before, after = (
        [text for line in split_lines(data) if (text := line.strip())] for data in (old, new)
    )
    known, kept = set(before), set(after)
    if len(after) >= len(before) or 2 * sum(line in kept for line in before) >= len(before):
        return None
    comments = (to_text(line) for line in after if line not in known and _COMMENT.fullmatch(line))
    # One sign alone is in many a real comment.
    return next((c for c in comments if sum(bool(sign.search(c)) for sign in _SIGNS) > 1), None)
