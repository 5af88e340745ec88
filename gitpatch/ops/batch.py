"""From the inputs of an apply to its sections, with safe and allowed paths."""

import os
from collections.abc import Callable, Sequence
from typing import NamedTuple

from gitpatch.errors import InputError, Notice, failure
from gitpatch.ops.options import Options, check_allowed, choose
from gitpatch.patch.model import Diff
from gitpatch.patch.paths import Resolver
from gitpatch.patch.read import read_patch
from gitpatch.repo.workspace import Workspace


class Input(NamedTuple):
    data: bytes
    name: str | None = None
    """For messages: the file that it came from."""


class Batch(NamedTuple):
    diffs: list[Diff]
    warnings: list[Notice]

    @property
    def paths(self) -> list[str]:
        sections = (section for diff in self.diffs for section in diff)
        return sorted({path for s in sections for path in (s.old, s.new) if path is not None})


def read_batch(inputs: Sequence[Input], options: Options, workspace: Workspace) -> Batch:
    if not inputs:
        raise failure("empty", "there is no patch", "pass at least one")
    limits = workspace.limits
    recount = choose(options.recount, "recount", workspace)
    batch = Batch([], [])
    for data, name in inputs:
        try:
            patch = read_patch(data, limits, recount)
        except InputError as error:
            named = (problem._replace(path=problem.path or name) for problem in error.problems)
            raise InputError(*named) from None
        batch.diffs.extend(patch.diffs)
        batch.warnings.extend(patch.warnings)
    return batch


def resolve_batch(
    batch: Batch,
    options: Options,
    workspace: Workspace,
    exists: Callable[[str], bool] | None = None,
) -> Batch:
    """`exists` says whether the target has a path. By default the worktree is asked."""
    top = workspace.place.top
    exists = exists or (lambda path: os.path.lexists(os.path.join(top, path)))
    resolver = Resolver(workspace.place, exists, options.strip, options.directory)
    batch = batch._replace(diffs=resolver.resolve(batch.diffs))
    check_allowed(batch.paths, options, workspace)
    if options.reverse:
        from gitpatch.patch.reverse import reverse

        return batch._replace(diffs=reverse(batch.diffs))
    return batch
