"""Find what committing the whole worktree would change."""

from gitpatch.engine.files import File
from gitpatch.journal.store import Journal
from gitpatch.patch.model import GITLINK
from gitpatch.records.pending import PendingChange, pending_edits
from gitpatch.repo import history
from gitpatch.repo.git import nul_split
from gitpatch.repo.history import Delta
from gitpatch.repo.index import TreeEntry
from gitpatch.repo.sources import TreeSource
from gitpatch.repo.worktree import Worktree


def worktree_change(journal: Journal) -> PendingChange:
    """Compare HEAD with the tracked files, and with those that a pending edit created."""
    repository = journal.workspace.require_repository()
    head = repository.read_ref("HEAD")
    against = head or history.empty_tree(repository)
    paths = set(nul_split(repository.git.run("diff-index", "-z", "--name-only", against, "--")))
    paths |= {
        pending.path for pending in pending_edits(journal) if pending.creates or pending.old_path
    }
    tree, worktree = TreeSource.of_commit(repository, head), Worktree(journal.workspace)
    worktree.expect(paths)
    files: dict[str, File | None] = {}
    deltas = []
    for path in sorted(paths):
        old = tree.entry(path)
        file = files[path] = worktree.read(path)
        new = file and TreeEntry(file.mode, file.id)
        if old != new and not (old and old.mode == GITLINK):
            deltas.append(Delta(path, path, old, new))
    return PendingChange(journal, head, deltas, files.get)
