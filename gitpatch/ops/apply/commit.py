"""`-m`: commit just the paths of one apply, or take the apply back."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from gitpatch.anchors import to_bytes
from gitpatch.errors import GitPatchError, Notice, failure
from gitpatch.log.model import Step
from gitpatch.log.store import Log
from gitpatch.notes.trailers import with_trailers
from gitpatch.ops.hooks import post_commit, pre_commit
from gitpatch.ops.hooks.commit_msg import staged_record_ids
from gitpatch.ops.undo.steps import take_back
from gitpatch.repo import disk, history
from gitpatch.repo.committer import Committer
from gitpatch.repo.git import Git
from gitpatch.repo.git_backend import GitRepository
from gitpatch.repo.index import Index, TreeEntry, set_entries
from gitpatch.repo.lock import Lock
from gitpatch.repo.sources import TreeSource
from gitpatch.repo.transaction import Transaction, WriteSet
from gitpatch.repo.workspace import Workspace


def commit_step(
    log: Log, step: Step, message: str, lock: Lock, index_lock: ExitStack
) -> tuple[str, list[Notice]]:
    """Commit an apply that has been written and staged. Return the new commit.

    As under `git commit PATH`, the index stays locked until HEAD has moved. So no other commit
    takes our staged files along, and no checkout comes between.
    """
    workspace, repository = log.workspace, log.repository
    parent = repository.read_ref("HEAD")
    # It may still wait in the inbox.
    log.take_inbox()
    changes = log.changes("step = (SELECT number FROM steps WHERE uid = ?)", step.uid)
    entries = {
        c.path: TreeEntry(*c.staged[1]) if c.staged[1] else None for c in changes if c.staged
    }
    try:
        committer = Committer(repository, lock.lend())
        commit = _commit(log, committer, parent, entries, message)
    except BaseException as error:
        # An interrupt can arrive once HEAD has moved. Any other failure means that it has not.
        if isinstance(error, GitPatchError) or repository.read_ref("HEAD") == parent:
            notices = take_back(log, changes)
            if isinstance(error, GitPatchError):
                error.warnings += tuple(notices)
        raise
    notices = []
    try:
        _stage_what_hooks_changed(workspace, parent, commit, entries)
        post_commit.record_commit(log, commit)
    except (GitPatchError, OSError) as error:
        notices.append(post_commit.unrecorded(error))
    index_lock.close()
    committer.run_post_commit_hook()
    output = committer.hook_output.strip()
    return commit, [Notice("hook", output), *notices] if output else notices


def _commit(
    log: Log,
    committer: Committer,
    parent: str | None,
    entries: dict[str, TreeEntry | None],
    message: str,
) -> str:
    workspace, repository = log.workspace, log.repository
    if repository.is_in_progress("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD"):
        hint = "apply without -m, then conclude it with `git commit`"
        raise failure("usage", "a merge, cherry-pick or revert is in progress", hint)
    with _index_of(workspace, parent, entries) as (git, staged):
        pre_commit.check_staged(log, staged)
        text = to_bytes(message)
        if workspace.config.flag("applyTagged.trailers"):
            text = with_trailers(git, text, staged_record_ids(log, staged))
        return committer.commit(git, parent, text)


@contextmanager
def _index_of(
    workspace: Workspace, parent: str | None, entries: dict[str, TreeEntry | None]
) -> Iterator[tuple[Git, GitRepository]]:
    """Build an index that holds HEAD and these entries, so that nothing else is committed."""
    repository = workspace.require_repository()
    file = os.path.join(workspace.state, "commit-index")
    git = repository.git.with_env(GIT_INDEX_FILE=file)
    staged = GitRepository(repository.layout, git, repository.config)
    leftovers = (file, file + ".lock")
    try:
        for path in leftovers:
            disk.remove(path)
        # Starting from the real index keeps its stat data and sparse flags.
        disk.duplicate(repository.layout.index_file, file)
        git.run("read-tree", "--reset", "-i", parent or history.empty_tree(repository))
        set_entries(git, entries, repository.layout.algorithm)
        yield git, staged
    finally:
        staged.close()
        for path in leftovers:
            disk.remove(path)


def _stage_what_hooks_changed(
    workspace: Workspace, parent: str | None, commit: str, entries: dict[str, TreeEntry | None]
) -> None:
    """Stage in the real index what a hook, such as a formatter, staged in the commit's."""
    repository = workspace.require_repository()
    tree = TreeSource.of_commit(repository, commit)
    deltas = history.tree_deltas(repository, parent, commit)
    paths = {*entries, *history.changed_paths(deltas)}
    committed = {path: tree.entry(path) for path in paths}
    if changed := dict(committed.items() - entries.items()):
        Transaction(workspace, Index(repository)).write(WriteSet(index_changes=changed))
