"""`forget`: drop pending edits from the journal."""

from collections.abc import Sequence

from gitpatch.journal.losses import read_losses
from gitpatch.journal.store import Journal
from gitpatch.ops.status import PendingList, PendingStatus
from gitpatch.records.pending import drop_edits, pending_edits
from gitpatch.repo.exclusive import exclusive
from gitpatch.repo.workspace import Workspace


def forget(workspace: Workspace, names: Sequence[str]) -> PendingList:
    """Drop the edits of these files or folders, or all. No file changes."""
    workspace.require_repository()
    is_named = workspace.location.matcher(names)
    with exclusive(workspace) as held:
        journal = Journal(workspace)
        dropped = [
            p for p in pending_edits(journal) if is_named(p.path) or is_named(p.old_path or p.path)
        ]
        drop_edits(journal, dropped)
        for loss in read_losses(workspace):
            if is_named(loss.path):
                loss.forget(workspace)
        return PendingList(
            [PendingStatus(pending, []) for pending in dropped], [*held.notices, *journal.notices]
        )
