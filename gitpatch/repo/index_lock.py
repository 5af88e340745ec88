"""Take and release git's `index.lock`. Ours has a mark, so that recovery never removes git's."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from gitpatch.errors import failure
from gitpatch.repo import disk, lock
from gitpatch.repo.signals import DeferredSignals
from gitpatch.repo.workspace import Workspace

_MARK = b"held by git apply-tagged"
# Git holds its lock briefly, or else for as long as someone edits a commit message.
_PATIENCE = 5


@contextmanager
def locked_index(workspace: Workspace) -> Iterator[None]:
    """Keep git from changing the index. The caller holds the worktree's lock."""
    if workspace.uses_spool:
        hint = "apply to the worktree alone, without --index, --cached or -m"
        raise failure("io", "git's folder is read-only, so the index cannot change", hint)
    index_file = workspace.require_repository().layout.index_file
    mark = b"%s, process %d\n" % (_MARK, os.getpid())
    try:
        _acquire(index_file, mark, min(workspace.lock_timeout, _PATIENCE))
        yield
    finally:
        # If this fails, the next command does it.
        with DeferredSignals(), suppress(OSError):
            release(index_file, mark)


def is_ours(index_file: str, mark: bytes = _MARK) -> bool:
    """Whether the index is locked, and by this program."""
    try:
        return disk.read_part(index_file + ".lock", 0, len(mark)) == mark
    except PermissionError:
        return False


def release(index_file: str, mark: bytes = _MARK) -> None:
    """Remove the lock if it is ours. Someone may have removed that, and git taken its own."""
    disk.remove(_draft(index_file))
    if is_ours(index_file, mark):
        os.unlink(index_file + ".lock")


def _acquire(index_file: str, mark: bytes, patience: float) -> None:
    # The lock must appear with the mark already in it.
    draft = _draft(index_file)
    disk.remove(draft)
    disk.create(draft, disk.plain(mark))
    for _ in lock.waiting(patience):
        with suppress(FileExistsError):
            disk.move_to_free_name(draft, index_file + ".lock")
            return
    hint = "wait for the other git command to finish; if none is running, remove that file"
    raise failure("locked", f"the index is locked: {index_file}.lock exists", hint)


def _draft(index_file: str) -> str:
    return index_file + ".lock.apply-tagged"
