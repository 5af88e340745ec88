"""Hold records against a change of the whole tree: what became of each, and what is left."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from gitpatch.anchors import split_lines
from gitpatch.engine.linemap import diff_blocks
from gitpatch.records.digested import Digested
from gitpatch.records.record import Record, digests, in_order
from gitpatch.records.replay import ABSENT, Fate, Replay, Verdict, replay
from gitpatch.records.threads import Thread, follow
from gitpatch.repo.history import Delta
from gitpatch.repo.index import Entry
from gitpatch.repo.sources import StoredSource

_MAX_RIVAL_ATTEMPTS = 12
_LABELLED_MARKERS = (b"<<<<<<< ", b"||||||| ", b">>>>>>> ")
_PRESENT = (Fate.LANDED, Fate.DISPLACED)


class Finding(NamedTuple):
    record: Record
    verdicts: list[Verdict]
    """One for each change, or a single one if the record has none."""
    old_path: str | None
    new_path: str | None
    certain: bool = False
    """Whether the committed file is known, by its id, to descend from the record's result."""
    moved: bool = False
    """Whether its rename, copy, mode, creation or deletion is in the commit."""
    own: frozenset[int] = frozenset()
    """The record's `own` marks, unless the parent has changed beneath them."""

    def marked(self, record: Record, own: set[int]) -> Record:
        """`record`, with these changes put down to the commit's own unrecorded edits."""
        if not own:
            return record
        under = tuple(line for verdict in self.verdicts for line in verdict.replaced)
        return record._replace(own=frozenset(own), under=frozenset([under]))

    @property
    def is_present(self) -> bool:
        return self.moved or any(verdict.fate in _PRESENT for verdict in self.verdicts)


class _Traced(NamedTuple):
    thread: Thread
    old: Entry | None
    new: Entry | None
    replay: Replay


