"""Count what a patch would change, from the patch alone, as `git apply --stat` does."""

from collections.abc import Sequence

from gitpatch.ops.batch import Input, read_batch, resolve_batch
from gitpatch.ops.options import Options
from gitpatch.ops.results import ApplyResult, FileResult
from gitpatch.patch.model import Action, Section
from gitpatch.repo.transaction import recover
from gitpatch.repo.workspace import Workspace


def count_changes(workspace: Workspace, inputs: Sequence[Input], options: Options) -> ApplyResult:
    batch = resolve_batch(read_batch(inputs, options, workspace), options, workspace)
    files = tuple(_count(section) for diff in batch.diffs for section in diff)
    return ApplyResult(files, (*recover(workspace), *batch.warnings), written=False)


def _count(section: Section) -> FileResult:
    hunks = section.hunks
    added = sum(hunk.signs.count("+") for hunk in hunks)
    removed = sum(hunk.old_length - hunk.signs.count(" ") for hunk in hunks)
    path, action, source = section.path, section.action.name.lower(), None
    if section.action is Action.UNCOPY:
        path, action = section.old or path, "delete"
    elif section.action in (Action.RENAME, Action.COPY):
        source = section.old
    elif section.action is Action.MODIFY and not hunks and not section.binary:
        action = "mode"
    return FileResult(path, action, added, removed, None, (), source, bool(section.binary))
