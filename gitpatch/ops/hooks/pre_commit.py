"""`pre-commit`: reject a commit that overwrites someone's change, or adds a stale patch file."""

import shlex

from gitpatch.engine.linemap import Block
from gitpatch.errors import Notice, Problem, RefusedError, with_warnings
from gitpatch.log.catch_up import catch_up_to_read
from gitpatch.log.losses import Loss
from gitpatch.log.store import Log
from gitpatch.records.accepted import is_accepted, read_accepted
from gitpatch.records.arrivals import Finding, first_lines
from gitpatch.records.gate import find_overwritten
from gitpatch.records.losses import losses_of_commit
from gitpatch.records.patch_files import stale_patch_files
from gitpatch.records.pending import PendingChange
from gitpatch.records.recommits import remember_pick
from gitpatch.repo import history
from gitpatch.repo.index import Index
from gitpatch.repo.interface import Repository
from gitpatch.repo.sources import IndexSource, TreeSource
from gitpatch.repo.workspace import Workspace


def before_commit(workspace: Workspace) -> list[Notice]:
    """Do the hook's work: bring the log up to date, and check what is staged."""
    log = Log(workspace)
    staged = history.staged_deltas(log.repository, log.repository.read_ref("HEAD"))
    # Only the commit's files: the pre-commit framework hides the changes of the others.
    catch_up_to_read(log, history.changed_paths(staged), workspace.lock_timeout)
    remember_pick(workspace)
    with with_warnings(log.notices):
        return [*check_staged(log, log.repository), *log.notices]


def check_staged(log: Log, repository: Repository) -> list[Notice]:
    """Raise `RefusedError` if what `repository` has staged must not be committed."""
    workspace = log.workspace
    change = staged_change(log, repository)
    problems = overwrite_problems(workspace, change)
    old, new = (
        TreeSource.of_commit(repository, change.head),
        IndexSource(repository, Index(repository)),
    )
    changed = history.changed_paths(change.deltas)
    losses = [
        found for found in losses_of_commit(log, old, new, changed) if not found.loss.is_accepted
    ]
    problems += [loss_problem(log, *found) for found in losses if found.loss.stops_a_commit]
    problems += stale_patch_files(old, new, change.deltas, workspace.limits)
    # What a merge brings in can look like a pending edit, so there `verify` has the last word.
    if problems and not repository.is_in_progress("MERGE_HEAD"):
        raise RefusedError(*problems)
    problems += [loss_problem(log, *found) for found in losses if not found.loss.stops_a_commit]
    return [Notice(p.code, f"{p.path}: {p.message}; {p.hint}") for p in problems]


def overwrite_problems(workspace: Workspace, change: PendingChange) -> list[Problem]:
    """Return the changes of HEAD that `change` overwrites, unless that was accepted."""
    accepted = read_accepted(workspace)
    return [
        _problem(workspace, change, finding)
        for finding in find_overwritten(change)
        if not is_accepted(accepted, finding.diff.path, finding.diff.ids[0])
    ]


def staged_change(log: Log, repository: Repository) -> PendingChange:
    """Return what is staged in `repository`, with the pending edits that it holds."""
    head = repository.read_ref("HEAD")
    return PendingChange(log, head, history.staged_deltas(repository, head))


def loss_problem(log: Log, loss: Loss, blocks: list[Block]) -> Problem:
    path, first = (
        shlex.quote(log.workspace.location.from_current_directory(name))
        for name in (loss.path, loss.change.old_path or loss.change.path)
    )
    verb = "may have overwritten" if loss.change.is_presumed else "overwrote"
    is_quoted = not log.ignored([loss.path])
    return Problem(
        "stale-anchor",
        f"an agent {verb} a change to line {blocks[0].new_start + 1} that it had not seen",
        f"put that change back; `git apply-tagged restore {loss.change.step.number} {first}` "
        "gives the file as it was. "
        f"To overwrite it on purpose, run `git apply-tagged accept {path}`",
        loss.path,
        line=blocks[0].new_start + 1,
        expected="\n".join(
            first_lines(loss.seen, (at for b in blocks for at in b.old if is_quoted))
        ),
        actual="\n".join(first_lines(loss.had, (at for b in blocks for at in b.new if is_quoted))),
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