class Audit:
    def __init__(
        self,
        records: Sequence[Record],
        old: StoredSource,
        new: StoredSource,
        deltas: Sequence[Delta],
        digested: Digested | None = None,
    ) -> None:
        self._old, self._new = old, new
        self._deltas = deltas
        self._by_old = {delta.old_path: delta for delta in deltas if delta.old}
        self._by_new = {delta.new_path: delta for delta in deltas if delta.new}
        self._traced: list[_Traced] = []
        digested = digested or Digested(old.repository)
        self._lines, self._data = digested.lines, digested.data
        self.findings: list[Finding] = []
        """For the records on files that changed, less those that a rival superseded."""
        threads = follow(in_order(records))
        self._ends = {thread.end for thread in threads}
        for thread in threads:
            self._trace(thread)

    def coverage(self, is_merge: bool = False) -> float:
        """The share, from 0 to 100, of the changed lines that the records account for."""
        by_start = {t.thread.start: t for t in self._traced if not t.thread.is_copy}
        by_end = {t.thread.end: t for t in self._traced}
        pairs = [
            (delta, by_start.get(delta.old_path), by_end.get(delta.new_path))
            for delta in self._deltas
        ]
        never_held = sum(v.missing for finding in self.findings for v in finding.verdicts)
        if is_merge:
            # The markers that a merge's records cite had other labels than those made here.
            never_held = 0
            for traced in self._traced:
                lines = split_lines(self._data(traced.old))
                for marker in digests(line for line in lines if line.startswith(_LABELLED_MARKERS)):
                    del traced.replay.removed[marker]
        if not never_held and all(_is_explained(*pair) for pair in pairs):
            return 100.0
        covered = total = 0
        for pair in pairs:
            changed, uncovered = self._count(*pair)
            total += changed
            covered += changed - uncovered
        # Rounding must not turn a gap into full coverage.
        return 1000 * covered // (total + never_held) / 10

    def _trace(self, thread: Thread) -> None:
        self._follow_unrecorded_renames(thread)
        if thread.start not in self._by_old and thread.end not in self._by_new:
            if not self._follow_upstream_rename(thread):
                return
        old, new = self._entries(thread)
        chain = _chain(thread.records, old, new)
        inherited = {id(record) for record in thread.records[: thread.inherited]}
        records, outcome = self._best_replay(thread, chain, old, new)
        self._traced.append(_Traced(thread, old, new, outcome))
        certain = {id(record) for record in chain}
        for record, verdicts in zip(records, outcome.verdicts, strict=True):
            if id(record) not in inherited:
                moved = _has_moved(record, thread, old, new)
                own = record.own if self._has_lines_under(record, old) else frozenset()
                if record.action == "delete" and new and record is records[-1]:
                    verdicts = [ABSENT] * len(verdicts)
                self.findings.append(
                    Finding(
                        record,
                        verdicts,
                        thread.start,
                        thread.end,
                        id(record) in certain,
                        moved,
                        own,
                    )
                )

    def _entries(self, thread: Thread) -> tuple[Entry | None, Entry | None]:
        old = new = None
        if thread.start:
            delta = self._by_old.get(thread.start)
            old = delta.old if delta else self._old.entry(thread.start)
        if thread.end:
            delta = self._by_new.get(thread.end)
            new = delta.new if delta else self._new.entry(thread.end)
        return old, new

    def _follow_unrecorded_renames(self, thread: Thread) -> None:
        """Someone may have run `git mv`, before the patch or after it, or undone a rename."""
        last = thread.records[-1]
        if thread.start and thread.records[0].action != "create":
            delta = self._by_new.get(thread.start)
            if delta and delta.old and delta.old_path != delta.new_path:
                thread.start = delta.old_path
        if (
            thread.is_copy
            or not thread.end
            or last.action == "delete"
            or thread.end in self._by_new
        ):
            return
        delta = self._by_old.get(thread.start or "")
        if delta and delta.new and (delta.new_path not in self._ends or thread.end != thread.start):
            if self._new.entry(thread.end) is None:
                thread.end = delta.new_path

    def _follow_upstream_rename(self, thread: Thread) -> bool:
        """A rebase carries a patch into a file that has another name by then."""
        if any(record.action != "modify" or not record.changes for record in thread.records):
            return False
        if any(self._entries(thread)):
            return False
        for delta in self._deltas:
            if delta.old and delta.new and delta.new_path not in self._ends:
                outcome = self._replay(thread.records, delta.old, delta.new)
                verdicts = [verdict for own in outcome.verdicts for verdict in own]
                if all(verdict.fate in _PRESENT and verdict.intact for verdict in verdicts):
                    thread.start, thread.end = delta.old_path, delta.new_path
                    self._ends.add(delta.new_path)
                    return True
        return False

    def _best_replay(
        self, thread: Thread, chain: list[Record], old: Entry | None, new: Entry | None
    ) -> tuple[list[Record], Replay]:
        """Of several attempts at one change, keep those that explain the commit best.

        A patch outlives `git restore` in the journal, and a conflict's resolution in the note.
        """
        records = thread.records
        if chain and chain[0].base == (old and old.id):
            kept = {id(record) for record in chain}
            records = [r for r in records if id(r) in kept or r.base == r.result]
        best = self._replay(records, old, new)
        attempts = _attempts(records) if _unexplained(best) else []
        for attempt in attempts[-_MAX_RIVAL_ATTEMPTS:] if len(attempts) > 1 else ():
            rest = [record for record in records if id(record) not in attempt]
            trial = self._replay(rest, old, new)
            if _unexplained(trial) < _unexplained(best):
                records, best = rest, trial
        return records, best

    def _has_lines_under(self, record: Record, old: Entry | None) -> bool:
        return not record.under or any(map(set(self._lines(old) or ()).issuperset, record.under))

    def _replay(self, records: list[Record], old: Entry | None, new: Entry | None) -> Replay:
        old_lines, new_lines = self._lines(old), self._lines(new)
        if old_lines is None or new_lines is None or any(record.binary for record in records):
            return _replay_by_id(records, old, new)
        outcome = replay(old_lines, old and old.id, records, new_lines)
        return outcome._replace(verdicts=[own or [ABSENT] for own in outcome.verdicts])

    def _count(self, delta: Delta, start: _Traced | None, end: _Traced | None) -> tuple[int, int]:
        """The lines that one file's change counts for, and how many of them are uncovered."""
        units = _units_beyond_lines(delta, start, end)
        old, new = self._lines(delta.old), self._lines(delta.new)
        sides = [traced for traced, entry in ((start, delta.old), (end, delta.new)) if entry]
        if old is None or new is None or any(t and _OPAQUE in t.replay.added for t in sides):
            if (delta.old and delta.old.id) != (delta.new and delta.new.id):
                units.append(all(traced and not _unexplained(traced.replay) for traced in sides))
            return len(units), units.count(False)
        blocks = diff_blocks(self._data(delta.old), self._data(delta.new))
        removed = Counter(line for block in blocks for line in old[block.old_start : block.old_end])
        added = Counter(line for block in blocks for line in new[block.new_start : block.new_end])
        if not blocks and not units:
            units.append(all(sides))
        uncovered = (removed & start.replay.removed if start else removed).total()
        uncovered += (added & end.replay.added if end else added).total()
        return removed.total() + added.total() + len(units), uncovered + units.count(False)


