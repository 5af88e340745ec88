"""Carry records to a commit from originals that git names to no hook: undone or picked ones.

`verify` finds such records by content, but only for a commit that has no note and holds them whole.
"""

import os
from collections.abc import Sequence
from itertools import dropwhile

from gitpatch.notes.format import read_note
from gitpatch.notes.store import Notes
from gitpatch.records.account import FileAccount
from gitpatch.records.new_note import NewNote, carry_over
from gitpatch.records.pending import PendingChange
from gitpatch.repo import disk, history
from gitpatch.repo.history import Commit
from gitpatch.repo.interface import Repository
from gitpatch.repo.workspace import Workspace

_RECENT_MOVES = 50
_PICKED = "picked"


def undone_commits(notes: Notes, repository: Repository, commit: Commit) -> list[str]:
    """Return the commits that `git reset` undid right before this one, if any has a note."""
    moves = history.head_moves(repository, _RECENT_MOVES) if notes.tip else []
    earlier = list(dropwhile(lambda move: move.new != commit.id, moves))[1:]
    tip = None
    for old, new, reason in earlier:
        if old is None or old == new:
            continue
        if not reason.startswith("reset:") or not history.is_ancestor(repository, new, old):
            break
        tip = old
    undone = history.list_commits(repository, [f"{earlier[0].new}..{tip}"]) if tip else []
    return undone if any(map(notes.read, undone)) else []


def holds_records_of(note: NewNote, notes: Notes, commits: Sequence[str]) -> bool:
    """Whether an edit of these commits is left. The reflog does not say if a reset was hard."""
    records = (record for each in commits for record in read_note(notes.read(each) or b"").records)
    held = {name for file in note.files for name in file.origins}
    return any(record.id in held for record in records)


def note_after_reset(
    notes: Notes, commit: Commit, change: PendingChange, files: list[FileAccount]
) -> NewNote | None:
    """Return the note of a commit or amend that adds edits to what `git reset` has undone.

    `files` is the account of `change` by the edits alone.
    """
    repository = change.repository
    has_gaps = any(None in file.authors for file in files)
    undone = undone_commits(notes, repository, commit) if has_gaps else []
    if not undone:
        return None
    tip = undone[-1]
    since = PendingChange(change.log, tip, history.tree_deltas(repository, tip, commit.id))
    since.name_edits_as_in(change)
    amended = [change.head] if change.head and change.head != commit.first_parent else []
    note = carry_over(repository, notes, commit, [*amended, *undone], b"", since.accounts())
    return note if holds_records_of(note, notes, undone) else None


def remember_pick(workspace: Workspace) -> None:
    """Keep the commit that is being picked. After a conflict, git drops it before `post-commit`."""
    repository = workspace.require_repository()
    picked = None if repository.is_rebasing() else repository.read_ref("CHERRY_PICK_HEAD")
    if picked and Notes.current(repository).read(picked):
        workspace.sharing.make_folder(workspace.state)
        disk.replace(os.path.join(workspace.state, _PICKED), disk.plain(picked.encode()))


def note_of_pick(workspace: Workspace, commit: Commit, reason: str) -> NewNote | None:
    """Return the note of a cherry-pick that overwrites a change, or has edits of its own."""
    repository = workspace.require_repository()
    picked = repository.read_ref("CHERRY_PICK_HEAD") if reason.startswith("cherry-pick") else None
    if remembered := disk.read(path := os.path.join(workspace.state, _PICKED)):
        picked = remembered.data.decode() if reason.startswith("commit (cherry-pick)") else picked
        disk.remove(path)
    notes = Notes.current(repository) if picked else None
    if not picked or not notes or not notes.read(picked):
        return None
    own_note = notes.read(commit.id) or b""
    note = carry_over(repository, notes, commit, [picked], own_note)
    return note if own_note or any(file.stale for file in note.files) else None
