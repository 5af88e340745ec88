"""Check commits against their records."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from gitpatch.errors import Notice, Problem
from gitpatch.ops.options import compile_pattern
from gitpatch.patch.model import PATCH_SUFFIXES
from gitpatch.records.audit import Audit, Finding
from gitpatch.records.coverage import coverage
from gitpatch.records.digested import Digested
from gitpatch.records.notes import Notes
from gitpatch.records.record import Note, Record, read_note
from gitpatch.records.replay import Fate
from gitpatch.records.trailers import named_in
from gitpatch.repo import history
from gitpatch.repo.history import Commit, Delta
from gitpatch.repo.sources import TreeSource
from gitpatch.repo.workspace import Workspace

FETCH_NOTES = "git apply-tagged sync --fetch-only"

_COMMITS_AT_ONCE = 500
_CO_AUTHOR = re.compile(r"^[ \t*>-]*Co-authored-by:[ \t]*(.*\S)", re.MULTILINE | re.IGNORECASE)
_RECORD_ID = re.compile(rb'"id": ?"([0-9a-f]+)"')
_STATUSES = {"invalid": "invalid", "missing": "missing", "stale-anchor": "stale"}


class Demands(NamedTuple):
    require: bool = False
    require_author: Sequence[str] = ()
    min_coverage: float = 0


class CommitReport(NamedTuple):
    commit: str
    subject: str
    status: str
    coverage: float
    problems: list[Problem]
    """The commit passes if there are none."""
    records: list[Record]


class Verification:
    def __init__(self, workspace: Workspace, revisions: Sequence[str], demands: Demands) -> None:
        self._workspace = workspace
        self._repository = workspace.require_repository()
        self._demands = demands
        self._authors = [compile_pattern(p, "--require-author") for p in demands.require_author]
        self._notes = Notes.current(self._repository)
        self._digested = Digested(self._repository)
        self._is_shallow = history.is_shallow(self._repository)
        self.commits = self._select(revisions)

    @property
    def warnings(self) -> list[Notice]:
        if self._notes.tip:
            return []
        return [Notice("no-notes", f"this clone has no notes; to fetch them, run `{FETCH_NOTES}`")]

    def __iter__(self) -> Iterator[CommitReport]:
        for at in range(0, len(self.commits), _COMMITS_AT_ONCE):
            ids = self.commits[at : at + _COMMITS_AT_ONCE]
            commits = [history.read_commit(self._repository, commit) for commit in ids]
            trees = {commit.id: commit.tree for commit in commits}
            whole = [commit for commit in commits if self._has_parents(commit)]
            deltas = history.commit_deltas(self._repository, whole)
            for commit in commits:
                if commit.id not in deltas:
                    yield _shallow(commit)
                    continue
                if tree := trees.get(commit.first_parent or ""):
                    parent = TreeSource(self._repository, tree)
                else:
                    parent = TreeSource.of_commit(self._repository, commit.first_parent)
                yield self._verify(commit, parent, deltas[commit.id])

    def _select(self, revisions: Sequence[str]) -> list[str]:
        repository = self._repository
        if revisions:
            return history.list_commits(repository, revisions)
        ahead = repository.git.attempt(
            "rev-list", "--topo-order", "--reverse", "@{upstream}..HEAD", "--"
        )
        return ahead.output.decode().split() or [repository.resolve("HEAD")]

    def _has_parents(self, commit: Commit) -> bool:
        return not self._is_shallow or all(map(self._repository.read, commit.parents))

    def _verify(self, commit: Commit, old: TreeSource, deltas: list[Delta]) -> CommitReport:
        repository = self._repository
        new = TreeSource(repository, commit.tree)
        is_merge = len(commit.parents) > 1
        if is_merge and (automatic := history.automatic_merge(repository, commit)):
            old, deltas = (
                TreeSource(repository, automatic),
                history.tree_deltas(repository, automatic, commit.tree),
            )
        records, problems = self._records(commit)
        share = 0.0 if deltas else 100.0
        if records and deltas:
            audit = Audit(records, old, new, deltas, self._digested)
            share = coverage(audit, is_merge)
            # A merge's records cite conflict markers, which no parent holds.
            problems += [] if is_merge else _disagreements(records, audit.findings)
        if any(delta.new_path.endswith(PATCH_SUFFIXES) for delta in deltas):
            from gitpatch.records.patch_files import stale_patch_files

            problems += stale_patch_files(old, new, deltas, self._workspace.limits)
        status = (
            _STATUSES[problems[0].code] if problems else "verified" if records else "unrecorded"
        )
        if deltas and not problems:
            problems = self._unmet_demands(commit, records, share)
        return CommitReport(commit.id, commit.subject, status, share, problems, records)

    def _records(self, commit: Commit) -> tuple[list[Record], list[Problem]]:
        text = self._notes.read(commit.id)
        note = read_note(text or b"")
        if text is not None and not note.records and not note.faults:
            note = Note([], ["the note is empty"])
        hint = "only git apply-tagged should write to these notes"
        problems = [Problem("invalid", fault, hint) for fault in note.faults]
        records = note.records
        known = {record.id for record in records}
        for record_id in named_in(commit.message):
            if record_id not in known:
                if found := self._find_elsewhere(record_id):
                    records.append(found)
                else:
                    message = f"a trailer names the record {record_id}, which no note holds"
                    hint = f"have its author run `git apply-tagged sync`, then run `{FETCH_NOTES}`"
                    problems.append(Problem("missing", message, hint))
        return records, problems

    def _find_elsewhere(self, record_id: str) -> Record | None:
        """A cherry-pick or a forge's squash keeps the trailers, and leaves the note behind."""
        lines = self._lines_by_id.get(record_id.encode(), [])
        return next((r for r in read_note(b"\n".join(lines)).records if r.id == record_id), None)

    @cached_property
    def _lines_by_id(self) -> dict[bytes, list[bytes]]:
        lines: dict[bytes, list[bytes]] = {}
        for blob in {blob for _, blob in self._notes.blobs()}:
            for line in self._repository.require(blob).split(b"\n"):
                if found := _RECORD_ID.search(line):
                    lines.setdefault(found[1], []).append(line)
        return lines

    def _unmet_demands(self, commit: Commit, records: list[Record], share: float) -> list[Problem]:
        demands = self._demands
        if records and share < demands.min_coverage:
            message = f"records cover {share:g}% of it, and {demands.min_coverage:g}% is required"
            hint = "make its changes through git apply-tagged, and commit other edits apart"
            return [Problem("coverage", message, hint)]
        people = [commit.author, commit.committer, *_CO_AUTHOR.findall(commit.message)]
        if not records and (
            demands.require or any(pattern.search(p) for pattern in self._authors for p in people)
        ):
            hint = f"if its note is on the remote, run `{FETCH_NOTES}`; after a squash, `adopt` it"
            return [Problem("unrecorded", "it has no record, and one is required", hint)]
        return []


