"""How much of a commit its records account for."""

from collections import Counter

from gitpatch.anchors import split_lines
from gitpatch.engine.linemap import diff_blocks
from gitpatch.records.audit import Audit, Traced
from gitpatch.records.digested import Digested
from gitpatch.records.record import digests
from gitpatch.records.versions import OPAQUE
from gitpatch.repo.history import Delta

_LABELLED_MARKERS = (b"<<<<<<< ", b"||||||| ", b">>>>>>> ")


def coverage(audit: Audit, is_merge: bool = False) -> float:
    """The share, from 0 to 100, of the changed lines that the records account for."""
    by_start = {t.thread.start: t for t in audit.traced if not t.thread.is_copy}
    by_end = {t.thread.end: t for t in audit.traced}
    pairs = [
        (delta, by_start.get(delta.old_path), by_end.get(delta.new_path)) for delta in audit.deltas
    ]
    never_held = sum(v.missing for finding in audit.findings for v in finding.verdicts)
    if is_merge:
        # The markers that a merge's records cite had other labels than those made here.
        never_held = 0
        for traced in audit.traced:
            lines = split_lines(audit.digested.data(traced.old))
            for marker in digests(line for line in lines if line.startswith(_LABELLED_MARKERS)):
                del traced.replay.removed[marker]
    if not never_held and all(_is_explained(*pair) for pair in pairs):
        return 100.0
    covered = total = 0
    for pair in pairs:
        changed, uncovered = _count(audit.digested, *pair)
        total += changed
        covered += changed - uncovered
    # Rounding must not turn a gap into full coverage.
    return 1000 * covered // (total + never_held) / 10


def _count(
    digested: Digested, delta: Delta, start: Traced | None, end: Traced | None
) -> tuple[int, int]:
    """The lines that one file's change counts for, and how many of them are uncovered."""
    units = _units_beyond_lines(delta, start, end)
    old, new = digested.lines(delta.old), digested.lines(delta.new)
    sides = [traced for traced, entry in ((start, delta.old), (end, delta.new)) if entry]
    if old is None or new is None or any(t and OPAQUE in t.replay.added for t in sides):
        if (delta.old and delta.old.id) != (delta.new and delta.new.id):
            units.append(all(traced and not traced.replay.unexplained for traced in sides))
        return len(units), units.count(False)
    blocks = diff_blocks(digested.data(delta.old), digested.data(delta.new))
    removed = Counter(line for block in blocks for line in old[block.old_start : block.old_end])
    added = Counter(line for block in blocks for line in new[block.new_start : block.new_end])
    if not blocks and not units:
        units.append(all(sides))
    uncovered = (removed & start.replay.removed if start else removed).total()
    uncovered += (added & end.replay.added if end else added).total()
    return removed.total() + added.total() + len(units), uncovered + units.count(False)


def _is_explained(delta: Delta, start: Traced | None, end: Traced | None) -> bool:
    sides = [traced for traced, entry in ((start, delta.old), (end, delta.new)) if entry]
    return all(
        traced and not traced.replay.added and not traced.replay.removed for traced in sides
    ) and all(_units_beyond_lines(delta, start, end))


def _units_beyond_lines(delta: Delta, start: Traced | None, end: Traced | None) -> list[bool]:
    """A rename and a change of mode count as a line each. True means covered."""
    units = []
    records = end.thread.records if end else []
    if delta.old_path != delta.new_path:
        named = any(record.action != "modify" for record in records)
        units.append(named and start is not None)
    if delta.old and delta.new and delta.old.mode != delta.new.mode:
        modes = [record.mode for record in records if record.mode]
        inherited = end.old.mode if end and end.old else 0
        units.append((modes[-1] if modes else f"{inherited:o}") == f"{delta.new.mode:o}")
    return units
