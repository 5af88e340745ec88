"""`post-rewrite`: give each commit of an amend or rebase its account."""

import os
from contextlib import suppress

from gitpatch.notes import store
from gitpatch.notes.format import read_note
from gitpatch.notes.store import NoteEdit, Notes
from gitpatch.records.acceptances import apply_acceptances, drop_used_acceptances
from gitpatch.records.new_note import carry_over
from gitpatch.records.recommits import holds_records_of, undone_commits
from gitpatch.repo import disk, history
from gitpatch.repo.interface import Repository
from gitpatch.repo.workspace import Workspace


def after_rewrite(workspace: Workspace, command: str, rewritten: str) -> None:
    """Write the new commits' notes. `rewritten` has an old and a new commit id on each line."""
    repository = workspace.require_repository()
    if command == "amend" and _is_squash_step(repository):
        return
    originals: dict[str, list[str]] = {}
    for line in (rewritten or _rewritten_list(repository, command)).splitlines():
        if len(ids := line.split()) > 1 and ids[0] != ids[1]:
            originals.setdefault(ids[1], []).append(ids[0])
    copied = repository.read_ref(store.REF)
    store.merge_fetched(repository)
    current = Notes.current(repository)
    # Under notes.rewriteMode=overwrite, git has just replaced what post-commit wrote.
    earlier = Notes(repository, copied and history.read_commit(repository, copied).first_parent)
    onto = _rebase_state(repository, "onto").strip() if command == "rebase" else None
    edits = {}
    for new, olds in originals.items():
        inherited = b"\n".join(filter(None, map(current.read, olds)))
        if not read_note(inherited).records:
            continue
        if new == onto:
            # Git counts a skipped commit as rewritten into the one beneath it.
            edits[new] = NoteEdit(earlier.read(new) or b"", inherited)
            continue
        commit = history.read_commit(repository, new)
        own_note = b"\n".join(filter(None, (current.read(new), earlier.read(new))))
        note = carry_over(repository, current, commit, olds, own_note)
        if command == "amend" and any(None in file.authors for file in note.files):
            if undone := undone_commits(current, repository, commit):
                squash = carry_over(repository, current, commit, [*olds, *undone], own_note)
                note = squash if holds_records_of(squash, current, undone) else note
        apply_acceptances(workspace, note.files, commit.first_parent)
        edits[new] = note.edit()
    if edits:
        store.edit(repository, edits, "Carry notes through a rewrite")
    if command == "rebase":
        drop_used_acceptances(workspace, repository.read_ref("HEAD"))


def _is_squash_step(repository: Repository) -> bool:
    """Whether a rebase has just squashed a commit. It names all originals only at its end."""
    reasons = (move.reason.partition(":")[0] for move in history.head_moves(repository, 1))
    return any(reason.endswith(("(squash)", "(fixup)")) for reason in reasons)


def _rewritten_list(repository: Repository, command: str) -> str:
    """Find the hook's input for ourselves. The pre-commit framework does not pass it on."""
    if command != "amend":
        return _rebase_state(repository, "rewritten-list") or _rebase_state(repository, "rewritten")
    return " ".join(move.new for move in reversed(history.head_moves(repository, 2)))


def _rebase_state(repository: Repository, name: str) -> str:
    for folder in "rebase-merge", "rebase-apply":
        with suppress(FileNotFoundError):
            return disk.read_bytes(os.path.join(repository.layout.git_dir, folder, name)).decode()
    return ""
