"""The back end that starts no process. It hands to `git` whatever libgit2 cannot do."""

import os
from collections.abc import Collection
from typing import Literal

import pygit2
from pygit2.enums import ObjectType, RepositoryOpenFlag

from gitpatch.repo.config import Config
from gitpatch.repo.git import Git
from gitpatch.repo.interface import Layout
from gitpatch.repo.plumbing import PlumbingRepository

_FAILURES = (pygit2.GitError, KeyError, ValueError, OSError)
# From here on, one git process is quicker than a call for each item.
_BULK = 100


class Libgit2Repository(PlumbingRepository):
    def __init__(self, layout: Layout, git: Git, config: Config, handle: pygit2.Repository) -> None:
        super().__init__(layout, git, config)
        self._handle = handle
        self._odb = handle.odb

    @classmethod
    def discover(cls, folder: str) -> "Libgit2Repository | None":
        """None leaves the answer to git, also where there is no repository."""
        try:
            handle = pygit2.Repository(folder, RepositoryOpenFlag.FROM_ENV)
            config = Config((entry.name, entry.value) for entry in handle.config)
            git_dir = os.path.realpath(handle.path)
            top = handle.workdir and os.path.realpath(handle.workdir)
            common_dir = _common_dir(git_dir)
        except (*_FAILURES, TypeError):
            return None
        if (
            not top
            or f"{folder}{os.sep}".startswith(git_dir + os.sep)
            or config.has_key_starting("extensions.", "includeif.hasconfig:", "core.sharedrepo")
        ):
            return None
        layout = Layout(top, git_dir, common_dir, os.path.join(git_dir, "index"), "sha1")
        return cls(layout, Git(top), config, handle)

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
        return data if kind == ObjectType.BLOB else None

    def store(self, kind: Literal["blob", "tree"], data: bytes) -> str:
        try:
            return str(self._odb.write(ObjectType[kind.upper()], data))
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

    def ignored(self, paths: Collection[str]) -> set[str]:
        if len(paths) >= _BULK:
            return super().ignored(paths)
        try:
            # libgit2 goes by the rules alone. Only git knows which of these are tracked.
            return super().ignored([path for path in paths if self._handle.path_is_ignored(path)])
        except _FAILURES:
            return super().ignored(paths)


def _common_dir(git_dir: str) -> str:
    try:
        with open(os.path.join(git_dir, "commondir"), "rb") as pointer:
            return os.path.realpath(os.path.join(git_dir, os.fsdecode(pointer.read().rstrip())))
    except FileNotFoundError:
        return git_dir
