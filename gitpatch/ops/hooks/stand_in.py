"""Do the work of the commit hooks around a command for which its client turns them off."""

from collections.abc import Iterable

from gitpatch.errors import Problem
from gitpatch.journal.losses import read_losses
from gitpatch.journal.store import Journal
from gitpatch.notes import store
from gitpatch.notes.store import NoteEdit, Notes
from gitpatch.ops.hooks.post_commit import record_move
from gitpatch.ops.hooks.post_rewrite import after_rewrite
from gitpatch.ops.hooks.pre_commit import loss_problem, overwrite_problems, staged_change
from gitpatch.records.worktree_change import worktree_change
from gitpatch.repo.history import HeadMove
from gitpatch.repo.workspace import Workspace


def problems_of_next_commit(workspace: Workspace, may_stage: bool) -> list[Problem]:
    """Judge a commit before its command has staged anything. The caller holds the lock."""
    # As in `pre-commit`, `verify` has the last word on a merge.
    if workspace.require_repository().is_in_progress("MERGE_HEAD"):
        return []
    problems = [
        loss_problem(workspace, loss, blocks)
        for loss in read_losses(workspace)
        if not loss.is_accepted and (blocks := loss.missing_from_worktree(workspace))
    ]
    change = worktree_change(Journal(workspace)) if may_stage else staged_change(workspace)
    return problems + overwrite_problems(workspace, change)


def record_commits(workspace: Workspace, moves: Iterable[HeadMove], stopped_at: str | None) -> None:
    """Write the notes of the commits that the command made. The caller holds the lock.

    `stopped_at` is the commit whose conflict a rebase was waiting on when the command began.
    """
    repository = workspace.require_repository()
    for old, new, reason in moves:
        is_continued = "(continue):" in reason
        if is_continued and stopped_at and (copied := Notes.current(repository).read(stopped_at)):
            # Git has copied this note already. The hook would have run before that.
            store.edit(repository, {new: NoteEdit(b"", copied)}, f"Record {new} anew")
        if is_continued or reason.startswith("commit"):
            record_move(workspace, old, new, reason)
        if is_continued and stopped_at:
            after_rewrite(workspace, "rebase", f"{stopped_at} {new}")
            stopped_at = None
