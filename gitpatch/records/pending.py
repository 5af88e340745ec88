"""Find which of the journal's pending edits a change of the tree holds."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from gitpatch.engine.files import File
from gitpatch.engine.linemap import quick_blocks
from gitpatch.journal.entry import FileEdit, JournalEntry
from gitpatch.journal.store import Journal
from gitpatch.patch.model import REGULAR
from gitpatch.records.account import FileAccount, FileDiff, Origin, record_id
from gitpatch.records.derive import derive
from gitpatch.records.renames import Histories
from gitpatch.repo import history
from gitpatch.repo.history import Delta
from gitpatch.repo.index import TreeEntry
from gitpatch.repo.sources import TreeSource, load

_CONFLICT_LABEL = re.compile(rb"^(<{7}|>{7}|\|{7}) .*", re.MULTILINE)


class PendingEdit(NamedTuple):
    """One file's edit, with the journal entry that it belongs to."""

    entry: JournalEntry
    number: int
    """Its position among the entry's edits."""

    @property
    def edit(self) -> FileEdit:
        return self.entry.edits[self.number]

    @property
    def key(self) -> tuple[str, int]:
        return self.entry.id, self.number

    @property
    def path(self) -> str:
        return self.edit.path

    @property
    def old_path(self) -> str | None:
        return self.edit.old_path

    @property
    def order(self) -> str:
        return self.entry.id

    @property
    def creates(self) -> bool:
        return self.edit.before is None


class EditedFile(NamedTuple):
    """A changed file, and what the pending edits have to do with it."""

    account: FileAccount
    held: dict[str, PendingEdit]
    """The edits that the change holds, by their id in the account, oldest first."""
    finished: list[PendingEdit]
    """Those of which the new version lacks nothing."""

    @property
    def present(self) -> list[PendingEdit]:
        """The edits that the new version has, also where the parent has the same change."""
        edits = {pending.key: pending for pending in (*self.held.values(), *self.finished)}
        return [edits[key] for key in sorted(edits)]


def pending_edits(journal: Journal) -> list[PendingEdit]:
    """Return the journal's edits, oldest first."""
    return [PendingEdit(e, number) for e in journal.entries() for number in range(len(e.edits))]


def versions_of(journal: Journal, pending: PendingEdit) -> FileDiff | None:
    """Return an edit's two versions. None if one of them is lost."""
    edit = pending.edit
    old_path = edit.old_path or edit.path
    files: list[File | None] = []
    for side in edit.before, edit.after:
        if side and not (side.id and side.mode):
            # Version 1 left out modes, and the base of what a commit had left of a change.
            repository = journal.workspace.require_repository()
            head = edit.head if edit.head and repository.read(edit.head) else None
            committed = TreeSource.of_commit(repository, head).entry(old_path) or TreeEntry(
                REGULAR, ""
            )
            side = TreeEntry(side.mode or committed.mode, side.id or committed.id)
        data = side and journal.content(side.id)
        if side and data is None:
            return None
        files.append(side and File(data or b"", side.mode, side.id))
    return FileDiff(old_path, edit.path, *files)


class PendingChange:
    """A change on top of commit `head`: one that is staged or committed, or the worktree's."""

    def __init__(
        self,
        journal: Journal,
        head: str | None,
        deltas: Iterable[Delta],
        read_new: Callable[[str], File | None] | None = None,
    ) -> None:
        """Match the edits to `deltas`. `read_new` gives new files that the object store lacks."""
        self.journal = journal
        self.repository = journal.workspace.require_repository()
        self.head = head
        self._read_new = read_new
        self._names: dict[tuple[str, int], str] = {}
        edits = pending_edits(journal)
        deltas = list(deltas)
        self._matched = list(Histories(edits).match(deltas, self._arrived_renames(edits, deltas)))

    def name_edits_as_in(self, other: "PendingChange") -> None:
        """Give the edits the ids that they have in `other`. A trailer may name those already."""
        held = (item for file in other.edited.values() for item in file.held.items())
        self._names = {pending.key: name for name, pending in held}

    @cached_property
    def edited(self) -> dict[Delta, EditedFile]:
        """The changed files that have pending edits."""
        return {
            delta: follow_edits(self.journal, self.diff(delta), edits, self._names)
            for delta, edits in self._matched
            if edits
        }

    @property
    def deltas(self) -> list[Delta]:
        return [delta for delta, _ in self._matched]

    @property
    def held(self) -> list[PendingEdit]:
        return [pending for file in self.edited.values() for pending in file.held.values()]

    @property
    def present(self) -> list[PendingEdit]:
        return [pending for file in self.edited.values() for pending in file.present]

    def diff(self, delta: Delta) -> FileDiff:
        """Read both versions of a changed file."""
        old = delta.old and load(self.repository, delta.old)
        if self._read_new:
            return FileDiff(delta.old_path, delta.new_path, old, self._read_new(delta.new_path))
        return FileDiff(
            delta.old_path, delta.new_path, old, delta.new and load(self.repository, delta.new)
        )

    def accounts(self) -> list[FileAccount]:
        """Return the account of every changed file."""
        return [
            self.edited[delta].account if edits else FileAccount.wholly_by(None, self.diff(delta))
            for delta, edits in self._matched
        ]

    def _arrived_renames(self, edits: list[PendingEdit], deltas: list[Delta]) -> dict[str, str]:
        changed = history.changed_paths(deltas)
        heads = {p.edit.head for p in edits if p.path not in changed} - {self.head, None}
        return {
            new: old
            for head in heads
            if head and self.repository.read(head)
            for old, new in history.renames(self.repository, head, self.head)
            if old not in changed
        }


