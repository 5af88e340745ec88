"""`-m`: commit just the paths of one apply, or take the apply back."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from gitpatch.anchors import to_bytes
from gitpatch.errors import GitPatchError, Notice, failure
from gitpatch.ops import gate, recording
from gitpatch.ops.undo import revert_entry
from gitpatch.records.journal import Entry
from gitpatch.records.trailers import with_trailers
from gitpatch.repo import disk, history
from gitpatch.repo.git import Git, nul_joined
from gitpatch.repo.index import Entry as IndexEntry
from gitpatch.repo.index import set_entries
from gitpatch.repo.interface import Repository
from gitpatch.repo.lock import Lock
from gitpatch.repo.plumbing import PlumbingRepository
from gitpatch.repo.sources import TreeSource
from gitpatch.repo.workspace import Workspace


def commit_entry(
    workspace: Workspace, entry: Entry, message: str, lock: Lock
) -> tuple[str, list[Notice]]:
    """The apply has been written and staged. Return the new commit."""
    repository = workspace.require_repository()
    parent = repository.read_ref("HEAD")
    entries = {
        r.path: r.entries[1] and IndexEntry(*r.entries[1]) for r in entry.reverts if r.entries
    }
    try:
        output = _commit(workspace, parent, entries, message, lock)
    except BaseException as error:
        # An interrupt can arrive once git has committed. Any other failure means that it has not.
        if isinstance(error, GitPatchError) or repository.read_ref("HEAD") == parent:
            notices = revert_entry(workspace, entry, force=True)
            if isinstance(error, GitPatchError):
                error.warnings += tuple(notices)
        raise
    commit = repository.read_ref("HEAD") or ""
    notices = [Notice("hook", output)] if output else []
    try:
        _stage_what_hooks_changed(repository, parent, commit, entries)
        recording.record_head(workspace)
    except (GitPatchError, OSError) as error:
        notices.append(recording.unrecorded(error))
    return commit, notices


def _commit(
    workspace: Workspace,
    parent: str | None,
    entries: dict[str, IndexEntry | None],
    message: str,
    lock: Lock,
) -> str:
    """Return what the hooks printed."""
    repository = workspace.require_repository()
    if repository.is_in_progress("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD"):
        hint = "apply without -m, then conclude it with `git commit`"
        raise failure("usage", "a merge, cherry-pick or revert is in progress", hint)
    with _index_of(workspace, parent, entries) as (git, staged):
        gate.check_commit(staged)
        text = to_bytes(message)
        if workspace.config.flag("applyTagged.trailers"):
            text = with_trailers(git, text, recording.staged_records(staged))
        outcome = git.having(**lock.lend()).porcelain("commit", "-q", "-F", "-", stdin=text)
    output = (os.fsdecode(outcome.output) + outcome.complaint).strip()
    if outcome.status:
        code = "denied" if outcome.status == 1 else "io"
        hint = "mend what git or its hook reports, then apply the patch again"
        raise failure(code, f"git commit failed: {output or 'a hook rejected it'}", hint)
    return output


@contextmanager
def _index_of(
    workspace: Workspace, parent: str | None, entries: dict[str, IndexEntry | None]
) -> Iterator[tuple[Git, Workspace]]:
    """An index that holds HEAD and these entries, so that nothing else staged is committed."""
    repository = workspace.require_repository()
    file = os.path.join(workspace.state, "commit-index")
    git = repository.git.having(GIT_INDEX_FILE=file)
    staged = PlumbingRepository(repository.layout, git, repository.config)
    leftovers = (file, file + ".lock")
    try:
        for path in leftovers:
            disk.remove(path)
        # Starting from the real index keeps its stat data and sparse flags.
        disk.duplicate(repository.layout.index_file, file)
        git.run("read-tree", "--reset", "-i", parent or history.empty_tree(repository))
        set_entries(git, entries, repository.layout.algorithm)
        yield git, workspace._replace(repository=staged)
    finally:
        staged.close()
        for path in leftovers:
            disk.remove(path)


def _stage_what_hooks_changed(
    repository: Repository, parent: str | None, commit: str, entries: dict[str, IndexEntry | None]
) -> None:
    """A formatter restages into the commit's index, and the real one would now undo its work."""
    tree = TreeSource.of_commit(repository, commit)
    deltas = history.tree_deltas(repository, parent, commit)
    paths = {*entries, *(path for delta in deltas for path in delta[:2])}
    if changed := [p for p in paths if p not in entries or tree.entry(p) != entries[p]]:
        reset = ("reset", "-q", "--pathspec-from-file=-", "--pathspec-file-nul", commit)
        repository.git.run("--literal-pathspecs", *reset, stdin=nul_joined(changed))
