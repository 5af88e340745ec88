"""Find what committing the whole worktree would change."""

from gitpatch.engine.files import File
from gitpatch.log.store import Log
from gitpatch.patch.model import GITLINK
from gitpatch.records.pending import PendingChange
from gitpatch.repo import history
from gitpatch.repo.git import nul_split
from gitpatch.repo.history import Delta
from gitpatch.repo.index import TreeEntry
from gitpatch.repo.sources import TreeSource
from gitpatch.repo.worktree import Worktree


def worktree_change(log: Log) -> PendingChange:
    """Compare HEAD with the tracked files, and with those that a pending edit created."""
    repository = log.repository
    head = repository.read_ref("HEAD")
    against = head or history.empty_tree(repository)
    paths = set(nul_split(repository.git.run("diff-index", "-z", "--name-only", against, "--")))
    paths |= {edit.path for edit in log.pending() if edit.creates or edit.old_path}
    tree, worktree = TreeSource.of_commit(repository, head), Worktree(log.workspace)
    worktree.expect(paths)
    files: dict[str, File | None] = {}
    deltas = []
    for path in sorted(paths):
        old = tree.entry(path)
        file = files[path] = worktree.read(path)
        new = file and TreeEntry(file.mode, file.id)
        if old != new and not (old and old.mode == GITLINK):
            deltas.append(Delta(path, path, old, new))
    return PendingChange(log, head, deltas, files.get)
