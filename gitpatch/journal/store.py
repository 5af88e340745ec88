"""Read and prune a worktree's journal. Change it only while holding the worktree's lock."""

import os
import time
from collections.abc import Container, Iterator, Mapping
from contextlib import suppress

from gitpatch.engine.files import GITLINK_PREFIX, blob_id
from gitpatch.errors import Notice
from gitpatch.journal.entry import FOLDER, FileEdit, JournalEntry, decode, encode
from gitpatch.journal.readings import forget_readings
from gitpatch.journal.versions import Location, Pack, apply_difference
from gitpatch.repo import disk
from gitpatch.repo.intent import SAVED
from gitpatch.repo.workspace import Workspace, new_id

LIFETIME = 30 * 24 * 3600

_UNDO_FLOOR = "undo-floor"
_CACHED_VERSIONS = 4

_newest: dict[str, tuple[int, str]] = {}
"""For each state folder: when the journal's folder last changed, and the entry that did it."""


class Journal:
    """The journal as it was when first asked. Entries are read newest first, and only as needed."""

    def __init__(self, workspace: Workspace, for_an_apply: bool = False) -> None:
        self.workspace = workspace
        self.notices: list[Notice] = []
        """One for each entry that could not be read. Such entries are left alone."""
        self._state = os.path.join(workspace.state, "")
        self._unread = self._read_entries(self._names(for_an_apply))
        self._entries: list[JournalEntry] = []
        self._locations: dict[str, Location] = {}
        self._by_prefix: dict[str, list[str]] = {}
        self._cache: dict[str, bytes] = {}

    def entries(self) -> list[JournalEntry]:
        """Return the entries that have not expired, oldest first."""
        return [entry for entry in self.newest_first() if not _is_expired(entry)][::-1]

    def newest_first(self) -> Iterator[JournalEntry]:
        """Yield all entries, expired ones too."""
        at = 0
        while at < len(self._entries) or self._read_one_more():
            yield self._entries[at]
            at += 1

    def content(self, version: str) -> bytes | None:
        """Return a version by its full id, from the journal or else from the object store."""
        if version not in self._cache:
            data = self._rebuild(version)
            if data is None or not self._has_id(data, version):
                return self.workspace.require_repository().find_blob(version)
            if len(self._cache) == _CACHED_VERSIONS:
                del self._cache[next(iter(self._cache))]
            self._cache[version] = data
        return self._cache[version]

    def find_version(self, abbreviation: str) -> bytes | None:
        """Return a version that a pending edit read or wrote, by the start of its id."""
        while True:
            for version in self._by_prefix.get(abbreviation[:4], ()):
                if version.startswith(abbreviation):
                    return self.content(version)
            if not self._read_one_more():
                return None

    def keep_only(self, edits: Mapping[str, list[FileEdit]]) -> None:
        """Replace the edits of the entries with these ids. Drop emptied and expired entries."""
        kept: set[str] = set()
        dropped = []
        for entry in reversed(list(self.newest_first())):
            left = [] if _is_expired(entry) else edits.get(entry.id, entry.edits)
            if len(left) < len(entry.edits) or any(edit.partly_committed for edit in left):
                self._raise_undo_floor(entry)
            if left:
                updated = self._standing_on(kept, entry._replace(edits=left))
                if updated != entry:
                    self._write(entry.name, encode(updated), like=entry.name)
                kept.update(updated.versions)
            else:
                dropped.append(entry)
        # Each entry's own file goes last, so that a kill leaves no saved file that nothing names.
        for name in (name for entry in dropped for name in entry.state_files):
            disk.remove(self._state + name)
        if dropped:
            forget_readings(self.workspace)

    def can_undo(self, entry: JournalEntry) -> bool:
        """Whether neither this entry nor a later one was committed or forgotten."""
        try:
            return entry.id.encode() > disk.read_bytes(self._state + _UNDO_FLOOR)
        except FileNotFoundError:
            return True

    def _standing_on(self, kept: set[str], entry: JournalEntry) -> JournalEntry:
        """Return the entry with whole copies of what it needs from entries that are dropped."""
        sides = (side for edit in entry.edits for side in (edit.before, edit.after))
        needed = {side.id for side in sides if side} | {revert.version for revert in entry.reverts}
        needed |= {location.parent for location in entry.versions.values()}
        pack = Pack(f"{SAVED}/{new_id()}.versions")
        for version in needed - kept - entry.versions.keys():
            if (
                version
                and version in self._locations
                and (data := self.content(version)) is not None
            ):
                pack.add(version, data)
        if not pack.locations:
            return entry
        self._write(pack.file, bytes(pack.data), like=entry.name)
        return entry._replace(versions=entry.versions | pack.locations)

    def _write(self, name: str, data: bytes, like: str) -> None:
        found = os.stat(self._state + like)
        disk.replace(
            self._state + name, disk.DiskFile(data, found.st_mode, (found.st_uid, found.st_gid))
        )

    def _rebuild(self, version: str) -> bytes | None:
        """Follow the differences back to a whole version, and apply them in turn."""
        differences: dict[Location, bytes] = {}
        data = None
        while data is None:
            location = self._locate(version, differences)
            if location is None:
                return None
            try:
                stored = disk.read_part(
                    self._state + location.file, location.offset, location.length
                )
            except PermissionError:
                return None
            if location.parent is None:
                data = stored
            else:
                differences[location], version = stored, location.parent
                data = self._cache.get(version)
        for difference in reversed(differences.values()):
            data = apply_difference(data, difference)
        return data

    def _locate(self, version: str, used: Container[Location]) -> Location | None:
        """Return the oldest known place of a version. An edit and its reversal form a cycle."""
        while version not in self._locations or self._locations[version] in used:
            if not self._read_one_more():
                return None
        return self._locations[version]

    def _has_id(self, data: bytes, version: str) -> bool:
        # The backups of version 1 go by their file's name, and `undo` checks those.
        return (
            "/" in version
            or data.startswith(GITLINK_PREFIX + version.encode())
            or blob_id(data, self.workspace.algorithm) == version
        )

    def _read_one_more(self) -> bool:
        entry = next(self._unread, None)
        if entry:
            self._entries.append(entry)
            self._locations |= entry.versions
            for version in entry.versions:
                self._by_prefix.setdefault(version[:4], []).append(version)
        return entry is not None

    def note_newest(self, entry: JournalEntry) -> None:
        """Remember the newest entry, so that the next apply need not list the folder.

        The caller holds the lock.
        """
        with suppress(OSError):
            _newest[self._state] = os.stat(self._state + FOLDER).st_mtime_ns, f"{entry.id}.json"

    def _names(self, trusts_memory: bool) -> Iterator[str]:
        """Yield the entries' file names, newest first.

        Memory can miss an entry from the same clock tick. For an apply, that costs only space.
        """
        changed, known = _newest.get(self._state, (0, "")) if trusts_memory else (0, "")
        with suppress(FileNotFoundError):
            if known and os.stat(self._state + FOLDER).st_mtime_ns != changed:
                known = ""
            yield from [known] if known else []
            names = sorted(os.listdir(self._state + FOLDER), reverse=True)
            yield from (name for name in names if name.endswith(".json") and name != known)

    def _read_entries(self, names: Iterator[str]) -> Iterator[JournalEntry]:
        for name in names:
            path = f"{self._state}{FOLDER}/{name}"
            try:
                yield decode(disk.read_bytes(path))
            except (FileNotFoundError, PermissionError):
                # Another user's entry is as private as the files that it is about.
                continue
            except (ValueError, TypeError, LookupError):
                message = f"{path} is damaged, or from a later version, and is ignored"
                self.notices.append(Notice("journal", message))

    def _raise_undo_floor(self, entry: JournalEntry) -> None:
        if self.can_undo(entry):
            disk.replace(self._state + _UNDO_FLOOR, disk.plain(entry.id.encode()))
            self.workspace.sharing.share(self._state + _UNDO_FLOOR)


def _is_expired(entry: JournalEntry) -> bool:
    return time.time() - entry.time > LIFETIME
