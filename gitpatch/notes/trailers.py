"""Read and write the trailers that tie a commit message to its records, or waive them."""

import re
from collections.abc import Iterable

from gitpatch.lazy import regex
from gitpatch.repo.git import Git

KEY = "Apply-Tagged"
WAIVER_KEY = "Apply-Tagged-Accept"

# A squash indents trailers, or buries them in the middle of the message.
_TRAILER = regex(rf"^[ \t*>-]*{KEY}:[ \t]*([0-9a-f]{{8,64}})\b", re.MULTILINE | re.IGNORECASE)
_WAIVER = regex(rf"^[ \t*>-]*{WAIVER_KEY}:[ \t]*(\S.*)", re.MULTILINE | re.IGNORECASE)
_AT_ONCE = 2000


def named_in(message: str) -> list[str]:
    """Return the ids of the records that a message names."""
    return list(dict.fromkeys(found.lower() for found in _TRAILER.findall(message)))


def waiver_in(message: str) -> str:
    """Return the reasons that a message gives for having no record."""
    return "; ".join(dict.fromkeys(reason.strip() for reason in _WAIVER.findall(message)))


def with_trailers(git: Git, message: bytes, record_ids: Iterable[str]) -> bytes:
    """Return the message with a trailer for each record that it does not name yet."""
    known = set(named_in(message.decode(errors="replace")))
    options = [f"--trailer={KEY}: {name}" for name in record_ids if name not in known]
    for at in range(0, len(options), _AT_ONCE):
        command = ("interpret-trailers", "--no-divider", "--if-exists=add", "--if-missing=add")
        ended = message if message.endswith(b"\n") else message + b"\n"
        message = git.run(*command, *options[at : at + _AT_ONCE], stdin=ended)
    return message
