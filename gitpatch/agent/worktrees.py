"""Serve a path that lies in another worktree of the same repository."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from gitpatch.errors import failure
from gitpatch.repo.git import worktree_tops
from gitpatch.repo.workspace import Workspace, open_workspace


@contextmanager
def worktree_of(home: Workspace, names: Callable[[], Iterable[str]]) -> Iterator[Workspace]:
    """Open the one worktree that holds all the names. They are read only if there is a choice."""
    repository = home.repository
    if repository is None or not os.path.isdir(
        os.path.join(repository.layout.common_dir, "worktrees")
    ):
        yield home
        return
    listed = worktree_tops(repository.git)
    tops = sorted((top for top in listed if os.path.exists(f"{top}/.git")), key=len, reverse=True)
    chosen = {_top_of(name, home, tops) for name in names()}
    if len(chosen) > 1:
        raise failure("unsafe-path", "the paths lie in several worktrees", "send one call for each")
    if chosen <= {home.location.top}:
        yield home
        return
    with open_workspace(top := chosen.pop()) as other:
        aliases = tuple(os.path.relpath(top, start).replace(os.sep, "/") for start in _starts(home))
        # `--allow` means the same files in each worktree.
        location = other.location._replace(aliases=aliases, prefix=home.location.prefix)
        yield Workspace(location, other.repository, other.config, other.state, other.spool)


def _top_of(name: str, home: Workspace, tops: list[str]) -> str:
    """Return the other worktree that a name leads to, with or without a diff's prefix."""
    spellings = (name, name[2:]) if name.startswith(("a/", "b/")) else (name,)
    for path in (os.path.join(start, each) for each in spellings for start in _starts(home)):
        real = os.path.normpath(path) if not os.path.isabs(name) else os.path.realpath(path)
        top = next((top for top in tops if f"{real}{os.sep}".startswith(top + os.sep)), None)
        if top not in (None, home.location.top):
            return str(top)
    return home.location.top


def _starts(home: Workspace) -> list[str]:
    top, prefix = home.location.top, home.location.prefix
    return [os.path.join(top, prefix), top] if prefix else [top]
