"""Build a new journal entry, for an apply or for a change that something else wrote."""

import os
import stat
import time
from collections.abc import Mapping
from itertools import islice

from gitpatch.anchors import split_lines
from gitpatch.engine.files import File, blob_id, parents
from gitpatch.journal.entry import FileEdit, JournalEntry, Revert, encode
from gitpatch.journal.store import Journal
from gitpatch.journal.versions import Pack, Spliced
from gitpatch.repo import disk, history
from gitpatch.repo.disk import DiskFile
from gitpatch.repo.index import Index, TreeEntry
from gitpatch.repo.intent import SAVED
from gitpatch.repo.transaction import Transaction, WriteSet
from gitpatch.repo.workspace import Workspace, new_id
from gitpatch.repo.worktree import Worktree

# A file that these newest entries do not hold is kept whole again. That bounds an apply's work.
_RECENT_ENTRIES = 32
_ANCESTORS = 16

DiskChange = tuple[DiskFile | None, DiskFile | None]
"""A file on disk, before and after."""


class Draft:
    """Collects one entry. The caller holds the worktree's lock."""

    def __init__(self, journal: Journal, source: str, agent: str | None, head: str | None) -> None:
        """Begin an entry for changes that were made on top of the commit `head`."""
        self._journal = journal
        self._workspace = journal.workspace
        self._repository = self._workspace.require_repository()
        self._head = head
        self._id = new_id()
        self._source, self._agent = source, agent
        self._pack = Pack(f"{SAVED}/{self._id}.versions")
        self._reverts: dict[str, Revert] = {}
        self._kept: set[str] = set()
        self._earlier: dict[str, File | None] = {}
        self._readers = self._workspace.sharing.granted & 0o044
        self._latest: dict[tuple[str, bool], str] = {}
        # Another user may be unable to read what an earlier entry holds.
        self._recent = islice(journal.newest_first(), 0 if self._readers else _RECENT_ENTRIES)
        self._edits: list[FileEdit] = []

    def add_edit(
        self, edit: FileEdit, before: File | None, after: File | None, known: Spliced | None = None
    ) -> None:
        """Add a file's change. Its versions and HEAD are filled in here."""
        old = before and TreeEntry(before.mode, before.id)
        new = after and TreeEntry(after.mode, after.id)
        self._edits.append(edit._replace(before=old, after=new, head=self._head))
        self._earlier[edit.path] = before
        if before:
            self._keep_earlier(edit.old_path or edit.path, before.id, before.data, on_disk=False)
        if after and after.id not in self._kept:
            self._pack.add(after.id, after.data, before and (before.id, before.data), known)
            self._kept.add(after.id)

    def add_worktree_revert(self, path: str, old: DiskFile | None, new: DiskFile | None) -> None:
        """Let `undo` take back a write to the disk. Call it after `add_edit`."""
        version = None
        if old:
            stored = self._earlier.get(path)
            if stored and stored.data is old.data:
                version = stored.id
            else:
                version = blob_id(old.data, self._workspace.algorithm)
            self._keep_earlier(path, version, old.data, on_disk=True)
        self._reverts[path] = Revert(
            path,
            worktree=(old and old.fingerprint, new and new.fingerprint),
            version=version,
            modes=(old.mode if old else 0, new.mode if new else 0),
            owner=old and old.owner,
        )
        self._restrict_readers(path, old)

    def add_index_revert(self, path: str, index: Index, new: TreeEntry | None) -> None:
        """Let `undo` take back a change of the index."""
        self._reverts[path] = self._reverts.get(path, Revert(path))._replace(
            entries=(index.get(path), new), skipped_worktree=index.skips_worktree(path)
        )

    def finish(self, marker: str | None = None) -> tuple[JournalEntry, dict[str, DiskFile]]:
        """Return the entry, and the state files that hold it. Write them in their order."""
        entry = JournalEntry(
            id=self._id,
            time=int(time.time()),
            source=self._source,
            agent=self._agent,
            edits=self._edits,
            reverts=list(self._reverts.values()),
            versions=self._pack.locations,
            ancestors=history.first_parents(self._repository, self._head, _ANCESTORS),
            marker=marker,
        )
        contents = {marker: b""} if marker else {}
        contents |= {self._pack.file: bytes(self._pack.data)} if self._pack.locations else {}
        contents[entry.name] = encode(entry)
        mode = stat.S_IFREG | 0o600 | self._readers
        return entry, {name: DiskFile(data, mode) for name, data in contents.items()}

    def _keep_earlier(self, path: str, version: str, data: bytes, on_disk: bool) -> None:
        """Keep the version that an edit started from, unless the last edit left just that."""
        if version not in self._kept and (latest := self._latest_version(path, on_disk)) != version:
            similar = latest and self._journal.content(latest)
            self._pack.add(version, data, (latest, similar) if latest and similar else None)
        self._kept.add(version)

    def _latest_version(self, path: str, on_disk: bool) -> str | None:
        """Return the id of a recent version of the file, as stored or as it lay on disk."""
        while (path, on_disk) not in self._latest and (entry := next(self._recent, None)):
            for edit in entry.edits:
                if edit.after and edit.after.id in entry.versions:
                    self._latest.setdefault((edit.path, False), edit.after.id)
            for revert in entry.reverts:
                if revert.version:
                    self._latest.setdefault((revert.path, True), revert.version)
        return self._latest.get((path, on_disk))

    def _restrict_readers(self, path: str, old: DiskFile | None) -> None:
        """Withdraw the saved versions from whoever cannot read the file."""
        for folder in parents(path) if self._readers else ():
            if found := disk.status(os.path.join(self._workspace.location.top, folder)):
                self._readers &= found.st_mode << 2
        if old:
            self._readers &= old.mode


def record_change(
    workspace: Workspace,
    source: str,
    agent: str | None,
    changes: Mapping[str, DiskChange],
    head: str | None,
) -> None:
    """Journal files that another program has written. The caller holds the worktree's lock."""
    worktree = Worktree(workspace)
    worktree.expect(changes)
    draft = Draft(Journal(workspace), source, agent, head)
    stored = {
        path: [raw and worktree.stored_form(path, raw) for raw in change]
        for path, change in changes.items()
    }
    sources = _moved_from(stored)
    for path, (before, after) in stored.items():
        if old_path := sources.get(path):
            draft.add_edit(FileEdit(path, "rename", old_path=old_path), stored[old_path][0], after)
        else:
            # A moved file's deletion counts if a new file takes its name.
            action = "create" if before is None else "delete" if after is None else "modify"
            draft.add_edit(FileEdit(path, action), before, after)
    for path, change in changes.items():
        draft.add_worktree_revert(path, *change)
    Transaction(workspace).write(WriteSet(state_files=draft.finish()[1]))


def _moved_from(files: Mapping[str, list[File | None]]) -> dict[str, str]:
    """Detect renames: map each created path to a deleted one with the same content.

    If just one file was deleted and one created, sharing half of their lines is enough.
    """
    deleted = {old.data: path for path, (old, new) in files.items() if old and old.data and not new}
    created = {new.data: path for path, (old, new) in files.items() if new and not old}
    if len(deleted) == len(created) == 1:
        old_lines, new_lines = (set(split_lines(data)) for data in (*deleted, *created))
        if 2 * len(old_lines & new_lines) >= max(len(old_lines), len(new_lines)):
            return dict(zip(created.values(), deleted.values(), strict=True))
    return {created[data]: deleted[data] for data in created.keys() & deleted.keys()}
