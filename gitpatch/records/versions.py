"""What the blob ids in a file's records say, without looking at a line."""

from collections import Counter

from gitpatch.records.record import Record
from gitpatch.records.replay import ABSENT, Fate, Replay, Verdict
from gitpatch.repo.index import Entry

OPAQUE = "binary content"
"""Stands in for the lines of a binary change that no record accounts for."""


def replay_by_id(records: list[Record], old: Entry | None, new: Entry | None) -> Replay:
    """A binary file has no lines, so only the ids of its versions can speak."""
    old_id = old and old.id
    chain = leading_to(records, old, new)
    verdicts = {id(record): Verdict(Fate.LANDED, True) for record in chain}
    whole = old_id == (chain[0].base if chain else new and new.id)
    if chain and not whole:
        verdicts[id(chain[0])] = Verdict(Fate.DISPLACED, True)
    elif not whole:
        verdicts = {id(r): Verdict(Fate.LANDED) for r in records if r.base == old_id != r.result}
    return Replay(
        [[verdicts.get(id(record), ABSENT)] * max(len(record.changes), 1) for record in records],
        Counter() if whole else Counter([OPAQUE]),
        Counter(),
    )


def leading_to(records: list[Record], old: Entry | None, new: Entry | None) -> list[Record]:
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


def split_attempts(records: list[Record]) -> list[set[int]]:
    """Runs of records that each build on the one before, and that no other run branches from."""
    bases = Counter(record.base for record in records)
    attempts: list[set[int]] = []
    for at, record in enumerate(records):
        if not at or record.base != records[at - 1].result or bases[record.base] > 1:
            attempts.append(set())
        attempts[-1].add(id(record))
    return attempts
