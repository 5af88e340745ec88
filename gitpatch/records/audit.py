"""Hold records against a change of the whole tree: what became of each, and what is left."""

from collections.abc import Sequence
from typing import NamedTuple

from gitpatch.records.digested import Digested
from gitpatch.records.record import Record, in_order
from gitpatch.records.replay import ABSENT, Fate, Replay, Verdict, replay
from gitpatch.records.threads import Thread, follow
from gitpatch.records.versions import leading_to, replay_by_id, split_attempts
from gitpatch.repo.history import Delta
from gitpatch.repo.index import Entry
from gitpatch.repo.sources import StoredSource

_MAX_RIVAL_ATTEMPTS = 12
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


class Traced(NamedTuple):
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
        self.deltas = deltas
        self._by_old = {delta.old_path: delta for delta in deltas if delta.old}
        self._by_new = {delta.new_path: delta for delta in deltas if delta.new}
        self.traced: list[Traced] = []
        self.digested = digested or Digested(old.repository)
        self.findings: list[Finding] = []
        """For the records on files that changed, less those that a rival superseded."""
        threads = follow(in_order(records))
        self._ends = {thread.end for thread in threads}
        for thread in threads:
            self._trace(thread)

    def _trace(self, thread: Thread) -> None:
        self._follow_unrecorded_renames(thread)
        if thread.start not in self._by_old and thread.end not in self._by_new:
            if not self._follow_upstream_rename(thread):
                return
        old, new = self._entries(thread)
        chain = leading_to(thread.records, old, new)
        inherited = {id(record) for record in thread.records[: thread.inherited]}
        records, outcome = self._best_replay(thread, chain, old, new)
        self.traced.append(Traced(thread, old, new, outcome))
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
        for delta in self.deltas:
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
        attempts = split_attempts(records) if best.unexplained else []
        for attempt in attempts[-_MAX_RIVAL_ATTEMPTS:] if len(attempts) > 1 else ():
            rest = [record for record in records if id(record) not in attempt]
            trial = self._replay(rest, old, new)
            if trial.unexplained < best.unexplained:
                records, best = rest, trial
        return records, best

    def _has_lines_under(self, record: Record, old: Entry | None) -> bool:
        return not record.under or any(
            map(set(self.digested.lines(old) or ()).issuperset, record.under)
        )

    def _replay(self, records: list[Record], old: Entry | None, new: Entry | None) -> Replay:
        old_lines, new_lines = self.digested.lines(old), self.digested.lines(new)
        if old_lines is None or new_lines is None or any(record.binary for record in records):
            return replay_by_id(records, old, new)
        outcome = replay(old_lines, old and old.id, records, new_lines)
        return outcome._replace(verdicts=[own or [ABSENT] for own in outcome.verdicts])


def _has_moved(record: Record, thread: Thread, old: Entry | None, new: Entry | None) -> bool:
    if record.source:
        return new is not None and thread.start != thread.end
    if record.action == "modify":
        return bool(old and new and old.mode != new.mode and record.mode == f"{new.mode:o}")
    return not record.changes and (old if record.action == "create" else new) is None
