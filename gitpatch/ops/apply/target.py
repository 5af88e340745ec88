"""Choose what an apply reads, and turn its plan into writes to the worktree and the index."""

from collections.abc import Collection
from functools import cached_property

from gitpatch.engine.files import File, Source, is_regular
from gitpatch.engine.linemap import LineMap
from gitpatch.engine.plan import FileChange, Plan
from gitpatch.engine.tracing import Trace
from gitpatch.errors import failure
from gitpatch.journal.store import Journal
from gitpatch.ops.apply.options import Options
from gitpatch.patch.model import GITLINK, SYMLINK, KnownChange
from gitpatch.repo.index import Index, TreeEntry
from gitpatch.repo.sources import IndexSource
from gitpatch.repo.transaction import Write, WriteSet
from gitpatch.repo.workspace import Workspace
from gitpatch.repo.worktree import Worktree, WorktreeAndIndex


class Target:
    """The worktree, the index or both. `index` is None unless it will be written."""

    def __init__(self, workspace: Workspace, options: Options) -> None:
        self.workspace = workspace
        self.index = index = Index(workspace.require_repository()) if options.uses_index else None
        self.worktree: Worktree | None = None
        self.source: Source
        if index and options.cached:
            self.source = IndexSource(workspace.require_repository(), index)
            return
        self.source = self.worktree = Worktree(workspace, index)
        if index and options.with_index:
            self.source = WorktreeAndIndex(workspace, index, self.worktree)

    def expect(self, paths: list[str], respelled: Collection[str]) -> None:
        """Name the paths that will be read, so that git is asked about them all at once."""
        if self.worktree:
            self.worktree.expect(paths)
            self.worktree.treat_as_absent(respelled)
        elif isinstance(self.source, IndexSource):
            self.source.converter.expect(paths)

    def find_version(self, abbreviation: str) -> bytes | None:
        """Return an earlier version by the start of its id, from git or from the journal."""
        repository = self.workspace.repository
        if repository is None or len(abbreviation) < 4:
            return None
        data = repository.find_blob(abbreviation)
        return self.journal.find_version(abbreviation) if data is None else data

    def known_changes(self, path: str, base: str) -> list[KnownChange]:
        """Return the pending applies to a file, back to `base` if one of them read or wrote it."""
        entries = self.journal.newest_first() if self.workspace.repository else iter(())
        since = []
        for entry in entries:
            if (edit := next((edit for edit in entry.edits if edit.path == path), None)) is None:
                continue
            if not edit.before or not edit.after or edit.after.id.startswith(base):
                break
            if edit.blocks:
                since.append(KnownChange(edit.before.id, edit.after.id, edit.blocks))
            if edit.before.id.startswith(base):
                break
            path = edit.old_path or path
        return since[::-1]

    def trace(self, path: str, base: str, data: bytes, live: File) -> LineMap:
        """Return where the lines of `data`, the version `base`, are in the live file."""
        shown = live._replace(data=live.shown)
        return Trace(data, shown, self.known_changes(path, base), self.find_version)

    @cached_property
    def journal(self) -> Journal:
        return Journal(self.workspace, for_an_apply=True)

    def store_blobs_for_index(self, plan: Plan) -> None:
        """Store the new contents that the index will name."""
        if self.index:
            blobs = {
                new.id: new.data for _, _, new, _ in plan.changes if new and new.mode != GITLINK
            }
            self.workspace.require_repository().store_blobs(blobs.values())

    def exists(self, path: str) -> bool:
        if self.worktree and self.worktree.exists(path):
            return True
        return self.index is not None and self.index.get(path) is not None

    def writes_for(self, plan: Plan) -> WriteSet:
        """Return the writes that carry out a plan."""
        work = WriteSet(refreshes_index=self.worktree is not None)
        if self.index:
            entries = {change.path: self._entry(self.index, change) for change in plan.changes}
            work = work._replace(index_changes=entries)
        if self.worktree is None:
            return work
        changes = []
        writes = []
        for change in plan.changes:
            path, old, new, lineage = change
            # A submodule is a folder on disk, which is never written.
            old_raw = None if old and old.mode == GITLINK else self.worktree.on_disk(path)
            if self.index and self.index.skips_worktree(path) and not old_raw:
                # A file outside the sparse checkout changes in the index alone.
                continue
            changes.append(change)
            new_raw = None
            if new and new.mode != GITLINK:
                new_raw = self.worktree.disk_form(path, new, lineage.origin if lineage else None)
            if old_raw or new_raw:
                writes.append(Write(path, old_raw, new_raw))
        return work._replace(
            writes=writes,
            new_folders=[path for path, _, new, _ in changes if new and new.mode == GITLINK],
            old_folders=[
                path for path, old, new, _ in changes if old and old.mode == GITLINK and not new
            ],
        )

    def _entry(self, index: Index, change: FileChange) -> TreeEntry | None:
        index.require_merged(change.path)
        if change.new is None:
            return None
        mode = change.new.mode
        staged = index.get(change.path)
        if index.skips_worktree(change.path) and staged and change.old:
            if not change.old.is_named(staged.id):
                message = "has local changes that skip-worktree hides, and they would be committed"
                hint = "apply without -m, or pass --cached to commit only the patch"
                raise failure("index-mismatch", message, hint, path=change.path)
        if staged and change.old and change.old.mode == mode and is_regular(mode):
            # Where the file system's modes mean nothing, the index keeps its own.
            key = "core.symlinks" if staged.mode == SYMLINK else "core.fileMode"
            mode = mode if self.workspace.config.flag(key, True) else staged.mode
        return TreeEntry(mode, change.new.id)
