"""Commit some entries on top of HEAD, through git's hooks and ours, and no others."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from gitpatch.anchors import to_bytes
from gitpatch.errors import GitPatchError, Notice
from gitpatch.log.store import Log
from gitpatch.notes.trailers import with_trailers
from gitpatch.ops.hooks import post_commit, pre_commit
from gitpatch.ops.hooks.commit_msg import staged_record_ids
from gitpatch.repo import disk, history
from gitpatch.repo.committer import Committer
from gitpatch.repo.git import Git
from gitpatch.repo.git_backend import GitRepository
from gitpatch.repo.index import TreeEntry, set_entries
from gitpatch.repo.lock import Lock
from gitpatch.repo.workspace import Workspace

Entries = dict[str, TreeEntry | None]


class NewCommit:
    """One commit in the making. The caller holds both locks until `conclude`."""

    def __init__(self, log: Log, lock: Lock, parent: str | None) -> None:
        self._log = log
        self._committer = Committer(log.repository, lock.lend())
        self._parent = parent

    def make(
        self,
        entries: Entries,
        message: str,
        before_moving: Callable[[str], None] | None = None,
        may_hold_others: bool = False,
    ) -> str:
        """Return the commit. `before_moving` gets it while HEAD is still at the parent."""
        log = self._log
        with _index_of(log.workspace, self._parent, entries) as (git, staged):
            pre_commit.check_staged(log, staged, may_hold_others)
            text = to_bytes(message)
            if log.workspace.config.flag("applyTagged.trailers"):
                text = with_trailers(git, text, staged_record_ids(log, staged))
            return self._committer.commit(git, self._parent, text, before_moving)

    def conclude(self, commit: str, release_index: Callable[[], None]) -> list[Notice]:
        """Write the note, and run `post-commit`. Return what the hooks have printed."""
        notices = []
        try:
            post_commit.record_commit(self._log, commit)
        except (GitPatchError, OSError) as error:
            notices.append(post_commit.unrecorded(error))
        release_index()
        self._committer.run_post_commit_hook()
        output = self._committer.hook_output.strip()
        return [Notice("hook", output), *notices] if output else notices


def changed_by_hooks(log: Log, parent: str | None, commit: str, entries: Entries) -> Entries:
    """Return what a hook, such as a formatter, has staged in the commit's index."""
    tree = log.tree(commit)
    paths = {*entries, *history.changed_paths(history.tree_deltas(log.repository, parent, commit))}
    return dict({path: tree.entry(path) for path in paths}.items() - entries.items())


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
        if os.path.exists(repository.layout.index_file):
            disk.duplicate(repository.layout.index_file, file)
        git.run("read-tree", "--reset", "-i", parent or history.empty_tree(repository))
        set_entries(git, entries, repository.layout.algorithm)
        yield git, staged
    finally:
        staged.close()
        for path in leftovers:
            disk.remove(path)
