"""Run `git blame`, and read its answer."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from gitpatch.anchors import to_text
from gitpatch.lazy import regex
from gitpatch.patch.names import unquote
from gitpatch.repo.interface import Repository

_ENTRY = regex(rb"^([0-9a-f]{40,64}) (\d+) (\d+).*\n((?:[^\t\n].*\n)*)\t(.*)\n", re.MULTILINE)


class LastChange(NamedTuple):
    """The commit that last changed a line."""

    commit: str | None
    """None if the line is not committed."""
    path: str
    """The file's name in that commit."""
    author: str
    time: int
    zone: str


class GitBlame(NamedTuple):
    """One line of a file."""

    line: int
    text: bytes
    change: LastChange
    line_then: int
    """Its number in that commit."""


def git_blame(repository: Repository, options: Sequence[str], path: str) -> list[GitBlame]:
    """Blame a file. `options` choose the version and the lines."""
    output = repository.git.run("blame", "--porcelain", "--no-textconv", *options, "--", path)
    changes: dict[bytes, LastChange] = {}
    lines = []
    for commit, then, now, details, text in _ENTRY.findall(output):
        # Git describes a commit once, and names the file again only if it has several.
        fields = dict(line.partition(b" ")[::2] for line in details.split(b"\n"))
        if commit not in changes:
            changes[commit] = LastChange(
                commit.decode() if commit.strip(b"0") else None,
                path,
                to_text(fields[b"author"]),
                int(fields[b"author-time"]),
                to_text(fields[b"author-tz"]),
            )
        if name := fields.get(b"filename"):
            changes[commit] = changes[commit]._replace(path=unquote(name))
        lines.append(GitBlame(int(now), text, changes[commit], int(then)))
    return lines
