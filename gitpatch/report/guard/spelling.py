"""Spell paths and commands so that a model can run them as they stand."""

import os
import shlex
from collections.abc import Sequence
from typing import NamedTuple

from gitpatch.guard.places import worktree_around

_NAMED_PATHS = 20


class ShellView(NamedTuple):
    """For the worktree at `top`, and a shell in `folder`."""

    top: str
    folder: str

    def path(self, path: str) -> str:
        relative = os.path.relpath(os.path.join(self.top, path), os.path.realpath(self.folder))
        return relative.replace(os.sep, "/")

    def command(self, verb: str, paths: Sequence[str] = ()) -> str:
        """Return one of our commands in backticks. Many paths give way to their common folder."""
        paths = [os.path.commonpath(paths) or "."] if paths[_NAMED_PATHS:] else paths
        is_here = worktree_around(os.path.realpath(self.folder)) == self.top
        names = map(self.path, paths) if is_here else paths
        git = ["git"] if is_here else ["git", "-C", self.path(".")]
        words = [f"./{name}" if name.startswith("-") else name for name in names]
        return f"`{shlex.join([*git, 'apply-tagged', *verb.split(), *words])}`"