_OPAQUE = "binary content"


def _replay_by_id(records: list[Record], old: Entry | None, new: Entry | None) -> Replay:
    """A binary file has no lines, so only the ids of its versions can speak."""
    old_id = old and old.id
    chain = _chain(records, old, new)
    verdicts = {id(record): Verdict(Fate.LANDED, True) for record in chain}
    whole = old_id == (chain[0].base if chain else new and new.id)
    if chain and not whole:
        verdicts[id(chain[0])] = Verdict(Fate.DISPLACED, True)
    elif not whole:
        verdicts = {id(r): Verdict(Fate.LANDED) for r in records if r.base == old_id != r.result}
    return Replay(
        [[verdicts.get(id(record), ABSENT)] * max(len(record.changes), 1) for record in records],
        Counter() if whole else Counter([_OPAQUE]),
        Counter(),
    )


def _chain(records: list[Record], old: Entry | None, new: Entry | None) -> list[Record]:
    """The records that lead, version by version, to the committed file."""
    chain: list[Record] = []
    wanted = new and new.id
    for record in reversed(records):
        if wanted == (old and old.id):
            break
        if record.result == wanted != record.base and (wanted or record.action == "delete"):
            chain.append(record)
            wanted = record.base
    return chain[::-1]


def _attempts(records: list[Record]) -> list[set[int]]:
    """Runs of records that each build on the one before, and that no other run branches from."""
    bases = Counter(record.base for record in records)
    attempts: list[set[int]] = []
    for at, record in enumerate(records):
        if not at or record.base != records[at - 1].result or bases[record.base] > 1:
            attempts.append(set())
        attempts[-1].add(id(record))
    return attempts


def _unexplained(outcome: Replay) -> int:
    return outcome.added.total() + outcome.removed.total() + outcome.rivalries


def _has_moved(record: Record, thread: Thread, old: Entry | None, new: Entry | None) -> bool:
    if record.source:
        return new is not None and thread.start != thread.end
    if record.action == "modify":
        return bool(old and new and old.mode != new.mode and record.mode == f"{new.mode:o}")
    return not record.changes and (old if record.action == "create" else new) is None


def _is_explained(delta: Delta, start: _Traced | None, end: _Traced | None) -> bool:
    sides = [traced for traced, entry in ((start, delta.old), (end, delta.new)) if entry]
    return all(
        traced and not traced.replay.added and not traced.replay.removed for traced in sides
    ) and all(_units_beyond_lines(delta, start, end))


def _units_beyond_lines(delta: Delta, start: _Traced | None, end: _Traced | None) -> list[bool]:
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
