"""Find the repository, the config and the state folder for the folder that a command runs in."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from xxhash import xxh3_64_hexdigest

from gitpatch.errors import failure, typed_failures
from gitpatch.patch.limits import Limits
from gitpatch.patch.paths import WorktreeLocation
from gitpatch.repo.config import Config
from gitpatch.repo.git import Git
from gitpatch.repo.git_backend import GitRepository
from gitpatch.repo.interface import Repository
from gitpatch.repo.sharing import Sharing

INTENT_NAME, SAVED = "intent", "saved"
"""In the state folder: the record of a transaction, and the files that it has saved."""
_STATE_WITHOUT_REPOSITORY = ".apply-tagged"
# libgit2 ignores these, or reads them differently from git.
_GIT_ONLY_VARIABLES = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_NAMESPACE",
    "GIT_CONFIG",
    "GIT_CONFIG_COUNT",
    "GIT_CONFIG_PARAMETERS",
)


class Workspace:
    """The folder, repository and config that one command works with."""

    def __init__(
        self,
        location: WorktreeLocation,
        repository: Repository | None,
        config: Config,
        state: str,
        spool: str | None = None,
    ) -> None:
        self.location, self.repository, self.config = location, repository, config
        self.state = state
        """The folder of this worktree's lock, intent, log and saved files."""
        self.spool = spool
        """The folder in the worktree that serves as `state` while git's folder is read-only."""

    @property
    def uses_spool(self) -> bool:
        return self.state == self.spool

    @property
    def algorithm(self) -> str:
        return self.repository.layout.algorithm if self.repository else "sha1"

    @property
    def has_worktree(self) -> bool:
        return self.repository is None or self.repository.layout.top is not None

    @cached_property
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

    @cached_property
    def sharing(self) -> Sharing:
        return Sharing.from_config(self.config)

    def has_state(self, name: str) -> bool:
        """Whether the state folder has a file of this name."""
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
def open_workspace(
    folder: str | os.PathLike[str] = ".", is_brief: bool = False
) -> Iterator[Workspace]:
    """Open a folder. Inside the block, failures of the operating system become typed errors.

    Work that `is_brief` reads few objects and computes no diff. Starting git is then quicker than
    loading libgit2.
    """
    with typed_failures():
        here = os.getcwd() if folder == "." and os.name == "posix" else os.path.realpath(folder)
        repository = _open_repository(here, is_brief)
        try:
            yield _workspace(here, repository)
        finally:
            if repository:
                repository.close()


def new_id() -> str:
    """Return an id for a transaction, a step or an account. Ids sort by time."""
    return f"{time.time_ns():016x}{os.urandom(2).hex()}"


def _open_repository(folder: str, is_brief: bool) -> Repository | None:
    choice = os.environ.get("GIT_APPLY_TAGGED_BACKEND", "git" if is_brief else "libgit2")
    if choice != "git" and not any(map(os.environ.get, _GIT_ONLY_VARIABLES)):
        from gitpatch.repo.libgit2_backend import Libgit2Repository

        if repository := Libgit2Repository.discover(folder):
            return repository
    return GitRepository.discover(folder)


def _workspace(here: str, repository: Repository | None) -> Workspace:
    if repository is None:
        location = WorktreeLocation(here, reserved=(_STATE_WITHOUT_REPOSITORY,))
        state = os.path.join(here, _STATE_WITHOUT_REPOSITORY)
        return Workspace(location, None, Config.from_git(Git(here)), state)
    layout = repository.layout
    top = layout.top or here
    reserved = {_beneath(top, layout.git_dir), _beneath(top, layout.common_dir)} - {""}
    state, spool = state_in(repository), None
    if layout.top:
        # No other clone has this name, so a spool cannot arrive with a commit or an archive.
        identity = os.fsencode(f"{os.stat(layout.git_dir).st_ino} {layout.git_dir}")
        reserved.add(name := f"{_STATE_WITHOUT_REPOSITORY}-{xxh3_64_hexdigest(identity)}")
        spool = os.path.join(top, name)
        if not os.access(state if os.path.isdir(state) else layout.git_dir, os.W_OK):
            state = spool if os.access(top, os.W_OK) else state
    location = WorktreeLocation(top, _beneath(top, here), tuple(reserved))
    return Workspace(location, repository, repository.config, state, spool)


def state_in(repository: Repository) -> str:
    """Return the state folder that lies in git's folder."""
    return os.path.join(repository.layout.git_dir, "apply-tagged")


def _beneath(top: str, folder: str) -> str:
    """Return `folder` as a path from the top, or "" if it does not lie beneath it."""
    top = os.path.join(top, "")
    return folder[len(top) :].replace(os.sep, "/") if folder.startswith(top) else ""
