"""`post-commit` and the message hooks: turn what a commit contains into its note."""

import os
import re

from gitpatch.anchors import split_lines
from gitpatch.errors import Notice
from gitpatch.records import notes
from gitpatch.records.journal import Journal, Pending
from gitpatch.records.record import Record, digests, write_note
from gitpatch.records.settlement import Settlement, settle
from gitpatch.records.staleness import Drift
from gitpatch.records.trailers import named_in, with_trailers
from gitpatch.repo import disk, history
from gitpatch.repo.index import Index
from gitpatch.repo.sources import IndexSource, TreeSource
from gitpatch.repo.transaction import exclusive
from gitpatch.repo.workspace import Workspace
from gitpatch.repo.worktree import Worktree

_REPLAYED = re.compile(r"^(?:cherry-pick|revert)$|\((?:pick|reword|edit|squash|fixup|merge)\)$")
_SCISSORS = b" ------------------------ >8 ------------------------"


def after_commit(workspace: Workspace) -> list[Notice]:
    with exclusive(workspace) as held:
        return [*held.notices, *record_head(workspace)]


def record_head(workspace: Workspace) -> list[Notice]:
    """The caller holds the lock. Running it again for the same commit adds nothing."""
    repository = workspace.require_repository()
    journal = Journal(workspace)
    journal.drop_expired()
    entries = journal.entries()
    head = repository.read_ref("HEAD") if entries else None
    if head is None:
        return journal.notices
    commit = history.read_commit(repository, head)
    reason, previous = history.last_head_move(repository, head)
    amended = previous if reason.endswith("(amend)") else None
    before = amended or commit.first_parent
    deltas = history.tree_deltas(repository, before, head)
    tree = TreeSource(repository, commit.tree)
    # What a merge brings in can resemble a pending patch.
    is_merge = len(commit.parents) > 1 and not amended
    settlement = settle(journal, entries, before, tree, deltas, only_certain=is_merge)
    records = settlement.records
    if _REPLAYED.search(reason) and reason != "commit (merge)":
        if {record.id for record in records}.isdisjoint(named_in(commit.message)):
            return journal.notices
    if is_merge:
        records = [record._replace(stale=frozenset()) for record in records]
    if records and amended:
        from gitpatch.ops.rewrite import marked_for_amend

        records = marked_for_amend(repository, records, amended, commit)
    if records:
        notes.add(repository, {head: write_note(records)}, f"Record {head}")
    _keep_left_out(workspace, settlement)
    drift = Drift(repository, journal, head)
    changed = {delta.new_path for delta in deltas}
    for entry in entries:
        # A patch may cite lines that only this commit holds, and those can go stale from now on.
        waiting = [
            pending._replace(head=head)
            if pending.record.path in changed and not drift.conflicts(entry, pending)
            else pending
            for pending in settlement.waiting[entry.id]
        ]
        journal.keep_only(entry, waiting)
    return journal.notices


def unrecorded(error: BaseException) -> Notice:
    return Notice(
        "unrecorded",
        f"the commit stands, but its note was not written: {error}. Once that is mended, "
        "run `git apply-tagged hook post-commit` before the next commit",
    )


def staged_records(workspace: Workspace) -> list[Record]:
    """The records that committing the index would write."""
    repository = workspace.require_repository()
    journal = Journal(workspace)
    head = repository.read_ref("HEAD")
    staged = IndexSource(repository, Index(repository))
    deltas = history.staged_deltas(repository, head)
    return settle(journal, journal.entries(), head, staged, deltas).records


def add_trailers(workspace: Workspace, message_file: str) -> None:
    repository = workspace.require_repository()
    message = disk.read_bytes(message_file)
    # A trailer would keep an empty message from aborting the commit.
    if _is_empty(workspace, message) or repository.is_in_progress("MERGE_HEAD", "CHERRY_PICK_HEAD"):
        return
    extended = with_trailers(repository.git, message, staged_records(workspace))
    if extended != message:
        disk.replace(os.path.abspath(message_file), disk.plain(extended))


def _is_empty(workspace: Workspace, message: bytes) -> bool:
    text = message.partition(_SCISSORS)[0]
    if os.environ.get("GIT_EDITOR") != ":":
        text = workspace.require_repository().git.run("stripspace", "-s", stdin=text)
    lines = (line for line in text.split(b"\n") if not line.startswith(b"Signed-off-by: "))
    return not any(line.strip() for line in lines)


def _keep_left_out(workspace: Workspace, settlement: Settlement) -> None:
    """Lines that a commit left out of a change wait too, if the worktree still has them."""
    for entry_id, pending in settlement.left_out:
        if _is_in_worktree(workspace, pending):
            settlement.waiting[entry_id].append(pending)


def _is_in_worktree(workspace: Workspace, pending: Pending) -> bool:
    file = Worktree(workspace).read(pending.record.path)
    lines = set(digests(split_lines(file.data))) if file else set()
    return all(lines.issuperset(change.new) for change in pending.record.changes)