def follow_edits(
    journal: Journal,
    diff: FileDiff,
    edits: list[PendingEdit],
    names: Mapping[tuple[str, int], str] = {},
) -> EditedFile:
    """Work out which of a file's pending edits its change holds, and line by line."""
    by_id: dict[str, PendingEdit] = {}

    def accounts() -> Iterator[FileAccount]:
        for pending in edits:
            if versions := versions_of(journal, pending):
                entry = pending.entry
                # An edit that is committed in parts has an id for each.
                name = record_id(entry.id, pending.path, str(pending.edit.after), diff.ids[0])
                name = names.get(pending.key, name)
                by_id[name] = pending
                _relabel_conflicts(versions, diff)
                versions.blocks = quick_blocks(*versions.texts)
                edit = pending.edit
                is_unproved = edit.is_unproved and edit.after is not None
                origin = Origin(name, entry.source, entry.agent, edit.anchors, is_unproved)
                yield FileAccount.wholly_by(origin, versions)

    account, unfinished = derive(diff, accounts())
    finished = [pending for name, pending in by_id.items() if name not in unfinished]
    return EditedFile(account, {name: by_id[name] for name in account.origins}, finished)


def _relabel_conflicts(versions: FileDiff, diff: FileDiff) -> None:
    """Give an edit's conflict markers the labels that they have in git's own merge."""
    if b"<<<<<<< " in diff.texts[0]:
        labelled = {found[1]: found[0] for found in _CONFLICT_LABEL.finditer(diff.texts[0])}
        old, new = (
            _CONFLICT_LABEL.sub(lambda found: labelled.get(found[1], found[0]), text)
            for text in versions.texts
        )
        versions.texts = old, new


def committed_edits(journal: Journal, head: str | None) -> list[PendingEdit]:
    """Return the pending edits that `head` holds already, as after a commit without our hooks."""
    repository = journal.workspace.require_repository()
    edits = pending_edits(journal)
    earlier = {pending.edit.head for pending in edits} - {head}
    if not earlier or head is None:
        return []
    # After a reset or checkout to an older commit, that commit holds nothing of a later edit.
    earlier = {c for c in earlier if not (c and history.is_ancestor(repository, head, c))}
    edits = [pending for pending in edits if pending.edit.head in earlier]
    now = TreeSource.of_commit(repository, head)
    trees = {
        c: TreeSource.of_commit(repository, c if c and repository.read(c) else None)
        for c in earlier
    }
    # Only a commit that touched the file can hold an edit. Until then `undo` may need it.
    paths = {
        pending.path
        for pending in edits
        if trees[pending.edit.head].entry(pending.path) != now.entry(pending.path)
    }
    histories = Histories(edits)
    committed = []
    for path in paths:
        own = histories.leading_to(path)[1]
        then = trees[own[0].edit.head].read(own[0].old_path or own[0].path)
        committed += follow_edits(journal, FileDiff(path, path, then, now.read(path)), own).finished
    return committed


def drop_edits(
    journal: Journal,
    dropped: Iterable[PendingEdit],
    update: Callable[[PendingEdit], FileEdit] = lambda pending: pending.edit,
) -> None:
    """Take edits out of the journal, and keep the rest as `update` gives them."""
    keys = {pending.key for pending in dropped}
    left: dict[str, list[FileEdit]] = {entry.id: [] for entry in journal.entries()}
    for pending in pending_edits(journal):
        if pending.key not in keys:
            left[pending.entry.id].append(update(pending))
    journal.keep_only(left)
