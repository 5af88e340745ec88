"""`commit`: commit one writer's uncommitted lines, and no others.

Invariant: the worktree is not written, and what others had staged stays staged.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

from gitpatch.errors import Problem, RefusedError, failure
from gitpatch.lines.picking import is_left, restaged
from gitpatch.lines.seen import merged
from gitpatch.lines.uncommitted import size_of
from gitpatch.log.catch_up import catch_up
from gitpatch.log.model import as_version, entry_of
from gitpatch.log.store import Log
from gitpatch.log.writers import Writers
from gitpatch.ops.commit.making import Entries, NewCommit, changed_by_hooks
from gitpatch.ops.commit.selection import Picked, Selection
from gitpatch.ops.who import OwnChanges, left_notices
from gitpatch.repo.index import Index, TreeEntry
from gitpatch.repo.index_lock import locked_index
from gitpatch.repo.transaction import Transaction, WriteSet


class Committed(NamedTuple):
    commit: str
    paths: list[str]
    shared: list[str]
    """Those of them that still have uncommitted lines."""
    left: list[str]
    """The changed files of which the commit has nothing."""


def commit_own(log: Log, who: str, names: Sequence[str], message: str) -> Committed:
    """Commit a writer's lines in these files and folders, or in all."""
    _require_a_plain_commit(log)
    catch_up(log, is_whole=True)
    is_named, own = log.workspace.location.matcher(names), OwnChanges(log, who, names)
    # The slow part is done once here, so that under the lock it is only looked up.
    Selection(writers := Writers(log), is_named, own.is_taken)
    writers.save()
    with log.locked() as lock, ExitStack() as index_lock:
        index_lock.enter_context(locked_index(log.workspace))
        _require_a_plain_commit(log)
        catch_up(log, is_whole=True)
        selection = Selection(writers, is_named, own.is_taken)
        try:
            picked = selection.picked()
        finally:
            log.notices += left_notices(own.left, "To commit that too, name the file")
        if not picked:
            raise own.nothing_there()
        entries = _stored_entries(log, picked)
        staging = _Staging(log, writers, selection, picked)
        paths = [each.file.path for each in picked]
        whole = {p.file.path for p in picked if p.entry == entry_of(p.file.version)}
        new = NewCommit(log, lock, log.head)
        commit = new.make(entries, message, partial(staging.write, entries), may_hold_others=True)
        log.notices += new.conclude(commit, index_lock.close)
    left = sorted({file.path for file in selection.files}.difference(paths))
    return Committed(commit, paths, [path for path in paths if path not in whole], left)


def _require_a_plain_commit(log: Log) -> None:
    repository = log.repository
    if log.workspace.uses_spool:
        hint = "ask for this command to run outside the sandbox, or leave the commit to the user"
        raise failure("io", "git's folder is read-only, so no commit can be made", hint)
    is_merging = repository.is_in_progress("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD")
    if is_merging or repository.is_rebasing():
        hint = "conclude it or abort it first; `git status` says how"
        raise failure("denied", "a merge, rebase, cherry-pick or revert is in progress", hint)


def _stored_entries(log: Log, picked: list[Picked]) -> Entries:
    """Put the files into git's objects. Return their entries, and none for an old name."""
    entries: Entries = {each.old_path: None for each in picked}
    for file, _, entry, data in picked:
        if entry and data is None and (data := log.contents.get(entry.id)) is None:
            # The log has not kept it. It has no lines, so only all of it can be meant.
            if entry.id != (file.version and file.version.id):
                message = "the log lacks the version to commit"
                raise failure("io", message, "commit it with git", path=file.path)
            name = log.repository.git.line("hash-object", "-w", "--", file.path)
            entry = entry._replace(id=name)
        elif entry and data is not None:
            log.repository.store("blob", data)
        entries[file.path] = entry
    return entries


class _Staging:
    """Brings the index up to date with the commit, before HEAD moves to that."""

    def __init__(
        self, log: Log, writers: Writers, selection: Selection, picked: list[Picked]
    ) -> None:
        self._log, self._writers, self._selection = log, writers, selection
        self._parent, self._index = log.head, Index(log.repository)
        for each in picked:
            self._index.require_merged(each.file.path)
        self._with_theirs = dict(filter(None, map(self._with_staged, picked)))

    def write(self, planned: Entries, commit: str) -> None:
        log = self._log
        hooked = changed_by_hooks(log, self._parent, commit, planned)
        if problems := [p for path in sorted(hooked) for p in self._others_in(path, hooked[path])]:
            raise RefusedError(*problems)
        entries = planned | self._with_theirs
        parent = log.tree(self._parent)
        for path, entry in hooked.items():
            before = planned.get(path, parent.entry(path))
            staged = entries.get(path, self._index.get(path))
            entries[path] = entry if staged == before else self._merged(before, entry, staged)
        work = WriteSet(index_changes=entries, refreshes_index=True)
        Transaction(log.workspace, self._index).write(work)

    def _with_staged(self, picked: Picked) -> tuple[str, TreeEntry | None] | None:
        """Return the index's new entry for a file in which something was staged."""
        file, old_path, entry, data = picked
        committed = entry_of(file.base and file.base[1])
        staged = self._index.get(file.path) or self._index.get(old_path)
        if entry is None or staged in (committed, entry):
            return None
        if staged is None:
            return file.path, None
        is_their_mode = committed is not None and staged.mode != committed.mode
        if data is None:
            name = staged.id if committed and entry.id == committed.id else None
        else:
            lines, _ = file.lines_in(as_version(staged))
            text = restaged(file.lines, lines, self._selection.is_picked)
            name = self._log.repository.store("blob", text)
        mode = staged.mode if is_their_mode else entry.mode
        return (file.path, TreeEntry(mode, name)) if name else None

    def _merged(self, *entries: TreeEntry | None) -> TreeEntry | None:
        """Return the staged version with a hook's change."""
        before, after, staged = entries
        if not (before and after and staged):
            return staged
        repository = self._log.repository
        texts = (repository.require(each.id) for each in (before, after, staged))
        return staged._replace(id=repository.store("blob", merged(*texts)))

    def _others_in(self, path: str, entry: TreeEntry | None) -> list[Problem]:
        lines, facts = self._writers.of(path, self._parent).lines_in(as_version(entry))
        is_picked = self._selection.is_picked
        theirs = (
            it for it in (*lines, *facts) if it.change and size_of(it) and is_left(it, is_picked)
        )
        if (line := next(theirs, None)) is None:
            return []
        writer = self._writers.change(line.change or 0).writer
        message = f"a hook has staged uncommitted lines of {writer}"
        hint = "wait until those are committed, or have the hook stage nothing"
        return [Problem("overlap", message, hint, path)]
