"""Apply a batch: read, plan, then write everything or nothing."""

from collections.abc import Sequence
from contextlib import suppress

from gitpatch.engine.plan import Plan, Planner
from gitpatch.errors import GitPatchError, Problem, RefusedError, failure
from gitpatch.ops.batch import Batch, Input, read_batch, resolve_batch
from gitpatch.ops.bookkeeping import receipt_name, with_journal_entry
from gitpatch.ops.options import Options, policy_of
from gitpatch.ops.results import ApplyResult, describe
from gitpatch.ops.target import Target
from gitpatch.records.journal import Entry
from gitpatch.repo.index import Index
from gitpatch.repo.transaction import Transaction, exclusive, recover
from gitpatch.repo.workspace import Workspace

_SIGNS_OF_A_REPEAT = {"stale-anchor", "stale-base", "context-mismatch", "missing", "exists"}
_SIGNS_OF_A_REPEAT |= {"already-applied", "no-change", "unproved", "ambiguous"}


def apply_patches(workspace: Workspace, inputs: Sequence[Input], options: Options) -> ApplyResult:
    notices = recover(workspace)
    try:
        _check_options(options, workspace)
        batch = read_batch(inputs, options, workspace)
        notices += batch.warnings
        run = _check if options.check else _write
        result = run(workspace, inputs, batch, options)
    except GitPatchError as error:
        error.warnings = (*notices, *error.warnings)
        raise
    return result._replace(warnings=(*notices, *result.warnings))


def _check_options(options: Options, workspace: Workspace) -> None:
    if options.strip is not None and options.strip < 0:
        raise failure("usage", "-p is negative", "give the number of folders to strip")
    if options.message is not None and not options.message.strip():
        raise failure("usage", "the commit message is empty", "give -m a message")
    if _uses_index(options):
        workspace.require_repository()
    if not options.cached or options.message:
        workspace.require_worktree()


def _uses_index(options: Options) -> bool:
    return options.with_index or options.cached or options.message is not None


def _check(
    workspace: Workspace, inputs: Sequence[Input], batch: Batch, options: Options
) -> ApplyResult:
    index = Index(workspace.require_repository()) if _uses_index(options) else None
    target = Target(workspace, options, index)
    plan, _ = _plan(
        target, inputs, resolve_batch(batch, options, workspace, target.exists), options
    )
    return ApplyResult(describe(plan.steps), tuple(plan.warnings), written=False)


def _write(
    workspace: Workspace, inputs: Sequence[Input], batch: Batch, options: Options
) -> ApplyResult:
    entry: Entry | None = None
    with exclusive(workspace) as held:
        with Transaction(workspace) as transaction:
            index = transaction.lock_index() if _uses_index(options) else None
            target = Target(workspace, options, index)
            batch = resolve_batch(batch, options, workspace, target.exists)
            plan, receipt = _plan(target, inputs, batch, options)
            result = ApplyResult(describe(plan.steps), (*held.notices, *plan.warnings), True)
            work = target.work(plan)
            if workspace.repository:
                work, entry = with_journal_entry(work, plan, target, options, transaction, receipt)
                target.store_for_index(plan)
            transaction.write(work)
        if entry and options.message is not None:
            from gitpatch.ops.commit import commit_entry

            commit, notices = commit_entry(workspace, entry, options.message, held.lock)
            result = result._replace(commit=commit, warnings=(*result.warnings, *notices))
    return result


def _plan(
    target: Target, inputs: Sequence[Input], batch: Batch, options: Options
) -> tuple[Plan, str]:
    """The plan, and the receipt that the apply will leave."""
    paths = batch.paths
    if target.worktree:
        target.worktree.expect(paths)
    planner = Planner(target.source, policy_of(options, target.workspace), target.find_version)
    for diff in batch.diffs:
        planner.add(diff)

    def is_repeat() -> bool:
        # Some patches fit their own result, and some leave no trace of themselves in it.
        with suppress(RefusedError):
            receipt = receipt_name(inputs, options, paths, planner.original)
            return target.workspace.has_state(receipt)
        return False

    try:
        plan = planner.finish()
    except RefusedError as error:
        codes = {problem.code for problem in error.problems}
        if codes != {"already-applied"} and codes <= _SIGNS_OF_A_REPEAT and is_repeat():
            raise _repeat(paths, planner) from None
        raise
    if is_repeat():
        raise _repeat(paths, planner)
    return plan, receipt_name(inputs, options, paths, planner.read)


def _repeat(paths: list[str], planner: Planner) -> RefusedError:
    message = "is as this very patch left it"
    hint = "nothing more is needed; to make the change once more, name the file's new base"
    return RefusedError(
        *(
            Problem("already-applied", message, hint, path, base=file and file.id)
            for path in paths
            for file in [planner.original(path)]
        )
    )
