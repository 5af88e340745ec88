"""`pre-commit`: reject a commit that overwrites someone's change, or adds a stale patch file."""

import shlex

from gitpatch.engine.linemap import Block
from gitpatch.errors import Notice, Problem, RefusedError
from gitpatch.journal.accepted import is_accepted, read_accepted
from gitpatch.journal.losses import Loss
from gitpatch.journal.store import Journal
from gitpatch.ops.hooks.enclosing import record_before_commit
from gitpatch.records.arrivals import Finding, first_lines
from gitpatch.records.gate import find_overwritten
from gitpatch.records.losses import losses_of_commit
from gitpatch.records.patch_files import stale_patch_files
from gitpatch.records.pending import PendingChange
from gitpatch.records.recommits import remember_pick
from gitpatch.repo import history
from gitpatch.repo.index import Index
from gitpatch.repo.sources import IndexSource, TreeSource
from gitpatch.repo.workspace import Workspace


def before_commit(workspace: Workspace) -> list[Notice]:
    """Do the hook's work: bring the journal up to date, and check what is staged."""
    repository = workspace.require_repository()
    record_before_commit(
        workspace, lambda: history.staged_deltas(repository, repository.read_ref("HEAD"))
    )
    remember_pick(workspace)
    return check_staged(workspace)


def check_staged(workspace: Workspace) -> list[Notice]:
    """Raise `RefusedError` if what is staged must not be committed. It changes nothing."""
    repository = workspace.require_repository()
    change = staged_change(workspace)
    problems = overwrite_problems(workspace, change)
    old, new = (
        TreeSource.of_commit(repository, change.head),
        IndexSource(repository, Index(repository)),
    )
    changed = history.changed_paths(change.deltas)
    problems += [
        loss_problem(workspace, *found)
        for found in losses_of_commit(workspace, old, new, changed)
        if not found.loss.is_accepted
    ]
    problems += stale_patch_files(old, new, change.deltas, workspace.limits)
    # What a merge brings in can look like a pending edit, so there `verify` has the last word.
    if problems and not repository.is_in_progress("MERGE_HEAD"):
        raise RefusedError(*problems)
    return [*change.journal.notices, *(Notice(p.code, f"{p.path}: {p.message}") for p in problems)]


def overwrite_problems(workspace: Workspace, change: PendingChange) -> list[Problem]:
    """Return the changes of HEAD that `change` overwrites, unless that was accepted."""
    accepted = read_accepted(workspace)
    return [
        _problem(workspace, change, finding)
        for finding in find_overwritten(change)
        if not is_accepted(accepted, finding.diff.path, finding.diff.ids[0])
    ]


def staged_change(workspace: Workspace) -> PendingChange:
    """Return what is staged, with the pending edits that it holds."""
    repository = workspace.require_repository()
    head = repository.read_ref("HEAD")
    return PendingChange(Journal(workspace), head, history.staged_deltas(repository, head))


def loss_problem(workspace: Workspace, loss: Loss, blocks: list[Block]) -> Problem:
    path = shlex.quote(workspace.location.from_current_directory(loss.path))
    copy = loss.saved_copy(workspace)
    return Problem(
        "stale-anchor",
        f"an agent overwrote a change to line {blocks[0].new_start + 1} that it had not seen",
        "put that change back"
        + (f"; the file as it was is in {copy}" if copy else "")
        + f". To overwrite it on purpose, run `git apply-tagged accept {path}`",
        loss.path,
        line=blocks[0].new_start + 1,
        expected="\n".join(first_lines(loss.seen, (at for block in blocks for at in block.old))),
        actual="\n".join(first_lines(loss.had, (at for block in blocks for at in block.new))),
    )


def _problem(workspace: Workspace, change: PendingChange, finding: Finding) -> Problem:
    overwrite = finding.overwrite
    place = (
        f"line {overwrite.arrived.start + 1}"
        if overwrite.arrived or overwrite.replaced
        else "this file"
    )
    path = shlex.quote(workspace.location.from_current_directory(finding.diff.path))
    effect = (
        "it cites that line" if finding.is_citation else "the commit would overwrite that change"
    )
    if any(pending.path == finding.diff.path for pending in change.held):
        hint = (
            "bring that change into the file, or restore the file from HEAD and patch it again. "
            f"To overwrite it on purpose, run `git apply-tagged accept {path}`; to drop the "
            f"patch's record, `git apply-tagged forget {path}`"
        )
    else:
        hint = (
            "bring that change into the file, or restore the file from HEAD. "
            f"To overwrite it on purpose, run `git apply-tagged accept {path}`"
        )
    return Problem(
        "stale-anchor",
        f"a patch being committed was made before {place} changed in HEAD, and {effect}",
        hint,
        finding.diff.path,
        line=overwrite.arrived.start + 1,
        expected="\n".join(finding.lines_before),
        actual="\n".join(finding.arrived_lines),
    )