def _shallow(commit: Commit) -> CommitReport:
    hint = "run `git fetch --unshallow`; in GitHub Actions, check out with fetch-depth: 0"
    problem = Problem("shallow", "its parent is not in this shallow clone", hint)
    return CommitReport(commit.id, commit.subject, "shallow", 0.0, [problem], [])


def _disagreements(records: list[Record], findings: list[Finding]) -> list[Problem]:
    problems = [
        _stale(finding.record, at)
        for finding in findings
        for at, verdict in enumerate(finding.verdicts)
        if at in finding.record.stale
        or (verdict.fate in (Fate.DISPLACED, Fate.ELSEWHERE) and at not in finding.own)
    ]
    if problems or any(f.is_present for f in findings):
        return problems
    if marked := [_stale(record, min(record.stale)) for record in records if record.stale]:
        return marked
    if any(record.own for record in records):
        return []
    hint = "remove the note with `git notes --ref apply-tagged remove COMMIT`"
    return [Problem("invalid", "none of its records belongs to this commit", hint)]


def _stale(record: Record, at: int) -> Problem:
    change = record.changes[at] if 0 <= at < len(record.changes) else None
    cited = f"{change.anchors[0]}" if change and change.anchors else "another version of the file"
    return Problem(
        "stale-anchor",
        f"the patch cited {cited}, but the commit changes other lines than that",
        "check that nobody's change was overwritten, and write the patch again on the parent",
        record.path,
        line=change.line if change else None,
    )
