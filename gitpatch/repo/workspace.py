"""Where a command runs: a folder, and the repository around it if there is one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from gitpatch.errors import failure, typed_failures
from gitpatch.patch.model import Limits
from gitpatch.patch.paths import Place
from gitpatch.repo.config import Config
from gitpatch.repo.git import Git
from gitpatch.repo.interface import Repository
from gitpatch.repo.plumbing import PlumbingRepository

_STATE_WITHOUT_REPOSITORY = ".apply-tagged"
# libgit2 ignores these, or reads them differently from git.
_GIT_ONLY_VARIABLES = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_CONFIG",
    "GIT_CONFIG_COUNT",
    "GIT_CONFIG_PARAMETERS",
)


class Workspace(NamedTuple):
    place: Place
    repository: Repository | None
    config: Config
    state: str
    """The folder of this worktree's lock, intent, journal and saved files."""

    @property
    def algorithm(self) -> str:
        return self.repository.layout.algorithm if self.repository else "sha1"

    @property
    def has_worktree(self) -> bool:
        return self.repository is None or self.repository.layout.top is not None

    @property
    def limits(self) -> Limits:
        default = Limits()
        return Limits(
            self.config.number("applyTagged.maxPatchSize", default.patch_size),
            self.config.number("applyTagged.maxFileSize", default.file_size),
            self.config.number("applyTagged.maxJsonDepth", default.json_depth),
        )

    @property
    def lock_timeout(self) -> int:
        return self.config.number("applyTagged.lockTimeout", 30)

    def has_state(self, name: str) -> bool:
        return os.access(f"{self.state}/{name}", os.F_OK)

    def require_repository(self) -> Repository:
        if self.repository is None:
            raise failure("usage", "this is not a git repository", "run the command inside one")
        return self.repository

    def require_worktree(self) -> None:
        if not self.has_worktree:
            hint = "run the command in a worktree, or name the index or a revision"
            raise failure("usage", "there is no worktree here", hint)


@contextmanager
def open_workspace(folder: str | os.PathLike[str] = ".") -> Iterator[Workspace]:
    """Inside the block, failures of the operating system become typed errors."""
    with typed_failures():
        here = os.getcwd() if folder == "." and os.name == "posix" else os.path.realpath(folder)
        repository = _open_repository(here)
        try:
            yield _workspace(here, repository)
        finally:
            if repository:
                repository.close()


def _open_repository(folder: str) -> Repository | None:
    choice = os.environ.get("GIT_APPLY_TAGGED_BACKEND")
    if choice != "git" and not any(map(os.environ.get, _GIT_ONLY_VARIABLES)):
        from gitpatch.repo.libgit2 import Libgit2Repository

        if repository := Libgit2Repository.discover(folder):
            return repository
    return PlumbingRepository.discover(folder)


def _workspace(here: str, repository: Repository | None) -> Workspace:
    if repository is None:
        place = Place(here, reserved=(_STATE_WITHOUT_REPOSITORY,))
        state = os.path.join(here, _STATE_WITHOUT_REPOSITORY)
        return Workspace(place, None, Config.from_git(Git(here)), state)
    layout = repository.layout
    top = layout.top or here
    reserved = {_beneath(top, layout.git_dir), _beneath(top, layout.common_dir)} - {""}
    place = Place(top, _beneath(top, here), tuple(reserved))
    state = os.path.join(layout.git_dir, "apply-tagged")
    return Workspace(place, repository, repository.config, state)


def _beneath(top: str, folder: str) -> str:
    """`folder` as a path from the top, or "" if it does not lie beneath it."""
    top = os.path.join(top, "")
    return folder[len(top) :].replace(os.sep, "/") if folder.startswith(top) else ""
