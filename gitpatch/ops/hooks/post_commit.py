"""`post-commit`: write the commit's note, and take what it holds out of the journal."""

import re

from gitpatch.errors import Notice
from gitpatch.journal.accepted import read_accepted
from gitpatch.journal.entry import FileEdit
from gitpatch.journal.losses import read_losses
from gitpatch.journal.store import Journal
from gitpatch.notes import store
from gitpatch.notes.record import WHOLE_FILE
from gitpatch.notes.store import Notes
from gitpatch.ops.hooks.dispatcher import refresh_dispatcher
from gitpatch.ops.hooks.enclosing import record_before_commit
from gitpatch.records.acceptances import apply_acceptances, drop_used_acceptances
from gitpatch.records.account import FileAccount
from gitpatch.records.gate import find_overwritten
from gitpatch.records.losses import losses_of_commit
from gitpatch.records.merges import mark_merge
from gitpatch.records.new_note import NewNote, carry_over
from gitpatch.records.pending import PendingChange, PendingEdit, committed_edits, drop_edits
from gitpatch.records.recommits import note_after_reset, note_of_pick
from gitpatch.repo import history
from gitpatch.repo.exclusive import exclusive
from gitpatch.repo.history import Commit
from gitpatch.repo.sources import TreeSource
from gitpatch.repo.workspace import Workspace

# Git replays such a commit from another one, so it holds no pending edit, however alike.
_REPLAYED = re.compile(
    r"(?:cherry-pick|revert|(?:rebase|pull).*\((?:pick|reword|edit|squash|fixup|merge)\)):"
)
_AMENDED = re.compile(r"(?:commit \(amend\)|(?:rebase|pull).*\(continue\)):")


def after_commit(workspace: Workspace) -> list[Notice]:
    """Record HEAD, under the worktree's lock."""
    repository = workspace.require_repository()
    if (head := repository.read_ref("HEAD")) is None:
        return []
    record_before_commit(
        workspace,
        lambda: history.diff_commit(repository, history.read_commit(repository, head)).deltas,
    )
    with exclusive(workspace) as held:
        return [*held.notices, *record_commit(workspace, head)]


def record_commit(workspace: Workspace, commit_id: str) -> list[Notice]:
    """Record the commit just made. The caller holds the lock. A second run changes no verdict."""
    refresh_dispatcher(workspace)
    moves = history.head_moves(workspace.require_repository(), 2)
    reason = moves[0].reason if moves and moves[0].new == commit_id else ""
    return record_move(workspace, moves[0].old if moves else None, commit_id, reason)


def record_move(
    workspace: Workspace, previous: str | None, commit_id: str, reason: str
) -> list[Notice]:
    """Record a commit to which HEAD moved from `previous`, for the reason that the reflog gives."""
    repository = workspace.require_repository()
    journal = Journal(workspace)
    commit = history.read_commit(repository, commit_id)
    if _REPLAYED.match(reason):
        _record_pick(workspace, commit, reason)
        return journal.notices
    amended = previous if _AMENDED.match(reason) else None
    if amended and amended != commit.first_parent:
        change = PendingChange(
            journal, amended, history.tree_deltas(repository, amended, commit_id)
        )
    else:
        amended = None
        change = PendingChange(
            journal, commit.first_parent, history.diff_commit(repository, commit).deltas
        )
    if note := _note_for(workspace, commit, change, amended):
        store.edit(repository, {commit_id: note.edit()}, f"Record {commit_id}")
    _record_pick(workspace, commit, reason)
    _update_journal(change, commit)
    _drop_losses(workspace, change)
    if not repository.is_rebasing():
        drop_used_acceptances(workspace, commit_id)
    return journal.notices


def unrecorded(error: BaseException) -> Notice:
    """Return the warning for a commit whose note could not be written."""
    return Notice(
        "unrecorded",
        f"the commit stands, but its note was not written: {error}. Once that is mended, "
        "run `git apply-tagged hook post-commit` before the next commit",
    )


