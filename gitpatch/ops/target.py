"""The worktree, the index or both: what an apply reads, and the writes that a plan comes to."""

from functools import cached_property

from gitpatch.engine.files import File, Source, is_regular
from gitpatch.engine.plan import Change, Plan
from gitpatch.ops.options import Options
from gitpatch.patch.model import GITLINK, SYMLINK
from gitpatch.records.journal import Journal
from gitpatch.repo.index import Entry, Index
from gitpatch.repo.sources import IndexSource
from gitpatch.repo.transaction import Work, Write
from gitpatch.repo.workspace import Workspace
from gitpatch.repo.worktree import Worktree, WorktreeAndIndex


class Target:
    def __init__(self, workspace: Workspace, options: Options, index: Index | None) -> None:
        """`index` is given if it will be written."""
        self.workspace = workspace
        self.index = index
        self.worktree: Worktree | None = None
        self.source: Source
        if index and options.cached:
            self.source = IndexSource(workspace.require_repository(), index)
            return
        self.source = self.worktree = Worktree(workspace, index)
        if index and options.with_index:
            self.source = WorktreeAndIndex(workspace, index, self.worktree)

    def find_version(self, abbreviation: str) -> bytes | None:
        repository = self.workspace.repository
        if repository is None or len(abbreviation) < 4:
            return None
        data = repository.find_blob(abbreviation)
        return self._journal.find_version(abbreviation) if data is None else data

    @cached_property
    def _journal(self) -> Journal:
        return Journal(self.workspace)

    def store_for_index(self, plan: Plan) -> None:
        if self.index:
            blobs = {new.id: new.data for _, _, new in plan.changes if new and new.mode != GITLINK}
            self.workspace.require_repository().store_blobs(blobs.values())

    def exists(self, path: str) -> bool:
        if self.worktree and self.worktree.exists(path):
            return True
        return self.index is not None and self.index.get(path) is not None

    def work(self, plan: Plan) -> Work:
        work = Work()
        if self.index:
            entries = {change.path: self._entry(self.index, change) for change in plan.changes}
            work = work._replace(index_changes=entries)
        if self.worktree is None:
            return work
        changes = [change for change in plan.changes if not self._stays_out(change.path)]
        origins = _origins(plan)
        writes = []
        for path, _, new in changes:
            old_raw, new_raw = self.worktree.on_disk.get(path), None
            if new and new.mode != GITLINK:
                new_raw = self.worktree.disk_form(path, new, origins.get(id(new)))
            if old_raw or new_raw:
                writes.append(Write(path, old_raw, new_raw))
        return work._replace(
            writes=writes,
            new_folders=[path for path, _, new in changes if new and new.mode == GITLINK],
            old_folders=[
                path for path, old, new in changes if old and old.mode == GITLINK and not new
            ],
        )

    def _stays_out(self, path: str) -> bool:
        """A file outside the sparse checkout changes in the index alone."""
        if self.index is None or self.worktree is None:
            return False
        return self.index.skips_worktree(path) and path not in self.worktree.on_disk

    def _entry(self, index: Index, change: Change) -> Entry | None:
        index.require_merged(change.path)
        if change.new is None:
            return None
        mode = change.new.mode
        staged = index.get(change.path)
        if staged and change.old and change.old.mode == mode and is_regular(mode):
            # Where the file system's modes mean nothing, the index keeps its own.
            key = "core.symlinks" if staged.mode == SYMLINK else "core.fileMode"
            mode = mode if self.workspace.config.flag(key, True) else staged.mode
        return Entry(mode, change.new.id)


def _origins(plan: Plan) -> dict[int, tuple[str, File]]:
    """For each new file, by identity, the file on disk that it descends from."""
    origins: dict[int, tuple[str, File]] = {}
    for step in plan.steps:
        if step.old and step.old_path and step.new:
            origins[id(step.new)] = origins.get(id(step.old), (step.old_path, step.old))
    return origins
