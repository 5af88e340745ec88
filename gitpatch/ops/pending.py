"""`status` and `forget`: the patches that wait for a commit."""

from collections.abc import Sequence
from typing import NamedTuple

from gitpatch.errors import Notice
from gitpatch.records.journal import Journal
from gitpatch.records.record import Record
from gitpatch.records.staleness import Conflict, Drift
from gitpatch.repo.transaction import exclusive, recover
from gitpatch.repo.workspace import Workspace


class Waiting(NamedTuple):
    record: Record
    time: int
    conflicts: list[Conflict]
    """If there are any, the patch is stale."""


class Listing(NamedTuple):
    patches: list[Waiting]
    warnings: list[Notice]


def status(workspace: Workspace) -> Listing:
    notices = recover(workspace)
    repository = workspace.repository
    if repository is None:
        return Listing([], [*notices, Notice("no-repository", "only a repository has a journal")])
    journal = Journal(workspace)
    drift = Drift(repository, journal, repository.read_ref("HEAD"))
    patches = [
        Waiting(pending.record, entry.time, drift.conflicts(entry, pending))
        for entry in journal.entries()
        for pending in entry.pending
    ]
    return Listing(patches, [*notices, *journal.notices])


def forget(workspace: Workspace, names: Sequence[str]) -> Listing:
    """Drop the patches on these files or folders, or all. No file changes."""
    workspace.require_repository()
    folders = tuple(f"{workspace.place.locate(name)}/".removeprefix("./") for name in names) or (
        "",
    )

    def is_named(record: Record) -> bool:
        return any(f"{path}/".startswith(folders) for path in (record.path, record.source) if path)

    with exclusive(workspace) as held:
        journal = Journal(workspace)
        journal.drop_expired()
        dropped = []
        for entry in journal.entries():
            dropped += [
                Waiting(p.record, entry.time, []) for p in entry.pending if is_named(p.record)
            ]
            journal.keep_only(entry, [p for p in entry.pending if not is_named(p.record)])
        return Listing(dropped, [*held.notices, *journal.notices])
