"""Bring the index up to date with a commit of one writer's lines.

Invariant: what others had staged stays staged, and the index never stages a revert.
"""

from functools import partial

from gitpatch.errors import Problem, RefusedError, failure
from gitpatch.lines.picking import is_left, restaged
from gitpatch.lines.seen import merged
from gitpatch.lines.uncommitted import UNKNOWN, Line, size_of
from gitpatch.log.model import as_version, entry_of
from gitpatch.log.staged import stager_of
from gitpatch.log.store import Log
from gitpatch.log.writers import Writers
from gitpatch.ops.commit.making import Entries, changed_by_hooks
from gitpatch.ops.commit.selection import OwnFiles, Picked
from gitpatch.ops.who import OwnChanges
from gitpatch.repo.index import Index, TreeEntry
from gitpatch.repo.transaction import Transaction, WriteSet


class Staging:
    """Works out the new entries at once, and writes them just before HEAD moves."""

    def __init__(
        self,
        log: Log,
        writers: Writers,
        own: OwnChanges,
        selection: OwnFiles,
        picked: list[Picked],
    ) -> None:
        self._log, self._writers, self._selection = log, writers, selection
        self._own = own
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
        if staged == committed:
            return None
        if staged is None:
            return file.path, None
        is_own = partial(self._is_own_in_index, file.path)
        lines, facts = file.lines_in(as_version(staged))
        name = None
        if entry and data is not None:
            if (text := restaged(file.lines, lines, is_own)) is not None:
                name = self._log.repository.store("blob", text)
        elif entry and committed and entry.id == committed.id:
            name = staged.id
        elif not any(size_of(it) and is_left(it, is_own) for it in (*lines, *facts)):
            return None
        if not (entry and name):
            message = "someone has staged another change of that place, which the worktree lacks"
            hint = "see `git diff --cached`; leave this file until that is committed or unstaged"
            raise failure("overlap", message, hint, path=file.path)
        is_their_mode = committed is not None and staged.mode != committed.mode
        return file.path, TreeEntry(staged.mode if is_their_mode else entry.mode, name)

    def _is_own_in_index(self, path: str, line: Line) -> bool:
        if line.change == UNKNOWN and (stager := stager_of(self._log, path)):
            return self._own.is_meant(stager.writer)
        return self._selection.is_picked(line)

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
