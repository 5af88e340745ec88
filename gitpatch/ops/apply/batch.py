"""Turn the inputs of an apply into sections with safe, allowed paths."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from gitpatch.errors import InputError, Notice, failure
from gitpatch.ops.apply.options import Options, check_allowed, choose, is_selected
from gitpatch.ops.apply.target import Target
from gitpatch.patch.model import Diff, Patch
from gitpatch.patch.read import read_patch
from gitpatch.patch.resolve import Resolver
from gitpatch.patch.transfers import destinations, link_transfers
from gitpatch.repo.spelling import Spelling
from gitpatch.repo.workspace import Workspace


class Input(NamedTuple):
    """One patch file, or the text from stdin or a caller."""

    data: bytes
    name: str | None = None
    """For messages: the file that it came from."""


class Batch(NamedTuple):
    """The sections to apply, with paths from the top of the worktree."""

    diffs: list[Diff]
    paths: list[str]
    respelled: Collection[str]
    """See `Spelling.respelled`."""
    warnings: list[Notice]


def read_batch(inputs: Sequence[Input], options: Options, workspace: Workspace) -> Patch:
    """Parse all inputs into one patch. Its names are still as they were written."""
    if not inputs:
        raise failure("empty", "there is no patch", "pass at least one")
    recount = choose(options.recount, "recount", workspace)
    diffs: list[Diff] = []
    warnings: list[Notice] = []
    is_dry_run = False
    for data, name in inputs:
        try:
            patch = read_patch(data, workspace.limits, recount, options.allow_empty)
        except InputError as error:
            named = (problem._replace(path=problem.path or name) for problem in error.problems)
            raise InputError(*named) from None
        diffs += patch.diffs
        warnings += patch.warnings
        is_dry_run |= patch.is_dry_run
    return Patch(tuple(diffs), tuple(warnings), is_dry_run)


def resolve_batch(written: Sequence[Diff], options: Options, target: Target) -> Batch:
    """Turn names into paths, then apply `-R`, `--include`, `--exclude` and `--allow`."""
    workspace = target.workspace
    relative = workspace.config.flag("diff.relative")
    resolver = Resolver(
        workspace.location, target.exists, options.strip, options.directory, relative
    )
    diffs = resolver.resolve(written)
    if options.reverse:
        from gitpatch.patch.reverse import reverse

        diffs = reverse(diffs)
    skipped = {
        s.path for diff in diffs for s in diff if not is_selected(s.path, options.path_rules)
    }
    for section in (section for diff in diffs for section in diff) if options.path_rules else ():
        for path in destinations(section):
            if is_selected(path, options.path_rules) == (section.path in skipped):
                message = f"receives lines from {section.path}, and only one of the two is selected"
                raise failure(
                    "denied",
                    message,
                    "let --include and --exclude take both, or neither",
                    path=path,
                )
    spelling = Spelling(workspace, target.index)
    diffs = [spelling.of_diff(tuple(s for s in diff if s.path not in skipped)) for diff in diffs]
    diffs = link_transfers(diffs, spelling.of)
    paths = sorted({path for diff in diffs for s in diff for path in (s.old, s.new) if path})
    check_allowed(paths, options, workspace)
    warnings = [
        Notice("skipped", f"{path} is left out by --include or --exclude")
        for path in (sorted(skipped) if options.verbose else ())
    ]
    return Batch(diffs, paths, spelling.respelled, warnings)
