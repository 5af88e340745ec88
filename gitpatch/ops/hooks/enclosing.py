"""Bring the journal up to date in time for a commit."""

from collections.abc import Callable

from gitpatch.repo.exclusive import exclusive
from gitpatch.repo.history import Delta, changed_paths
from gitpatch.repo.spool import has_spool
from gitpatch.repo.workspace import Workspace
from gitpatch.watch.open_calls import open_calls, settle_calls
from gitpatch.watch.running import enclosing_commands


def record_before_commit(workspace: Workspace, deltas: Callable[[], list[Delta]]) -> None:
    """Journal edits whose end was not reported, and the work of a command that itself commits."""
    if has_spool(workspace) or open_calls(workspace):
        with exclusive(workspace):
            settle_calls(workspace)
    if enclosing_commands(workspace):
        from gitpatch.watch.commands import record_enclosing_commands

        # Only the commit's files: the pre-commit framework hides the changes of the others.
        paths = changed_paths(deltas())
        with exclusive(workspace):
            record_enclosing_commands(workspace, paths)
