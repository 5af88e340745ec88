"""`-m`: commit just the paths of one apply, or take the apply back."""

from contextlib import ExitStack

from gitpatch.errors import GitPatchError, Notice, failure
from gitpatch.log.model import Step
from gitpatch.log.store import Log
from gitpatch.ops.commit.making import NewCommit, changed_by_hooks
from gitpatch.ops.hooks import post_commit
from gitpatch.ops.undo.steps import take_back
from gitpatch.repo.index import Index, TreeEntry
from gitpatch.repo.lock import Lock
from gitpatch.repo.transaction import Transaction, WriteSet


def commit_step(
    log: Log, step: Step, message: str, lock: Lock, index_lock: ExitStack
) -> tuple[str, list[Notice]]:
    """Commit an apply that has been written and staged. Return the new commit.

    As under `git commit PATH`, the index stays locked until HEAD has moved. So no other commit
    takes our staged files along, and no checkout comes between.
    """
    repository = log.repository
    parent = repository.read_ref("HEAD")
    # It may still wait in the inbox.
    log.take_inbox()
    changes = log.changes("step = (SELECT number FROM steps WHERE uid = ?)", step.uid)
    entries = {
        c.path: TreeEntry(*c.staged[1]) if c.staged[1] else None for c in changes if c.staged
    }
    try:
        if repository.is_in_progress("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD"):
            hint = "apply without -m, then conclude it with `git commit`"
            raise failure("usage", "a merge, cherry-pick or revert is in progress", hint)
        new = NewCommit(log, lock, parent)
        commit = new.make(entries, message)
    except BaseException as error:
        # An interrupt can arrive once HEAD has moved. Any other failure means that it has not.
        if isinstance(error, GitPatchError) or repository.read_ref("HEAD") == parent:
            notices = take_back(log, changes)
            if isinstance(error, GitPatchError):
                error.warnings += tuple(notices)
        raise
    notices = []
    try:
        if changed := changed_by_hooks(log, parent, commit, entries):
            Transaction(log.workspace, Index(repository)).write(WriteSet(index_changes=changed))
    except (GitPatchError, OSError) as error:
        notices.append(post_commit.unrecorded(error))
    return commit, new.conclude(commit, index_lock.close) + notices
