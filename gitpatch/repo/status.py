"""Ask git which files differ from HEAD, and what the index knows of them."""

import os
import re
from typing import NamedTuple

from gitpatch.repo.git import nul_split
from gitpatch.repo.interface import Repository

# For each kind of line, how many fields come before the path.
_FIELDS = {"1": 8, "u": 10, "?": 1}


class WorktreeStatus(NamedTuple):
    """What `git status` says. Ignored files and submodules are left out."""

    head: str | None
    paths: list[str]
    """The changed files, and then the untracked ones."""
    staged: dict[str, str]
    """The blob of each file that the index has changed."""
    unmerged: dict[str, list[str]]
    """The blobs of each conflicted file's three stages."""


def worktree_status(repository: Repository) -> WorktreeStatus:
    options = ("-z", "--porcelain=v2", "--branch", "--no-ahead-behind", "--no-renames")
    scope = ("--untracked-files=all", "--ignore-submodules=all")
    output = repository.git.run("--no-optional-locks", "status", *options, *scope)
    head = None
    paths = []
    staged, unmerged = {}, {}
    for line in nul_split(output):
        if line.startswith("# branch.oid ") and not line.endswith(")"):
            head = line.split()[-1]
        elif line[0] in _FIELDS and not line.endswith("/"):
            *fields, path = line.split(" ", _FIELDS[line[0]])
            paths.append(path)
            if line[0] == "u":
                unmerged[path] = fields[7:]
            elif line[0] == "1" and fields[1][0] != ".":
                staged[path] = fields[7]
    return WorktreeStatus(head, paths, staged, unmerged)


def hidden_paths(repository: Repository) -> list[str]:
    """Return the files whose changes `git status` is told to overlook."""
    # In a sparse checkout, git clears skip-worktree for each file that is there.
    flags = b"a-z" if repository.config.flag("core.sparseCheckout") else b"a-zS"
    listing = b"\0" + repository.git.run("ls-files", "-z", "-v", "--sparse")
    return list(map(os.fsdecode, re.findall(b"\0[%s] ([^\0]*)" % flags, listing)))


def checked_out_blobs(repository: Repository) -> dict[str, str]:
    """Return the index's blobs that git has written to the worktree, or found there.

    Only those have a file's times. A reset that is not hard leaves none.
    """
    listing = repository.git.run("ls-files", "-z", "--stage", "--debug")
    entries = re.findall(rb"\d+ (\w+) 0\t([^\0]*)\0.*\n  mtime: (\d+)", listing)
    return {os.fsdecode(path): blob.decode() for blob, path, time in entries if int(time)}
