"""`post-rewrite` and `adopt`: carry records onto the commit that replaces their own.

From a clone, a cited line that a squashed-in hand edit introduced looks just like one that
somebody else changed. Here the original commits are still at hand, and tell the two apart.
"""

from collections.abc import Sequence
from typing import NamedTuple

from gitpatch.errors import failure
from gitpatch.records import notes
from gitpatch.records.audit import Audit, Finding
from gitpatch.records.notes import Notes
from gitpatch.records.record import Record, read_note, write_note
from gitpatch.records.replay import Fate
from gitpatch.repo import history
from gitpatch.repo.history import Commit
from gitpatch.repo.interface import Repository
from gitpatch.repo.sources import TreeSource


class Adopted(NamedTuple):
    commit: str
    records: int


def after_rewrite(repository: Repository, rewritten: str) -> None:
    """`rewritten` is what git gives the hook: an old and a new commit id on each line."""
    originals: dict[str, list[str]] = {}
    for old, new, *_ in (line.split() for line in rewritten.splitlines() if " " in line.strip()):
        originals.setdefault(new, []).append(old)
    current = Notes.current(repository)
    # Under notes.rewriteMode=overwrite, git has just replaced what post-commit wrote.
    earlier = Notes(
        repository, current.tip and history.read_commit(repository, current.tip).first_parent
    )
    additions = {}
    for new, olds in originals.items():
        found = [*map(current.read, olds), earlier.read(new)]
        if note := b"\n".join(filter(None, found)):
            marked = _marked_own(repository, current, note, olds, new) if len(olds) > 1 else []
            additions[new] = note + b"\n" + write_note(marked)
    if additions:
        notes.add(repository, additions, "Carry notes through a rewrite")


def adopt(repository: Repository, revision: str, revisions: Sequence[str]) -> Adopted:
    commit = history.read_commit(repository, repository.resolve(revision))
    originals = history.list_commits(repository, revisions)
    current = Notes.current(repository)
    note = b"\n".join(filter(None, map(current.read, originals)))
    records = read_note(note).records
    if not records:
        hint = "name the original commits, and fetch their notes with `git apply-tagged sync`"
        raise failure("missing", f"no commit in '{' '.join(revisions)}' has a record", hint)
    if not any(
        f.is_present for f in _audit(repository, records, commit.first_parent, commit.id).findings
    ):
        message = f"commit {commit.id[:12]} contains none of the recorded changes"
        raise failure("context-mismatch", message, "name the commit first, then its originals")
    marked = _marked_own(repository, current, note, originals, commit.id)
    notes.add(repository, {commit.id: write_note([*records, *marked])}, f"Adopt onto {commit.id}")
    return Adopted(commit.id, len(records))


def marked_for_amend(
    repository: Repository, records: list[Record], amended: str, commit: Commit
) -> list[Record]:
    """`records` are fresh against `amended`. What the parent lacks came from that commit."""
    earlier = read_note(Notes.current(repository).read(amended) or b"").records
    findings = _findings(repository, [*earlier, *records], commit.first_parent, commit.id)
    return [
        _marked(record, findings, _astray(record, findings) - record.stale) for record in records
    ]


def _marked_own(
    repository: Repository, current: Notes, note: bytes, originals: list[str], new: str
) -> list[Record]:
    """Copies of the records whose cited lines the squashed commits themselves took away."""
    records = read_note(note).records
    commits = [history.read_commit(repository, original) for original in originals]
    now = _findings(repository, records, history.read_commit(repository, new).first_parent, new)
    if not any(_astray(record, now) for record in records):
        return []
    # If a change lands when they are squashed where they stood, the new parent is to blame.
    unmoved = _findings(repository, records, commits[0].first_parent, commits[-1].id)
    before: dict[str, Finding] = {}
    for commit in commits:
        own_records = read_note(current.read(commit.id) or b"").records
        before |= _findings(repository, own_records, commit.first_parent, commit.id)
    marked = []
    for record in records:
        was_stale = _astray(record, before) - (
            before[record.id].own if record.id in before else set()
        )
        if own := (_astray(record, now) & _astray(record, unmoved)) - was_stale:
            # The lines beneath are those of the old parent, so a change upstream still shows.
            marked.append(_marked(record, unmoved, own))
    return marked


def _marked(record: Record, findings: dict[str, Finding], own: set[int]) -> Record:
    return findings.get(record.id, Finding(record, [], None, None)).marked(record, own)


def _astray(record: Record, findings: dict[str, Finding]) -> set[int]:
    """The record's changes that do not stand on the lines they cite."""
    finding = findings.get(record.id)
    if finding is None:
        return set(range(max(len(record.changes), 1)))
    if finding.moved and not record.changes and not record.binary:
        return set()
    return {at for at, verdict in enumerate(finding.verdicts) if verdict.fate is not Fate.LANDED}


def _findings(
    repository: Repository, records: list[Record], old: str | None, new: str
) -> dict[str, Finding]:
    findings = _audit(repository, records, old, new).findings if records else []
    return {finding.record.id: finding for finding in findings}


def _audit(repository: Repository, records: list[Record], old: str | None, new: str) -> Audit:
    return Audit(
        records,
        TreeSource.of_commit(repository, old),
        TreeSource.of_commit(repository, new),
        history.tree_deltas(repository, old, new),
    )
