"""Bring the log's pending edits and losses up to date with a commit that was just made."""

from functools import cache
from itertools import takewhile

from gitpatch.log.losses import read_losses
from gitpatch.log.model import GIT, Change, entry_of
from gitpatch.log.store import CLAIMED
from gitpatch.records.pending import PendingChange, committed_edits, mark_committed
from gitpatch.repo import history
from gitpatch.repo.history import Commit


def settle(change: PendingChange, commit: Commit) -> None:
    """Mark what a commit holds as committed, and move the other edits on to it."""
    log = change.log
    held = {edit.id for edit in change.held}
    touched = history.changed_paths(change.deltas)

    tree = log.tree(commit.id)

    def was_put_aside(edit: Change) -> bool:
        later = takewhile(lambda it: it.id > edit.id, log.history(edit.path))
        return any(it.step.writer == GIT for it in later)

    @cache
    def has_only_switched(start: str | None) -> bool:
        moves = history.moves_between(log.repository, start, change.head)
        return bool(moves) and all(move.reason.startswith("checkout:") for move in moves)

    def was_carried(edit: Change) -> bool:
        """Whether a switch of branches has brought the edit here, which updates all other files."""
        return has_only_switched(edit.head) and not was_put_aside(edit)

    def is_all_committed(path: str) -> bool:
        return entry_of(log.last_version(path)) == tree.entry(path)

    def updated(edit: Change) -> Change:
        # The worktree has what was committed from it. An edit in a stash has not.
        is_here = edit.id in held or edit.path not in touched or not was_put_aside(edit)
        knows_commit = is_here and (edit.head == change.head or was_carried(edit))
        return edit._replace(
            head=commit.id if knows_commit else edit.head,
            partly_committed=edit.partly_committed or edit.id in held,
        )

    with log.locked(), log.database.transaction():
        edits = {edit.id: updated(edit) for edit in log.pending()}
        log.update(edits.values())
        finished = (
            edit.id
            for delta, file in change.edited.items()
            for edit in (file.present if is_all_committed(delta.new_path) else file.finished)
        )
        mark_committed(log, [edits[number] for number in finished if number in edits])
        # A call that is confirmed later must not bring back what is committed by then.
        claimed = (edit for edit in log.changes(CLAIMED) if edit.path in touched)
        mark_committed(log, [edit for edit in claimed if is_all_committed(edit.path)])
        # The note now records them.
        for loss in read_losses(log):
            is_open = loss.stops_commit_of(loss.session) and not loss.is_restored
            if loss.path in touched and (loss.stops_anyone or not is_open):
                loss.forget(log)
    if rest := committed_edits(log, commit.id):
        with log.locked():
            mark_committed(log, rest)
