"""Divide the journal into what a commit contains and what goes on waiting."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from gitpatch.records.audit import Audit, Finding
from gitpatch.records.journal import Entry, Journal, Pending
from gitpatch.records.record import NEIGHBOURS, Change, Record, sealed
from gitpatch.records.replay import Fate, Verdict
from gitpatch.records.staleness import Conflict, Drift, is_staged_reformatted
from gitpatch.repo.history import Delta
from gitpatch.repo.interface import Repository
from gitpatch.repo.sources import StoredSource, TreeSource


class Settlement(NamedTuple):
    records: list[Record]
    """For the commit's note."""
    waiting: dict[str, list[Pending]]
    """What is left of each entry, by its id."""
    conflicts: list[Conflict]
    """The stale changes that the commit contains."""
    left_out: list[tuple[str, Pending]]
    """Added lines that were not staged with the rest of their change, with their entry's id."""


def settle(
    journal: Journal,
    entries: Sequence[Entry],
    head: str | None,
    new: StoredSource,
    deltas: Sequence[Delta],
    only_certain: bool = False,
) -> Settlement:
    """`new` is what is committed on top of `head`."""
    old = TreeSource.of_commit(new.repository, head)
    drift = Drift(new.repository, journal, head)
    records = [pending.record for entry in entries for pending in entry.pending]
    audit = Audit(records, old, new, deltas)
    findings = {id(f.record): f for f in audit.findings if f.certain or not only_certain}
    settlement = Settlement([], {}, [], [])
    for stashed in _stashed(list(findings.values()), new.repository):
        del findings[id(stashed.record)]
    for entry in entries:
        waiting = settlement.waiting[entry.id] = []
        for pending in entry.pending:
            finding = findings.get(id(pending.record))
            if finding is None:
                waiting.append(pending)
                continue
            conflicts = drift.conflicts(entry, pending, finding.old_path)
            stale = [c for c in conflicts if _is_committed(c, pending, finding, old, new)]
            settlement.conflicts.extend(stale)
            committed, rest = _divide(pending, finding, conflicts, stale)
            if committed:
                settlement.records.append(committed)
                settlement.left_out.extend((entry.id, part) for part in _left_out(pending, finding))
            if rest:
                waiting.append(rest)
    # An earlier attempt with the same result would otherwise wait in vain.
    done = {_content(record) for record in settlement.records if record.result}
    for waiting in settlement.waiting.values():
        waiting[:] = [pending for pending in waiting if _content(pending.record) not in done]
    return settlement


def _stashed(findings: list[Finding], repository: Repository) -> list[Finding]:
    """A patch that lies in a stash was not rewritten by whoever edited its lines meanwhile."""
    doubtful = [
        finding
        for finding in findings
        if finding.is_present
        and not finding.certain
        and not any(v.intact for v in finding.verdicts)
    ]
    if not doubtful:
        return []
    stashes = repository.git.attempt("rev-list", "--walk-reflogs", "refs/stash", "--").output
    trees = [TreeSource.of_commit(repository, stash) for stash in stashes.decode().split()]
    paths = {finding.record.path for finding in doubtful}
    held = {entry.id for tree in trees for path in paths if (entry := tree.entry(path))}
    # So does every patch that it builds on.
    for finding in reversed(findings):
        if finding.record.result in held:
            held.add(finding.record.base or "")
    return [finding for finding in doubtful if finding.record.result in held]


def _is_committed(
    conflict: Conflict, pending: Pending, finding: Finding, old: StoredSource, new: StoredSource
) -> bool:
    """Whether the commit holds the stale change's result."""
    verdict = finding.verdicts[conflict.change]
    if verdict.fate is Fate.LANDED:
        # The cited lines are there, and only a diff took their move for a change.
        return False
    if finding.certain or (verdict.fate is Fate.DISPLACED and verdict.intact):
        return True
    if not pending.record.changes:
        return False
    before, after = old.read(finding.old_path or ""), new.read(finding.new_path or "")
    return is_staged_reformatted(
        conflict,
        pending.texts[conflict.change],
        len(pending.record.changes[conflict.change].new),
        before.data if before else b"",
        after.data if after else b"",
    )


def _divide(
    pending: Pending, finding: Finding, conflicts: list[Conflict], stale: list[Conflict]
) -> tuple[Record | None, Pending | None]:
    record = pending.record
    overwriting = {conflict.change for conflict in stale}
    conflicting = {conflict.change for conflict in conflicts}

    def is_inside(at: int, verdict: Verdict) -> bool:
        if verdict.fate is Fate.LANDED or at in overwriting or finding.certain:
            return True
        return verdict.fate is Fate.DISPLACED and at not in conflicting

    inside = [at for at, verdict in enumerate(finding.verdicts) if is_inside(at, verdict)]
    if not inside and not finding.moved:
        return None, pending
    outside = sorted(set(range(len(record.changes))) - set(inside))
    numbers = {at: number for number, at in enumerate(inside)}
    own = {at for at in inside if finding.verdicts[at].fate is not Fate.LANDED} - overwriting
    if not record.changes and not record.binary:
        own = set()
    committed = finding.marked(record, {numbers[at] for at in own})._replace(
        changes=[record.changes[at] for at in inside if record.changes],
        result=None if outside else record.result,
        stale=frozenset(numbers[at] for at in overwriting),
    )
    mode = record.mode if record.action == "modify" and not finding.moved else None
    if not outside and mode is None:
        return sealed(committed), None
    rest = _part(record, [record.changes[at] for at in outside])._replace(mode=mode)
    if not outside:
        rest = rest._replace(base=record.result)
    return sealed(committed), Pending(rest, pending.head, [pending.texts[at] for at in outside])


def _part(record: Record, changes: list[Change]) -> Record:
    return record._replace(changes=changes, action="modify", source=None, mode=None)


def _left_out(pending: Pending, finding: Finding) -> list[Pending]:
    """Staging single lines can split a change. The rest of it becomes insertions."""
    insertions = []
    for change, verdict in zip(pending.record.changes, finding.verdicts, strict=False):
        if not verdict.left_out:
            continue
        above = change.before
        runs = [(out, [*run]) for out, run in groupby(change.new, verdict.left_out.__contains__)]
        for at, (out, run) in enumerate(runs):
            if not out:
                above = [*above, *run][-NEIGHBOURS:]
                continue
            kept = [line for later, lines in runs[at + 1 : at + 7] if not later for line in lines]
            below = [*kept, *change.after][:NEIGHBOURS]
            insertions.append(Change(change.line, change.anchors, above, [], run, below, []))
    if not insertions:
        return []
    rest = _part(pending.record, insertions)._replace(base="")
    return [Pending(rest, pending.head, [""] * len(insertions))]


def _content(record: Record) -> tuple[object, ...]:
    return record.path, record.action, record.base, record.result, record.mode, len(record.changes)
