"""Turn a name into a safe path, relative to the top of the worktree."""

import os
import posixpath
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from gitpatch.errors import failure
from gitpatch.lazy import regex

# NTFS ignores trailing dots and spaces, has short names and streams, and splits at `\`.
_DOT_GIT = regex(r"(?:^|[/\\])(?:\.git|git~1)[. ]*(?:$|[/\\:])", re.IGNORECASE)
_IN_NO_NAME = regex("[\0\ud800-\udc7f\udd00-\udfff]")
_IGNORED_BY_HFS = regex("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")


class WorktreeLocation(NamedTuple):
    """Where the command runs."""

    top: str
    """The absolute path of the worktree, without symlinks."""
    prefix: str = ""
    """The current directory, from the top."""
    reserved: tuple[str, ...] = ()
    """Folders under the top that hold git's data or ours, whatever they are called."""
    aliases: tuple[str, ...] = ()
    """Relative names of the top, for a caller that stands in another worktree."""

    def locate(self, name: str, from_top: bool = False) -> str:
        """Normalise `name`, and refuse it unless it is the top (`.`) or lies safely under it."""
        name = name.replace(os.sep, "/")
        normal = posixpath.normpath(name) + "/" if self.aliases else ""
        if alias := next((alias for alias in self.aliases if normal.startswith(alias + "/")), None):
            path = normal[len(alias) + 1 : -1] or "."
        elif os.path.isabs(name):
            path = self._inside(name) or "/"
        else:
            path = posixpath.normpath(name if from_top else posixpath.join(self.prefix, name))
        if path == ".." or path.startswith(("../", "/")):
            reason = "lies outside the worktree"
        elif _IN_NO_NAME.search(path) or (os.sep != "/" and ":" in path):
            reason = "is not a valid file name"
        elif _DOT_GIT.search(path if path.isascii() else _IGNORED_BY_HFS.sub("", path)) or any(
            f"{path}/".casefold().startswith(f"{folder}/".casefold()) for folder in self.reserved
        ):
            reason = "lies inside git's own folder"
        else:
            return path
        raise failure("unsafe-path", reason, "name a file in the worktree", path=name)

    def matcher(self, names: Iterable[str]) -> Callable[[str], bool]:
        """Return a test for the paths in these files and folders. With no names, all paths pass."""
        folders = tuple(f"{self.locate(name)}/".removeprefix("./") for name in names) or ("",)
        return lambda path: f"{path}/".startswith(folders)

    def from_current_directory(self, path: str) -> str:
        """Return a path from the top as the user would type it."""
        return posixpath.relpath("/" + path, "/" + self.prefix) if self.prefix else path

    def _inside(self, name: str) -> str | None:
        """Return an absolute name from the top. Symlinks may lead to the top, but no further."""
        parts = os.path.normpath(name).split(os.sep)
        if not _IN_NO_NAME.search(name):
            for length in range(1, min(len(parts), 128) + 1):
                # On Windows, a drive with no separator after it is the current directory.
                folder = os.path.realpath(os.sep.join([*parts[:length], ""]))
                if os.path.normcase(folder) == os.path.normcase(self.top):
                    return "/".join(parts[length:]) or "."
        return None