def _record_pick(workspace: Workspace, commit: Commit, reason: str) -> None:
    if note := note_of_pick(workspace, commit, reason):
        apply_acceptances(workspace, note.files, commit.first_parent)
        store.edit(workspace.require_repository(), {commit.id: note.edit()}, f"Record {commit.id}")


def _note_for(
    workspace: Workspace, commit: Commit, change: PendingChange, amended: str | None
) -> NewNote | None:
    repository = change.repository
    notes = Notes.current(repository)
    amends_record = bool(amended and change.deltas and notes.read(amended))
    if not (change.present or amends_record or (commit.is_merge and read_accepted(workspace))):
        return None
    files = change.accounts()
    _mark_overwrites(files, change, commit, is_merge=commit.is_merge and not amended)
    apply_acceptances(workspace, files, change.head)
    _mark_losses(workspace, files, change, commit)
    if not amends_record and not any(file.origins or file.stale or file.accepted for file in files):
        return None
    own_note = notes.read(commit.id) or b""
    note = None if own_note or commit.is_merge else note_after_reset(notes, commit, change, files)
    if not (note or amended or own_note):
        return NewNote(files)
    originals = [amended] if amended else []
    note = note or carry_over(repository, notes, commit, originals, own_note, files)
    # What an amend overwrites may be the amended commit's own work, which no diff shows any more.
    marked = {file.diff.path: file for file in files if file.stale or file.accepted}
    for file in note.files:
        earlier = marked.get(file.diff.path)
        if earlier and earlier.diff.ids == file.diff.ids:
            file.accepted |= earlier.accepted
            file.stale = (file.stale | earlier.stale) - file.accepted
        elif earlier and not (file.stale or file.accepted):
            (file.stale if earlier.stale else file.accepted).add(WHOLE_FILE)
    return note


def _mark_overwrites(
    files: list[FileAccount], change: PendingChange, commit: Commit, is_merge: bool
) -> None:
    repository = change.repository
    if is_merge:
        mark_merge(repository, Notes.current(repository), commit, files)
        deltas = (
            history.tree_deltas(repository, commit.first_parent, commit.id) if change.held else []
        )
        change = PendingChange(change.journal, commit.first_parent, deltas)
    by_path = {file.diff.path: file for file in files}
    for finding in find_overwritten(change):
        if file := by_path.get(finding.diff.path):
            file.stale |= file.diff.as_marks(finding.marks)


def _mark_losses(
    workspace: Workspace, files: list[FileAccount], change: PendingChange, commit: Commit
) -> None:
    by_path = {path: file for file in files for path in (file.diff.old_path, file.diff.path)}
    old, new = (TreeSource.of_commit(change.repository, c) for c in (change.head, commit.id))
    for loss, _ in losses_of_commit(workspace, old, new, by_path):
        if file := by_path.get(loss.path):
            (file.accepted if loss.is_accepted else file.stale).add(WHOLE_FILE)


def _drop_losses(workspace: Workspace, change: PendingChange) -> None:
    """Forget the losses in the committed files. The note now records them."""
    committed = history.changed_paths(change.deltas)
    for loss in read_losses(workspace):
        if loss.path in committed:
            loss.forget(workspace)


def _update_journal(change: PendingChange, commit: Commit) -> None:
    held = {pending.key for pending in change.held}
    touched = history.changed_paths(change.deltas)

    def updated_edit(pending: PendingEdit) -> FileEdit:
        edit = pending.edit._replace(
            partly_committed=pending.edit.partly_committed or pending.key in held
        )
        # The worktree has what was committed from it. An edit in a stash has not.
        knows_commit = edit.head == change.head and (
            pending.key in held or edit.path not in touched
        )
        return edit._replace(head=commit.id) if knows_commit else edit

    drop_edits(
        change.journal, (p for file in change.edited.values() for p in file.finished), updated_edit
    )
    rest = Journal(change.journal.workspace)
    if committed := committed_edits(rest, commit.id):
        drop_edits(rest, committed)
