"""The back end that reads objects and refs through libgit2, and leaves the rest to `git`."""

import os
import stat
import threading
from collections.abc import Collection
from typing import Literal

from gitpatch.libgit2 import enums, pygit2
from gitpatch.repo import disk
from gitpatch.repo.config import Config
from gitpatch.repo.git import Git
from gitpatch.repo.git_backend import GitRepository
from gitpatch.repo.interface import Layout

_FAILURES = (pygit2.GitError, KeyError, ValueError, OSError)
# From here on, one git process is quicker than a call for each item.
_BULK = 100
_GIT_ONLY_CONFIG = ("extensions.", "core.sharedrepo", "core.worktree")
_CONFIG_VARIABLES = (
    "HOME",
    "XDG_CONFIG_HOME",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_SYSTEM",
    "GIT_CONFIG_NOSYSTEM",
)

# A resident tool edits one repository again and again. libgit2 itself notices new refs and
# packs, but a handle must stay with one thread.
_last = threading.local()


class Libgit2Repository(GitRepository):
    def __init__(self, layout: Layout, git: Git, config: Config, handle: pygit2.Repository) -> None:
        super().__init__(layout, git, config)
        self._handle = handle
        self._odb = handle.odb

    @classmethod
    def discover(cls, folder: str) -> "Libgit2Repository | None":
        """Open the repository around a folder. None if libgit2 cannot, or if there is none."""
        try:
            layout, handle = _reopen(folder) or _open(folder)
        except (*_FAILURES, TypeError):
            return None
        if layout.top is None or f"{folder}{os.sep}".startswith(layout.git_dir + os.sep):
            return None
        git = Git(layout.top)
        # Git sets this for its hooks. A relative path starts at the top, where our git runs too.
        if index_file := os.environ.get("GIT_INDEX_FILE"):
            layout = layout._replace(index_file=os.path.join(layout.top, index_file))
        # libgit2 misses the system file of a git that is not installed under /usr.
        config = Config.of_repository(git, layout.git_dir, layout.common_dir)
        if config.has_key_starting(*_GIT_ONLY_CONFIG) or config.flag("core.bare"):
            return None
        return cls(layout, git, config, handle)

    def read(self, object_id: str) -> bytes | None:
        try:
            return self._odb.read(object_id)[1]
        except _FAILURES:
            return super().read(object_id)

    def find_blob(self, abbreviation: str) -> bytes | None:
        try:
            kind, data = self._odb.read(abbreviation)
        except _FAILURES:
            return None
        return data if kind == enums.ObjectType.BLOB else None

    def store(self, kind: Literal["blob", "tree"], data: bytes) -> str:
        try:
            return str(self._odb.write(enums.ObjectType[kind.upper()], data))
        except _FAILURES:
            return super().store(kind, data)

    def store_blobs(self, blobs: Collection[bytes]) -> None:
        if len(blobs) >= _BULK:
            super().store_blobs(blobs)
        else:
            for blob in blobs:
                self.store("blob", blob)

    def read_ref(self, name: str) -> str | None:
        try:
            return str(self._handle.lookup_reference(name).resolve().target)
        except KeyError:
            return None
        except _FAILURES:
            return super().read_ref(name)


def _open(folder: str) -> tuple[Layout, pygit2.Repository]:
    handle = pygit2.Repository(folder, enums.RepositoryOpenFlag.FROM_ENV)
    git_dir = os.path.realpath(handle.path)
    top = os.path.realpath(handle.workdir) if handle.workdir else None
    layout = Layout(top, git_dir, _common_dir(git_dir), os.path.join(git_dir, "index"), "sha1")
    _last.opened = (_circumstances(folder), layout, handle) if top == folder else None
    return layout, handle


def _reopen(folder: str) -> tuple[Layout, pygit2.Repository] | None:
    opened = getattr(_last, "opened", None)
    return opened[1:] if opened and opened[0] == _circumstances(folder) else None


def _circumstances(folder: str) -> tuple[object, ...]:
    """Return what must stay the same for the top of a worktree to mean the same repository."""
    found = disk.status(os.path.join(folder, ".git"))
    pointer_time = found and not stat.S_ISDIR(found.st_mode) and found.st_mtime_ns
    variables = map(os.environ.get, _CONFIG_VARIABLES)
    return os.getpid(), folder, found and found.st_ino, pointer_time, *variables


def _common_dir(git_dir: str) -> str:
    try:
        with open(os.path.join(git_dir, "commondir"), "rb") as pointer:
            return os.path.realpath(os.path.join(git_dir, os.fsdecode(pointer.read().rstrip())))
    except FileNotFoundError:
        return git_dir
