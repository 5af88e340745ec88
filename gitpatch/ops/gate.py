"""`pre-commit`: reject stale patches and stale patch files. It changes nothing."""

from gitpatch.errors import Notice, Problem, RefusedError
from gitpatch.patch.model import PATCH_SUFFIXES
from gitpatch.records.journal import Journal
from gitpatch.repo import history
from gitpatch.repo.index import Index
from gitpatch.repo.sources import IndexSource, TreeSource
from gitpatch.repo.workspace import Workspace


def check_commit(workspace: Workspace) -> list[Notice]:
    """Raise `RefusedError` if what is staged must not be committed."""
    repository = workspace.require_repository()
    head = repository.read_ref("HEAD")
    deltas = history.staged_deltas(repository, head)
    staged = IndexSource(repository, Index(repository))
    journal = Journal(workspace)
    entries = journal.entries()
    problems: list[Problem] = []
    # Most commits need neither check, so their code is loaded only if they do.
    if any(pending.head != head for entry in entries for pending in entry.pending):
        from gitpatch.records.settlement import settle

        conflicts = settle(journal, entries, head, staged, deltas).conflicts
        problems += [conflict.problem(workspace.place) for conflict in conflicts]
    if any(delta.new_path.endswith(PATCH_SUFFIXES) for delta in deltas):
        from gitpatch.records.patch_files import stale_patch_files

        old = TreeSource.of_commit(repository, head)
        problems += stale_patch_files(old, staged, deltas, workspace.limits)
    if problems and not repository.is_in_progress("MERGE_HEAD"):
        raise RefusedError(*problems)
    return [*journal.notices, *(Notice(p.code, f"{p.path}: {p.message}") for p in problems)]
