"""Find the worktree that a path of a tool's call lies in, and its name there."""

import os
from collections.abc import Iterable


def worktree_around(path: str) -> str | None:
    while not os.path.lexists(os.path.join(path, ".git")):
        path, name = os.path.split(path)
        if not name:
            return None
    return path


def real_path(folder: str, name: str) -> str:
    """Return the file that a client would write. They all write through symlinks."""
    return os.path.realpath(os.path.join(folder, os.path.expanduser(name)))


def locate(top: str, paths: Iterable[str], follows_links: bool = True) -> list[str]:
    """Return those of the absolute paths that lie in a worktree, from its top."""
    found = []
    for path in paths:
        folder, name = os.path.split(path)
        real = (
            os.path.realpath(path)
            if follows_links
            else os.path.join(os.path.realpath(folder), name)
        )
        if worktree_around(real) == top:
            inside = os.path.relpath(real, top).replace(os.sep, "/")
            found += [] if f"{inside}/".startswith(".git/") else [inside]
    return list(dict.fromkeys(found))
