"""Find a comment such as `# ... rest of the code ...` that stands in for most of a file."""

import re

from gitpatch.anchors import split_lines, to_text

_COMMENT = re.compile(
    r"""(?:(?:pass\s+)?(?:\#+|//+|\{?/?\*+|<!--|--|;+|%|"{3})|(?=(?:\.\.\.|\u2026)\s|[\[(]\W*\w+\ ))
    [\s(\[]*(.{1,120}?)[\s)\]]*(?:\*/\}?|-->|"{3})?""",
    re.VERBOSE,
)
_PLACEHOLDER = re.compile(
    r"""(?:\.\.\.|\u2026)(?:\W.*)?
    | unchanged\W*
    | (?:the\ )?(?:rest|remainder)\ (?:of\ (?:the\ |your\ )?)?(?:{code}|{same}).*
    | (?:keep\ |all\ )?(?:the\ )?(?:existing|remaining|previous|original)\ {code}(?:\W*|.*{same}.*)
    | (?:all\ )?(?:other\ {code}|everything\ else).*(?:{same}|\.\.\.).*""".format(
        code="(?:code|file|content|class|module|lines|function|method|import|test|implementation)e?s?",
        same="(?:unchanged|omitted|the\\ same|as\\ before|here)",
    ),
    re.IGNORECASE | re.VERBOSE,
)


def placeholder_in(old: bytes, new: bytes) -> str | None:
    """Return the comment, if `new` is shorter than `old`, and has lost most of its lines."""
    before, after = (
        [text for line in split_lines(data) if (text := line.strip())] for data in (old, new)
    )
    known, kept = set(before), set(after)
    if len(after) >= len(before) or 2 * sum(line in kept for line in before) >= len(before):
        return None
    comments = (_COMMENT.fullmatch(to_text(line)) for line in after if line not in known)
    return next(
        (found[0] for found in comments if found and _PLACEHOLDER.fullmatch(found[1])), None
    )
