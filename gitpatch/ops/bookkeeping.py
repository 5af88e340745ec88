"""What an apply leaves for later: its journal entry, and the versions that it read and wrote."""

from collections.abc import Callable, Sequence

from xxhash import xxh3_128

from gitpatch.anchors import to_bytes
from gitpatch.engine.files import File
from gitpatch.engine.plan import Plan
from gitpatch.ops.batch import Input
from gitpatch.ops.options import Options, agent_of
from gitpatch.ops.target import Target
from gitpatch.records import journal
from gitpatch.records.capture import capture
from gitpatch.records.journal import Entry, Revert
from gitpatch.repo.intent import SAVED, backup_name
from gitpatch.repo.transaction import Transaction, Work


def receipt_name(
    inputs: Sequence[Input], options: Options, paths: list[str], read: Callable[[str], File | None]
) -> str:
    """Name an input together with the state of the files that it is about."""
    digest = xxh3_128(bytes([options.reverse, options.cached]))
    for data, _ in inputs:
        digest.update(data)
    versions = ((path, file and (file.id, file.mode)) for path in paths for file in [read(path)])
    digest.update(to_bytes(repr(list(versions))))
    return f"{SAVED}/applied-{digest.hexdigest()}"


def with_journal_entry(
    work: Work, plan: Plan, target: Target, options: Options, transaction: Transaction, receipt: str
) -> tuple[Work, Entry]:
    workspace = target.workspace
    head = workspace.require_repository().read_ref("HEAD")
    agent = agent_of(options, workspace)
    if workspace.has_state(receipt):
        # An earlier run of this patch, since restored or stashed, owns that name.
        receipt = f"{SAVED}/{transaction.id}.versions"
    saved, spill = _saved_versions(work, plan, transaction.id, receipt)
    entry = Entry(
        transaction.id,
        transaction.time // 10**9,
        receipt,
        [capture(step, transaction.id, head, agent) for step in plan.steps if not step.is_idle],
        _reverts(work, target, transaction.id),
        saved,
    )
    files = {receipt: spill, entry.name: journal.encode(entry)}
    return work._replace(state_files=files, keep_backups=True), entry


def _saved_versions(
    work: Work, plan: Plan, apply_id: str, spill_name: str
) -> tuple[dict[str, tuple[str, int, int]], bytes]:
    """Most old versions are the transaction's backups. All others go into one file."""
    backups = {write.path: (number, write.old) for number, write in enumerate(work.writes)}
    saved = {}
    spill = bytearray()
    for step in plan.steps:
        if step.old and step.old.id not in saved:
            data = step.old.data
            number, raw = backups.get(step.old_path or "", (0, None))
            if raw and raw.data == data:
                saved[step.old.id] = (backup_name(apply_id, number), 0, len(data))
            else:
                saved[step.old.id] = (spill_name, len(spill), len(data))
                spill += data
    for _, _, new in plan.changes:
        # The next patch will name this as its base, perhaps after someone has changed the file.
        if new and new.id not in saved and not work.index_changes:
            saved[new.id] = (spill_name, len(spill), len(new.data))
            spill += new.data
    return saved, bytes(spill)


def _reverts(work: Work, target: Target, apply_id: str) -> list[Revert]:
    reverts = {
        path: Revert(
            path,
            (old and old.fingerprint, new and new.fingerprint),
            old and backup_name(apply_id, number),
            (old.mode if old else 0, new.mode if new else 0),
        )
        for number, (path, old, new) in enumerate(work.writes)
    }
    for path, entry in work.index_changes.items():
        before = target.index.get(path) if target.index else None
        reverts[path] = reverts.get(path, Revert(path))._replace(entries=(before, entry))
    return list(reverts.values())
