"""Read what git has put aside: the stashes, and the autostash of a rebase or merge."""

import os
from contextlib import suppress

from gitpatch.repo import disk, history
from gitpatch.repo.index import TreeEntry
from gitpatch.repo.interface import Repository

_AUTOSTASHES = ("rebase-merge/autostash", "rebase-apply/autostash", "MERGE_AUTOSTASH")


def list_stashes(repository: Repository) -> list[str]:
    """Return their commits, newest first."""
    found = []
    for name in _AUTOSTASHES:
        with suppress(FileNotFoundError):
            found += disk.read_bytes(os.path.join(repository.layout.git_dir, name)).decode().split()
    has_reflog = os.path.exists(os.path.join(repository.layout.common_dir, "logs/refs/stash"))
    if not has_reflog and not repository.config.get("extensions.refStorage"):
        return found
    listed = repository.git.attempt("rev-list", "--walk-reflogs", "refs/stash", "--")
    return found + listed.stdout.decode().split()


def stashed_files(repository: Repository, stash: str) -> dict[str, TreeEntry | None]:
    """Return the files that a stash changes, untracked ones too, as it has them."""
    if repository.read(stash) is None:
        return {}
    base, _, *untracked = history.read_commit(repository, stash).parents
    sides = [(base, stash), *((None, commit) for commit in untracked)]
    return {
        delta.new_path: delta.new
        for old, new in sides
        for delta in history.tree_deltas(repository, old, new, finds_renames=False)
    }
