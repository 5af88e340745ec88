"""Define a journal entry, and read and write its file. Version 1 is read into the same model."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from gitpatch.journal.versions import Location
from gitpatch.patch.model import REGULAR
from gitpatch.repo.index import TreeEntry

FOLDER = "journal"
_VERSION = 2
_STATE_FILE = re.compile(r"(?:journal|saved)/\w[\w.-]*")


class FileEdit(NamedTuple):
    """What was done to one file. The journal holds both versions."""

    path: str
    action: str
    """`create`, `modify`, `delete`, `rename` or `copy`."""
    before: TreeEntry | None = None
    after: TreeEntry | None = None
    anchors: tuple[str, ...] = ()
    cited: tuple[int, ...] = ()
    """The indexes, in `before`, of the lines that a patch cited and kept."""
    old_path: str | None = None
    """For a rename."""
    head: str | None = None
    """The last commit that the author's copy of the worktree is known to hold."""
    partly_committed: bool = False
    is_unproved: bool = False
    """It deletes or rewrites a whole file, and nothing shows which version its author had read."""
    blocks: Sequence[Sequence[int]] = ()
    """See `KnownChange`. Only a patch with text hunks has them."""


class Revert(NamedTuple):
    """How to take back what was done to one path."""

    path: str
    worktree: tuple[str | None, str | None] | None = None
    """The fingerprints before and after, if the worktree was written."""
    version: str | None = None
    """The id of the earlier bytes on disk."""
    modes: tuple[int, int] = (0, 0)
    """`st_mode` before and after."""
    entries: tuple[tuple[int, str] | None, tuple[int, str] | None] | None = None
    """The entries before and after, if the index was written."""
    owner: tuple[int, int] | None = None
    skipped_worktree: bool = False
    """Whether the earlier entry had that flag, as outside a sparse checkout."""


class JournalEntry(NamedTuple):
    """One apply, or one other recorded change."""

    id: str
    """Ids sort by time."""
    time: int
    source: str
    """`patch`, `edit` or `command`."""
    agent: str | None
    edits: list[FileEdit]
    """Those that still wait for a commit."""
    reverts: list[Revert]
    versions: dict[str, Location]
    ancestors: list[str]
    """The first parents of HEAD at the time, in case `git gc` removes that commit."""
    marker: str | None = None
    """An empty file, named by a hash of the patch and its result, that detects a repeated apply."""

    @property
    def name(self) -> str:
        return f"{FOLDER}/{self.id}.json"

    @property
    def state_files(self) -> list[str]:
        """Its files, the entry itself last."""
        files = {location.file for location in self.versions.values()} | {self.marker}
        return [*sorted(filter(None, files)), self.name]


def encode(entry: JournalEntry) -> bytes:
    fields = {"v": _VERSION, **entry._asdict()}
    return json.dumps(fields, separators=(",", ":"), check_circular=False).encode() + b"\n"


def decode(data: bytes) -> JournalEntry:
    """Read an entry's file.

    Raise ValueError, TypeError or LookupError if it is damaged or unknown.
    """
    fields = json.loads(data)
    version = fields["v"]
    if version not in (1, _VERSION):
        raise ValueError(version)
    entry = _from_version_1(fields) if version == 1 else _from_version_2(fields)
    # An entry may come from a sandbox, and its files are read and removed.
    if not all(map(_STATE_FILE.fullmatch, entry.state_files)):
        raise ValueError(entry.id)
    return entry


def _from_version_2(fields: Any) -> JournalEntry:
    entry = JournalEntry(*(fields[name] for name in JournalEntry._fields))
    return entry._replace(
        edits=[_edit(FileEdit(*edit)) for edit in entry.edits],
        reverts=[Revert(*revert) for revert in entry.reverts],
        versions={name: Location(*location) for name, location in entry.versions.items()},
    )


def _edit(edit: FileEdit) -> FileEdit:
    before, after = (side and TreeEntry(*side) for side in (edit.before, edit.after))
    return edit._replace(before=before, after=after, anchors=tuple(edit.anchors))


def _from_version_1(fields: Any) -> JournalEntry:
    """Convert an entry of version 1, which held a record and whole copies for each file."""
    versions = {name: Location(*location) for name, location in fields["saved"].items()}
    reverts = [Revert(*revert) for revert in fields["reverts"]]
    # A backup was a file of its own, so its name serves as its id.
    versions |= {
        revert.version: Location(revert.version, 0, -1) for revert in reverts if revert.version
    }
    records = [record for record, _, _ in fields["pending"]]
    return JournalEntry(
        id=fields["id"],
        time=fields["time"],
        source="patch",
        agent=records[0].get("agent") if records else None,
        edits=[_edit_from_version_1(record, head) for record, head, _ in fields["pending"]],
        reverts=reverts,
        versions=versions,
        ancestors=[],
        marker=fields["receipt"],
    )


def _edit_from_version_1(record: Any, head: str | None) -> FileEdit:
    action, changes = record["action"], record["changes"]
    # It named a mode only if that changed. What a commit left of a change has no base.
    before = None if action in ("create", "copy") else TreeEntry(0, record.get("base", ""))
    mode = int(record["mode"], 8) if "mode" in record else REGULAR if before is None else 0
    return FileEdit(
        path=record["path"],
        action=action,
        before=before,
        after=TreeEntry(mode, record["result"]) if "result" in record else None,
        anchors=tuple(anchor for change in changes for anchor in change["anchors"]),
        old_path=record["from"] if action == "rename" else None,
        head=head,
    )
