"""Take back the last apply."""

import os
from typing import NamedTuple

from gitpatch.errors import GitPatchError, Notice, Problem, RefusedError, failure
from gitpatch.patch.model import GITLINK
from gitpatch.records.journal import Entry, Journal, Revert
from gitpatch.repo import disk
from gitpatch.repo.disk import DiskFile
from gitpatch.repo.index import Entry as IndexEntry
from gitpatch.repo.index import Index
from gitpatch.repo.intent import SAVED
from gitpatch.repo.transaction import Transaction, Work, Write, exclusive
from gitpatch.repo.workspace import Workspace


class Undone(NamedTuple):
    paths: list[str]
    warnings: list[Notice]


def undo(workspace: Workspace) -> Undone:
    workspace.require_repository()
    with exclusive(workspace) as held:
        journal = Journal(workspace)
        entry = next(journal.newest_first(), None)
        if journal.notices:
            raise failure("io", journal.notices[0].message, "upgrade, or delete that file")
        if entry is None or not journal.can_undo(entry):
            hint = "only an apply that is neither committed nor forgotten can be undone"
            raise failure("no-change", "there is no apply to undo", hint)
        revert_entry(workspace, entry)
        return Undone([revert.path for revert in entry.reverts], held.notices)


def revert_entry(workspace: Workspace, entry: Entry, force: bool = False) -> list[Notice]:
    """The caller holds the lock. `force` also reverts edited files, and keeps a copy of each."""
    with Transaction(workspace) as transaction:
        touched: list[str] = []
        entries: dict[str, IndexEntry | None] = {}
        if any(revert.entries for revert in entry.reverts):
            entries = _index_changes(workspace, transaction.lock_index(), entry, touched)
        writes = _writes(workspace, entry, touched)
        if touched and not force:
            hint = "undo those later changes first, or reverse the patch with -R"
            message = "has changed since the apply"
            paths = dict.fromkeys(touched)
            raise RefusedError(*(Problem("stale-base", message, hint, path) for path in paths))
        copies = {
            write.path: (f"rescued/{transaction.id}.{number}", write.old.data)
            for number, write in enumerate(writes)
            if write.old and write.path in touched
        }
        transaction.write(
            Work(
                writes,
                entries,
                old_folders=[revert.path for revert in entry.reverts if _added_submodule(revert)],
                state_files=dict(copies.values()),
                obsolete_state=entry.state_files,
            )
        )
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
    workspace: Workspace, index: Index, entry: Entry, touched: list[str]
) -> dict[str, IndexEntry | None]:
    repository = workspace.require_repository()
    changes = {}
    for revert in entry.reverts:
        if revert.entries is None:
            continue
        before, after = (side and IndexEntry(*side) for side in revert.entries)
        index.require_merged(revert.path)
        if index.get(revert.path) != after:
            touched.append(revert.path)
        if before and before.mode != GITLINK and repository.find_blob(before.id) is None:
            # It was staged, but never committed, and `git gc` has removed it since.
            saved = Journal(workspace).saved_version(entry, before.id)
            repository.store("blob", repository.require(before.id) if saved is None else saved)
        changes[revert.path] = before
    return changes


def _writes(workspace: Workspace, entry: Entry, touched: list[str]) -> list[Write]:
    top = workspace.place.top
    trusts_modes = workspace.config.flag("core.fileMode", True)
    own = {os.path.join(top, revert.path) for revert in entry.reverts}
    writes = []
    for revert in entry.reverts:
        if revert.worktree is None:
            continue
        path = os.path.join(top, revert.path)
        current = disk.read(path) if disk.is_reachable(top, revert.path) else None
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
        restored = _saved_file(workspace, revert)
        if current or restored:
            writes.append(Write(revert.path, current, restored))
    return writes


def _saved_file(workspace: Workspace, revert: Revert) -> DiskFile | None:
    if revert.backup is None or revert.worktree is None:
        return None
    saved = disk.read(os.path.join(workspace.state, revert.backup))
    if saved is None or saved.fingerprint != revert.worktree[0]:
        raise _lost(revert.path)
    return saved._replace(mode=revert.modes[0])


def _lost(path: str) -> GitPatchError:
    message = f"its earlier content, in the folder '{SAVED}' of the journal, is gone or changed"
    return failure("io", message, "reverse the patch with -R instead", path=path)
