"""`undo`: take back the last apply."""

import os
from contextlib import nullcontext
from typing import NamedTuple

from gitpatch.errors import GitPatchError, Notice, Problem, RefusedError, failure
from gitpatch.journal.entry import JournalEntry, Revert
from gitpatch.journal.readings import forget_readings
from gitpatch.journal.store import Journal
from gitpatch.patch.model import GITLINK
from gitpatch.repo import disk
from gitpatch.repo.disk import DiskFile
from gitpatch.repo.exclusive import exclusive
from gitpatch.repo.index import Index, TreeEntry
from gitpatch.repo.index_lock import locked_index
from gitpatch.repo.intent import SAVED
from gitpatch.repo.transaction import Transaction, Write, WriteSet
from gitpatch.repo.workspace import Workspace
from gitpatch.watch.own_writes import note_own_write


class Undone(NamedTuple):
    paths: list[str]
    warnings: list[Notice]


def undo(workspace: Workspace) -> Undone:
    """Revert the newest journal entry, if its files are untouched and uncommitted."""
    workspace.require_repository()
    with exclusive(workspace) as held:
        journal = Journal(workspace)
        entry = next(journal.newest_first(), None)
        if journal.notices:
            raise failure("io", journal.notices[0].message, "upgrade, or delete that file")
        if entry is None or not journal.can_undo(entry) or _is_committed(journal, entry):
            hint = "only an apply that is neither committed nor forgotten can be undone"
            raise failure("no-change", "there is no apply to undo", hint)
        with locked_index(workspace) if _wrote_index(entry) else nullcontext():
            revert_entry(workspace, entry)
        return Undone([revert.path for revert in entry.reverts], held.notices)


def _is_committed(journal: Journal, entry: JournalEntry) -> bool:
    from gitpatch.records.pending import committed_edits

    head = journal.workspace.require_repository().read_ref("HEAD")
    return any(pending.entry is entry for pending in committed_edits(journal, head))


def _wrote_index(entry: JournalEntry) -> bool:
    return any(revert.entries for revert in entry.reverts)


def revert_entry(workspace: Workspace, entry: JournalEntry, force: bool = False) -> list[Notice]:
    """Take back an entry.

    With `force`, also revert files edited since, and keep a copy of each. The caller holds the
    locks.
    """
    index = Index(workspace.require_repository())
    transaction = Transaction(workspace, index)
    touched: list[str] = []
    entries = _index_changes(workspace, index, entry, touched)
    writes = _writes(workspace, entry, touched)
    if touched and not force:
        hint = "undo those later changes first, or reverse the patch with -R"
        message = "has changed since the apply"
        paths = dict.fromkeys(touched)
        raise RefusedError(*(Problem("stale-base", message, hint, path) for path in paths))
    copies = {
        write.path: (f"rescued/{transaction.id}.{number}", disk.private(write.old.data))
        for number, write in enumerate(writes)
        if write.old and write.path in touched
    }
    transaction.write(
        WriteSet(
            writes,
            entries,
            old_folders=[revert.path for revert in entry.reverts if _added_submodule(revert)],
            state_files=dict(copies.values()),
            obsolete_state=entry.state_files,
            refreshes_index=bool(writes),
            skips_worktree=[revert.path for revert in entry.reverts if revert.skipped_worktree],
        )
    )
    forget_readings(workspace)
    note_own_write(workspace, writes)
    return [
        Notice(
            "rescued", f"{path} was edited meanwhile; that version is in {workspace.state}/{name}"
        )
        for path, (name, _) in copies.items()
    ]


def _added_submodule(revert: Revert) -> bool:
    before, after = revert.entries or (None, None)
    return before is None and after is not None and after[0] == GITLINK


def _index_changes(
    workspace: Workspace, index: Index, entry: JournalEntry, touched: list[str]
) -> dict[str, TreeEntry | None]:
    repository = workspace.require_repository()
    changes = {}
    for revert in entry.reverts:
        if revert.entries is None:
            continue
        before, after = (side and TreeEntry(*side) for side in revert.entries)
        index.require_merged(revert.path)
        if index.get(revert.path) != after:
            touched.append(revert.path)
        if before and before.mode != GITLINK and repository.find_blob(before.id) is None:
            # It was staged, but never committed, and `git gc` has removed it since.
            saved = Journal(workspace).content(before.id)
            repository.store("blob", repository.require(before.id) if saved is None else saved)
        changes[revert.path] = before
    return changes


def _writes(workspace: Workspace, entry: JournalEntry, touched: list[str]) -> list[Write]:
    top = workspace.location.top
    journal = Journal(workspace)
    trusts_modes = workspace.config.flag("core.fileMode", True)
    own = {os.path.join(top, revert.path) for revert in entry.reverts}
    created = {r.path.casefold(): r.path for r in entry.reverts if r.worktree and not r.worktree[0]}
    writes = []
    for revert in entry.reverts:
        if revert.worktree is None:
            continue
        path = os.path.join(top, workspace.location.locate(revert.path, from_top=True))
        current = disk.read(path) if disk.is_reachable(top, revert.path) else None
        if current and revert.worktree[1] is None and _was_respelled(top, revert, created):
            current = None
        changed_mode = trusts_modes and current and (current.mode ^ revert.modes[1]) & 0o100
        inside = (
            os.path.join(folder, name)
            for folder, _, names in (os.walk(path) if disk.is_folder(path) else ())
            for name in names
        )
        if (
            (current and current.fingerprint) != revert.worktree[1]
            or changed_mode
            or not own.issuperset(inside)
        ):
            touched.append(revert.path)
        restored = _saved_file(journal, revert)
        if current or restored:
            writes.append(Write(revert.path, current, restored))
    return writes


def _was_respelled(top: str, revert: Revert, created: dict[str, str]) -> bool:
    """Whether a disk that ignores case finds, under a removed name, the file's new name."""
    other = created.get(revert.path.casefold())
    found = [other and disk.status(os.path.join(top, path)) for path in (revert.path, other or "")]
    return bool(found[0] and found[1] and os.path.samestat(found[0], found[1]))


def _saved_file(journal: Journal, revert: Revert) -> DiskFile | None:
    if revert.version is None or revert.worktree is None:
        return None
    data = journal.content(revert.version)
    owner = revert.owner or (os.getuid(), os.getgid()) if os.name == "posix" else None
    saved = DiskFile(data or b"", revert.modes[0], owner and (owner[0], owner[1]))
    if data is None or saved.fingerprint != revert.worktree[0]:
        raise _lost(revert.path)
    return saved


def _lost(path: str) -> GitPatchError:
    message = f"its earlier content, in the folder '{SAVED}' of the journal, is gone or changed"
    return failure("io", message, "reverse the patch with -R instead", path=path)
