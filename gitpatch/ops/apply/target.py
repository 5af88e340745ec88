"""Choose what an apply reads, and turn its plan into writes to the worktree and the index."""

from collections.abc import Collection, Iterator

from gitpatch.engine.files import File, Source, is_regular
from gitpatch.engine.linemap import LineMap
from gitpatch.engine.plan import FileChange, Plan
from gitpatch.engine.tracing import Trace
from gitpatch.errors import failure
from gitpatch.log.model import Change
from gitpatch.log.store import Log
from gitpatch.ops.apply.options import Options
from gitpatch.patch.model import KnownChange
from gitpatch.patch.modes import GITLINK, SYMLINK
from gitpatch.repo.index import Index, TreeEntry
from gitpatch.repo.sources import IndexSource
from gitpatch.repo.transaction import Write, WriteSet
from gitpatch.repo.workspace import Workspace
from gitpatch.repo.worktree import Worktree, WorktreeAndIndex


class Target:
    """The worktree, the index or both. `index` is None unless it will be written."""

    def __init__(self, workspace: Workspace, options: Options, log: Log | None) -> None:
        self.workspace, self.log = workspace, log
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
        """Return an earlier version by the start of its id, from git or from the log."""
        if self.log is None or len(abbreviation) < 4:
            return None
        data = self.log.repository.find_blob(abbreviation)
        return self.log.contents.find(abbreviation) if data is None else data

    def known_changes(self, path: str, base: str) -> list[KnownChange]:
        """Return the pending applies to a file, back to `base` if one of them read or wrote it."""
        since = []
        for change in self._changes_since_checkout(path):
            start, after = change.start, change.after
            if not start or not after or after.id.startswith(base):
                break
            if change.blocks and change.state == "pending" and not change.undone_by:
                since.append(KnownChange(start.id, after.id, change.blocks))
            if start.id.startswith(base):
                break
        return since[::-1]

    def _changes_since_checkout(self, path: str, below: int | None = None) -> Iterator[Change]:
        """Yield a file's changes, newest first, back to a version that git has.

        Git may have written that one, and then it holds nothing of the applies before it.
        """
        for change in self.log.history(path, below) if self.log else ():
            is_gits = change.step.source not in ("patch", "stash") and change.after
            if change.state == "committed" or (is_gits and self._is_in_git(change)):
                return
            yield change
            if change.old_path:
                yield from self._changes_since_checkout(change.old_path, self._first_of(change))
                return

    def _is_in_git(self, change: Change) -> bool:
        assert self.log and change.after
        return self.log.repository.find_blob(change.after.id) is not None

    def _first_of(self, change: Change) -> int:
        assert self.log
        return self.log.changes_of(change.step)[0].id

    def trace(self, path: str, base: str, data: bytes, live: File) -> LineMap:
        """Return where the lines of `data`, the version `base`, are in the live file."""
        shown = live._replace(data=live.shown)
        return Trace(data, shown, self.known_changes(path, base), self.find_version)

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
