"""Carry records to a commit that git made from others without running `post-rewrite`.

`verify` finds such records by content, but only for a commit that has no note and holds them whole.
"""

from itertools import dropwhile, pairwise

from gitpatch.notes.store import Notes
from gitpatch.records.account import FileAccount
from gitpatch.records.new_note import NewNote, carry_over
from gitpatch.records.pending import PendingChange
from gitpatch.repo import history
from gitpatch.repo.history import Commit
from gitpatch.repo.interface import Repository

_RECENT_MOVES = 50


def note_after_reset(
    notes: Notes, commit: Commit, change: PendingChange, files: list[FileAccount]
) -> NewNote | None:
    """Return the note of a commit that adds edits to the commits which `git reset` has undone.

    `files` is its account by the edits alone.
    """
    repository = change.repository
    uncovered = {file.diff.path for file in files if None in file.authors}
    tip = _tip_before_reset(repository, commit) if uncovered and notes.tip else None
    if tip is None:
        return None
    undone = history.changed_paths(history.tree_deltas(repository, commit.first_parent, tip))
    originals = history.list_commits(repository, [f"{commit.first_parent}..{tip}"])
    if uncovered.isdisjoint(undone) or not any(map(notes.read, originals)):
        return None
    since = PendingChange(change.journal, tip, history.tree_deltas(repository, tip, commit.id))
    since.name_edits_as_in(change)
    note = carry_over(repository, notes, commit, originals, b"", since.accounts())
    # The reflog does not tell a hard reset from a soft one. After that, nothing of them is left.
    if _record_ids(note.files) <= _record_ids(files):
        return None
    marked = {file.diff.path: file for file in files}
    for file in note.files:
        if own := marked.get(file.diff.path):
            file.accepted |= own.accepted
            file.stale = (file.stale | own.stale) - file.accepted
    return note


def note_of_overwriting_pick(repository: Repository, commit: Commit) -> NewNote | None:
    """Return the note of a cherry-pick that overwrites a change, as with `-X theirs`."""
    notes = Notes.current(repository)
    picked = repository.read_ref("CHERRY_PICK_HEAD")
    if not picked or not notes.read(picked) or notes.read(commit.id):
        return None
    note = carry_over(repository, notes, commit, [picked], b"")
    return note if any(file.stale for file in note.files) else None


def _record_ids(files: list[FileAccount]) -> set[str]:
    return {name for file in files for name in file.origins}


def _tip_before_reset(repository: Repository, commit: Commit) -> str | None:
    """Return the descendant of its parent that resets left, right before the commit was made."""
    moves = history.head_moves(repository, _RECENT_MOVES)
    earlier = list(dropwhile(lambda move: move[0] != commit.id, moves))[1:]
    tip = None
    for (target, reason), (origin, _) in pairwise(earlier):
        if not reason.startswith("reset:") or not history.is_ancestor(repository, target, origin):
            break
        tip = origin
    return tip if earlier and earlier[0][0] == commit.first_parent != tip else None
