"""`status`: list the edits that wait for a commit."""

from dataclasses import replace
from typing import NamedTuple

from gitpatch.errors import Notice
from gitpatch.journal.losses import read_losses
from gitpatch.journal.store import Journal
from gitpatch.records.arrivals import Finding
from gitpatch.records.gate import changed_citations, find_overwritten
from gitpatch.records.pending import PendingEdit, committed_edits, pending_edits
from gitpatch.records.worktree_change import worktree_change
from gitpatch.repo.exclusive import recover
from gitpatch.repo.workspace import Workspace, state_in


class PendingStatus(NamedTuple):
    """A pending edit, and what committing it would overwrite."""

    pending: PendingEdit
    findings: list[Finding]
    """If there are any, the edit is stale."""


class PendingList(NamedTuple):
    edits: list[PendingStatus]
    warnings: list[Notice]


def status(workspace: Workspace) -> PendingList:
    """List the pending edits, with what committing each would overwrite."""
    notices = recover(workspace)
    if workspace.repository is None:
        return PendingList(
            [], [*notices, Notice("no-repository", "only a repository has a journal")]
        )
    for loss in read_losses(workspace):
        if not loss.is_accepted and loss.missing_from_worktree(workspace):
            message = f"{loss.path}: an agent overwrote a change that it had not seen"
            notices.append(Notice("stale-anchor", message))
    # Where git's folder is read-only, some edits wait there and some in the spool.
    states = dict.fromkeys((state_in(workspace.repository), workspace.state))
    found = [_pending(replace(workspace, state=state)) for state in states]
    edits = [edit for each in found for edit in each.edits]
    return PendingList(edits, notices + [notice for each in found for notice in each.warnings])


def _pending(workspace: Workspace) -> PendingList:
    journal = Journal(workspace)
    if not (edits := pending_edits(journal)):
        return PendingList([], journal.notices)
    change = worktree_change(journal)
    committed = {pending.key for pending in committed_edits(journal, change.head)}
    held = {pending.key for pending in change.held}
    findings: dict[str, list[Finding]] = {}
    for finding in find_overwritten(change):
        findings.setdefault(finding.diff.path, []).append(finding)
    waiting = []
    for pending in edits:
        if pending.key in held and pending.key not in committed:
            waiting.append(PendingStatus(pending, findings.get(pending.path, [])))
        elif pending.key not in committed and not pending.edit.partly_committed:
            waiting.append(
                PendingStatus(pending, changed_citations(change, pending, removed_too=True))
            )
    notices = []
    for path in findings.keys() - {each.pending.path for each in waiting}:
        message = f"{path}: committing the worktree would overwrite a change that HEAD has"
        notices.append(Notice("stale-anchor", message))
    return PendingList(waiting, [*notices, *journal.notices])
