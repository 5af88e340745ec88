"""The applies of one worktree that wait for their commit. Each is a file of its own."""

import json
import os
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

from gitpatch.engine.files import blob_id
from gitpatch.errors import Notice
from gitpatch.records.record import Record, from_fields, to_fields
from gitpatch.repo import disk
from gitpatch.repo.workspace import Workspace

VERSION = 1
FOLDER = "journal"
LIFETIME = 30 * 24 * 3600

_UNDO_FLOOR = "undo-floor"


class Pending(NamedTuple):
    record: Record
    head: str | None
    """The commit against which its cited lines are known to be fresh."""
    texts: list[str]
    """Each change's result without its whitespace, to recognise it once it is formatted."""


class Revert(NamedTuple):
    """How to take back what an apply did to one path."""

    path: str
    worktree: tuple[str | None, str | None] | None = None
    """The fingerprints before and after, if the worktree was written."""
    backup: str | None = None
    modes: tuple[int, int] = (0, 0)
    """`st_mode` before and after."""
    entries: tuple[tuple[int, str] | None, tuple[int, str] | None] | None = None
    """The entries before and after, if the index was written."""


class Entry(NamedTuple):
    id: str
    time: int
    receipt: str
    """The state file of saved versions. Its name tells the input again, should it come twice."""
    pending: list[Pending]
    reverts: list[Revert]
    saved: dict[str, tuple[str, int, int]]
    """By blob id, each version that the apply read or wrote: a state file, offset and length."""

    @property
    def name(self) -> str:
        return f"{FOLDER}/{self.id}.json"

    @property
    def state_files(self) -> list[str]:
        backups = {revert.backup for revert in self.reverts if revert.backup}
        return [self.name, self.receipt, *sorted(backups)]

    @property
    def is_expired(self) -> bool:
        return time.time() - self.time > LIFETIME


def encode(entry: Entry) -> bytes:
    pending = [(to_fields(record), head, texts) for record, head, texts in entry.pending]
    fields = {"v": VERSION, **entry._asdict(), "pending": pending}
    return json.dumps(fields, separators=(",", ":"), check_circular=False).encode() + b"\n"


class Journal:
    """Change it only while holding the worktree's lock."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._state = os.path.join(workspace.state, "")
        self._unread = self.newest_first()
        self._holders: dict[str, dict[str, Entry]] = {}
        self.notices: list[Notice] = []
        """One for each entry that could not be read. Such entries are left alone."""

    def entries(self) -> list[Entry]:
        """Oldest first, without those that expired."""
        return [entry for entry in self.newest_first() if not entry.is_expired][::-1]

    def newest_first(self) -> Iterator[Entry]:
        for name in sorted(self._names(), reverse=True):
            path = f"{self._state}{FOLDER}/{name}"
            try:
                yield _decode(json.loads(disk.read_bytes(path)))
            except FileNotFoundError:
                continue
            except (ValueError, TypeError, KeyError):
                message = f"{path} is damaged, or from a later version, and is ignored"
                self.notices.append(Notice("journal", message))

    def saved_version(self, entry: Entry, version: str) -> bytes | None:
        """In the object store, `git gc` would not keep it for long."""
        if version in entry.saved:
            name, offset, length = entry.saved[version]
            data = disk.read_part(self._state + name, offset, length)
            if blob_id(data, self._workspace.algorithm) == version:
                return data
        return self._workspace.require_repository().find_blob(version)

    def find_version(self, abbreviation: str) -> bytes | None:
        """A version that a pending apply read or wrote. Only as many entries are read as needed."""
        while True:
            for version, entry in self._holders.get(abbreviation[:4], {}).items():
                if version.startswith(abbreviation):
                    return self.saved_version(entry, version)
            older = next(self._unread, None)
            if older is None:
                return None
            for version in older.saved:
                self._holders.setdefault(version[:4], {}).setdefault(version, older)

    def keep_only(self, entry: Entry, pending: list[Pending]) -> None:
        """Take what was committed or forgotten out of an entry."""
        if [item.record for item in pending] != [item.record for item in entry.pending]:
            self._raise_undo_floor(entry)
        if not pending:
            self._remove(entry)
        elif pending != entry.pending:
            updated = disk.plain(encode(entry._replace(pending=pending)))
            disk.replace(self._state + entry.name, updated)

    def can_undo(self, entry: Entry) -> bool:
        """Not if this apply, or a later one, was committed or forgotten."""
        try:
            return entry.id.encode() > disk.read_bytes(self._state + _UNDO_FLOOR)
        except FileNotFoundError:
            return True

    def drop_expired(self) -> None:
        # An id starts with its time in nanoseconds, so fresh entries need not be read.
        limit = f"{max(time.time_ns() - LIFETIME * 10**9, 0):016x}"
        if any(name < limit for name in self._names()):
            for entry in [entry for entry in self.newest_first() if entry.is_expired]:
                self._remove(entry)

    def _names(self) -> list[str]:
        try:
            return [name for name in os.listdir(self._state + FOLDER) if name.endswith(".json")]
        except FileNotFoundError:
            return []

    def _raise_undo_floor(self, entry: Entry) -> None:
        if self.can_undo(entry):
            disk.replace(self._state + _UNDO_FLOOR, disk.plain(entry.id.encode()))

    def _remove(self, entry: Entry) -> None:
        # The entry goes last, so that a kill leaves no saved file that nothing names.
        for name in reversed(entry.state_files):
            disk.remove(self._state + name)


def _decode(fields: Any) -> Entry:
    if fields["v"] != VERSION:
        raise ValueError
    return Entry(
        fields["id"],
        fields["time"],
        fields["receipt"],
        [Pending(from_fields(record), head, texts) for record, head, texts in fields["pending"]],
        [Revert(*revert) for revert in fields["reverts"]],
        fields["saved"],
    )
