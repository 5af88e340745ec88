"""Take a worktree's lock, and first finish or roll back what a killed run left."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from gitpatch.errors import GitPatchError, Notice
from gitpatch.repo import index_lock, lock, spool
from gitpatch.repo.workspace import INTENT_NAME, Workspace


class Exclusive(NamedTuple):
    lock: lock.Lock
    notices: list[Notice]


@contextmanager
def exclusive(workspace: Workspace, timeout: float | None = None) -> Iterator[Exclusive]:
    """Hold the worktree's lock. The notices say what was recovered."""
    timeout = workspace.lock_timeout if timeout is None else timeout
    with (
        lock.hold(workspace.state, timeout, workspace.sharing) as held,
        spool.hidden_from_git(workspace),
    ):
        notices = _recover(workspace) + _take_spool(workspace, timeout)
        if workspace.repository and not held.is_borrowed and not workspace.uses_spool:
            index_lock.release(workspace.repository.layout.index_file)
        try:
            yield Exclusive(held, notices)
        except GitPatchError as error:
            error.warnings = (*notices, *error.warnings)
            raise


def recover(workspace: Workspace) -> list[Notice]:
    """Recover for a command that only reads. It does not wait for a writer that is alive."""
    if _shows_unfinished_work(workspace):
        try:
            with exclusive(workspace, timeout=0) as held:
                return held.notices
        except GitPatchError as error:
            if error.code != "locked":
                raise
    return []


def _shows_unfinished_work(workspace: Workspace) -> bool:
    if workspace.repository is None:
        # Outside a repository, the state folder itself is litter.
        return workspace.has_state("")
    return (
        any(map(workspace.has_state, (lock.LOCK_NAME, INTENT_NAME)))
        or index_lock.is_ours(workspace.repository.layout.index_file)
        or spool.has_spool(workspace)
    )


def _take_spool(workspace: Workspace, timeout: float) -> list[Notice]:
    if not spool.has_spool(workspace):
        return []
    spool_folder = str(workspace.spool)
    spooled = Workspace(
        workspace.location, workspace.repository, workspace.config, spool_folder, spool_folder
    )
    try:
        with exclusive(spooled, timeout) as held:
            spool.move_home(spooled, workspace)
    except PermissionError:
        # It is another user's.
        return []
    return held.notices


def _recover(workspace: Workspace) -> list[Notice]:
    if not workspace.has_state(INTENT_NAME):
        return []
    from gitpatch.repo import intent

    left = intent.load(workspace)
    if left is None:
        return []
    locations = intent.TransactionPaths(workspace, left.id)
    if intent.stands(left, locations):
        intent.complete(left, locations, workspace.location.prefix)
        notices = [Notice("recovered", "an interrupted apply had written everything, and stands")]
    else:
        edited = intent.roll_back(left, locations)
        notices = [
            Notice("recovered", "an interrupted apply was rolled back"),
            *edited_notices(edited),
        ]
    if left.index_file:
        index_lock.release(locations.index(left.index_file)[0])
    return notices


def edited_notices(edited: list[tuple[str, str | None]]) -> list[Notice]:
    """Word the files that a rollback left as someone had edited them."""
    return [
        Notice(
            "recovered",
            f"{path} was edited in the meantime, and is left as it is"
            + (f"; its content from before the apply is in {copy}" if copy else ""),
        )
        for path, copy in edited
    ]
