"""What an apply leaves for later: its journal entry, and versions that a base may name."""

from collections.abc import Callable, Sequence

from xxhash import xxh3_128

from gitpatch.anchors import to_bytes
from gitpatch.engine.files import File
from gitpatch.engine.plan import Plan
from gitpatch.ops.batch import Batch, Input
from gitpatch.ops.options import Options, agent_of
from gitpatch.ops.target import Target
from gitpatch.patch.model import GITLINK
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
    saved, extra = _saved_versions(work, plan, transaction.id)
    entry = Entry(
        transaction.id,
        transaction.time // 10**9,
        receipt,
        [capture(step, transaction.id, head, agent) for step in plan.steps if not step.is_idle],
        _reverts(work, target, transaction.id),
        saved,
    )
    files = {**extra, entry.name: journal.encode(entry)}
    if not workspace.has_state(receipt):
        files[receipt] = b""
    return work._replace(state_files=files, keep_backups=True), entry


def store_versions(plan: Plan, target: Target, batch: Batch) -> None:
    """The index needs the new blobs. Otherwise they are kept so that their base can be found."""
    repository = target.workspace.require_repository()
    versions = [(path, new) for path, _, new in plan.changes if new]
    if any(section.base for diff in batch.diffs for section in diff):
        # More patches against the version that this one was written for may follow.
        versions += [(path, old) for path, old, _ in plan.changes if old]
    ignored = set() if target.index else repository.ignored({path for path, _ in versions})
    blobs = {f.id: f.data for path, f in versions if f.mode != GITLINK and path not in ignored}
    repository.store_blobs(blobs.values())


def _saved_versions(
    work: Work, plan: Plan, apply_id: str
) -> tuple[dict[str, tuple[str, int, int]], dict[str, bytes]]:
    """Most are the transaction's backups. The others go into one more file."""
    backups = {write.path: (number, write.old) for number, write in enumerate(work.writes)}
    saved = {}
    spill_name = f"{SAVED}/{apply_id}.versions"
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
    return saved, {spill_name: bytes(spill)} if spill else {}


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
