"""Apply a batch of patches: read, resolve, plan, and then write everything or nothing."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from gitpatch.engine.plan import Plan, Planner
from gitpatch.errors import GitPatchError, Notice, RefusedError
from gitpatch.journal.entry import JournalEntry
from gitpatch.ops.apply.batch import Batch, Input, read_batch, resolve_batch
from gitpatch.ops.apply.journaling import RepeatMarker, journal_entry, unproved_paths
from gitpatch.ops.apply.options import Options, check_options, policy_of
from gitpatch.ops.apply.readings import advance_shown, twin_anchors, with_implied_bases
from gitpatch.ops.apply.results import ApplyResult, describe
from gitpatch.ops.apply.syntax import syntax_warnings
from gitpatch.ops.apply.target import Target
from gitpatch.ops.hooks.inspection import displaced_hooks
from gitpatch.repo.exclusive import exclusive, recover
from gitpatch.repo.index_lock import locked_index
from gitpatch.repo.lock import Lock
from gitpatch.repo.transaction import Transaction
from gitpatch.repo.workspace import Workspace
from gitpatch.watch.own_writes import own_write


def apply_patches(workspace: Workspace, inputs: Sequence[Input], options: Options) -> ApplyResult:
    """Apply the inputs as one batch. A `GitPatchError` means that nothing was written."""
    with _warnings(recover(workspace)) as warnings:
        check_options(options, workspace)
        patch = read_batch(inputs, options, workspace)
        warnings += patch.warnings
        with _locks(workspace, options, warnings) as (lock, index_lock):
            target = Target(workspace, options)
            batch = resolve_batch(patch.diffs, options, target)
            warnings += batch.warnings
            if not batch.paths:
                return ApplyResult((), tuple(warnings), written=False)
            marker = RepeatMarker(workspace, inputs, options, batch.paths)
            plan = _plan(batch, target, options, marker)
            warnings += plan.warnings + _whitespace_warnings(workspace, plan, options)
            warnings += _twin_warnings(batch, target, options)
            warnings += [*_rewrite_warnings(plan, target), *syntax_warnings(plan)]
            files = describe(plan)
            entry = None if options.check else _write(plan, target, options, marker)
            warnings += displaced_hooks(workspace) if entry else []
            commit = None
            if entry and lock and options.message is not None:
                from gitpatch.ops.apply.commit import commit_entry

                commit, notices = commit_entry(workspace, entry, options.message, lock, index_lock)
                warnings += notices
        return ApplyResult(files, tuple(warnings), written=not options.check, commit=commit)


def _plan(batch: Batch, target: Target, options: Options, marker: RepeatMarker) -> Plan:
    """Make every check and compute every new file, in memory."""
    target.expect(batch.paths, batch.respelled)
    policy = policy_of(options, target.workspace)._replace(known_changes=target.known_changes)
    planner = Planner(target.source, policy, target.find_version)
    diffs = batch.diffs
    if options.readings and not policy.strict:
        diffs = with_implied_bases(diffs, options.readings, target)
    for diff in diffs:
        planner.add(diff)
    return planner.finish(marker.is_set_for)


def _twin_warnings(batch: Batch, target: Target, options: Options) -> list[Notice]:
    """Warn of anchors that may be old ones. Refuse them where all readings are known."""
    problems = list(twin_anchors(batch.diffs, options.readings, target))
    if problems and options.readings:
        raise RefusedError(*problems)
    return [Notice("twin-anchor", f"{problem.path}: {problem.message}") for problem in problems]


def _write(
    plan: Plan, target: Target, options: Options, marker: RepeatMarker
) -> JournalEntry | None:
    """Write the files, the index and the journal in one transaction. Return the journal entry."""
    writes = target.writes_for(plan)
    entry = None
    with own_write(target.workspace, writes.writes):
        if target.workspace.repository:
            name = marker.name_after(plan)
            entry, state_files = journal_entry(plan, writes, target, options, name)
            writes = writes._replace(state_files=state_files)
            target.store_blobs_for_index(plan)
        Transaction(target.workspace, target.index).write(writes)
    if entry:
        target.journal.note_newest(entry)
    advance_shown(plan, options)
    return entry


def _rewrite_warnings(plan: Plan, target: Target) -> list[Notice]:
    unproved = unproved_paths(plan, target)
    return [
        Notice(
            "unproved-rewrite",
            f"{change.path} was deleted and written anew, and nothing proves which version was "
            "read; check with `git diff` that it takes back nobody's change",
        )
        for change in plan.changes
        if change.new and change.path in unproved
    ]


def _whitespace_warnings(workspace: Workspace, plan: Plan, options: Options) -> list[Notice]:
    if options.whitespace == "nowarn":
        return []
    from gitpatch.ops.apply.whitespace import check_whitespace

    return check_whitespace(workspace, plan, options.whitespace)


@contextmanager
def _locks(
    workspace: Workspace, options: Options, warnings: list[Notice]
) -> Iterator[tuple[Lock | None, ExitStack]]:
    """Hold the worktree's lock, and the index's if it will be written. A check holds neither."""
    if options.check:
        yield None, ExitStack()
        return
    with exclusive(workspace, options.lock_timeout) as held, ExitStack() as index_lock:
        warnings += held.notices
        if options.uses_index:
            index_lock.enter_context(locked_index(workspace))
        yield held.lock, index_lock


@contextmanager
def _warnings(warnings: list[Notice]) -> Iterator[list[Notice]]:
    """Collect warnings, and attach those so far to an error that ends the apply."""
    try:
        yield warnings
    except GitPatchError as error:
        error.warnings = tuple(dict.fromkeys((*warnings, *error.warnings)))
        raise
