"""Check a range of commits, and give a verdict on each."""

from collections.abc import Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from gitpatch.anchors import anchored
from gitpatch.engine.linemap import LineMap
from gitpatch.errors import Notice, Problem
from gitpatch.lines.subtraction import digests
from gitpatch.notes.format import line_ranges
from gitpatch.notes.record import OTHER, UNPROVED, Record
from gitpatch.ops.verify.policy import FETCH_NOTES, Demands, Requirements
from gitpatch.patch.model import PATCH_SUFFIXES
from gitpatch.records.account import FileAccount
from gitpatch.records.check import load_diff
from gitpatch.records.commits import CheckedCommit, CommitChecker
from gitpatch.records.coverage import Uncovered, covered_share, lines_by_agent, uncovered_lines
from gitpatch.records.exemptions import exemption, generated_paths
from gitpatch.records.patch_files import stale_patch_files
from gitpatch.repo import history
from gitpatch.repo.history import Commit, CommitDiff
from gitpatch.repo.sources import TreeSource
from gitpatch.repo.workspace import Workspace

_COMMITS_AT_ONCE = 500
_SHOWN_LINES = 10
_STATUSES = {"invalid": "invalid", "missing": "missing", "stale-anchor": "stale"}


class CommitReport(NamedTuple):
    """The verdict on one commit."""

    commit: str
    subject: str
    status: str
    coverage: float
    problems: list[Problem]
    """The commit passes if there are none."""
    records: list[Record]
    """One for each recorded edit."""
    accepted: Sequence[Problem] = ()
    """The overwrites that its author made on purpose."""
    uncovered: Sequence[Uncovered] = ()
    agents: Mapping[str, int] = MappingProxyType({})
    """How many changed lines each agent made."""
    unproved: Sequence[Problem] = ()
    """The files that were rewritten whole, with no proof of which version was read."""
    exempt: str | None = None
    """Why it passes without the record that the policy asks for."""

    @property
    def warnings(self) -> list[Problem]:
        return [*self.accepted, *self.unproved]


class Verification:
    """A range of commits. Iterating over it checks them, oldest first."""

    def __init__(self, workspace: Workspace, revisions: Sequence[str], demands: Demands) -> None:
        self._workspace = workspace
        self._repository = workspace.require_repository()
        self._requirements = Requirements(demands, workspace.config)
        self._checker = CommitChecker(self._repository)
        self._is_shallow = history.is_shallow(self._repository)
        self.commits = self._select(revisions)

    @property
    def warnings(self) -> list[Notice]:
        if self._checker.notes.tip:
            return []
        return [Notice("no-notes", f"this clone has no notes; to fetch them, run `{FETCH_NOTES}`")]

    def __iter__(self) -> Iterator[CommitReport]:
        for at in range(0, len(self.commits), _COMMITS_AT_ONCE):
            ids = self.commits[at : at + _COMMITS_AT_ONCE]
            commits = [history.read_commit(self._repository, commit) for commit in ids]
            whole = [commit for commit in commits if self._has_parents(commit)]
            deltas = history.commit_deltas(self._repository, whole)
            for commit in commits:
                if commit.id not in deltas:
                    yield _shallow(commit)
                elif commit.is_merge:
                    yield self._verify(history.diff_commit(self._repository, commit))
                else:
                    yield self._verify(CommitDiff(commit, commit.first_parent, deltas[commit.id]))

    def uncovered_at_tip(self, report: CommitReport) -> Iterator[Uncovered]:
        """Yield a commit's uncovered lines, numbered as in the range's last commit.

        That is the version which a pull request shows. Removed lines get the place of their gap.
        """
        repository = self._repository
        parent = history.read_commit(repository, report.commit).first_parent
        commits = {"removed": parent, "added": report.commit, "tip": self.commits[-1]}
        trees = {side: TreeSource.of_commit(repository, commits[side]) for side in commits}
        maps: dict[tuple[str, str], LineMap | None] = {}
        for run in report.uncovered:
            if run[:2] not in maps and not run.change:
                old, new = trees[run.side].read(run.path), trees["tip"].read(run.path)
                maps[run.path, run.side] = old and new and LineMap(old.data, new.data)
            if line_map := not run.change and maps[run.path, run.side]:
                places = {line_map.nearest(at) for at in range(run.start - 1, run.end)}
                yield from (run._replace(start=a, end=b) for a, b in line_ranges(sorted(places)))
            else:
                yield run._replace(start=0, end=0)

    def _select(self, revisions: Sequence[str]) -> list[str]:
        repository = self._repository
        if revisions:
            return history.list_commits(repository, revisions)
        ahead = repository.git.attempt(
            "rev-list", "--topo-order", "--reverse", "@{upstream}..HEAD", "--"
        )
        return ahead.stdout.decode().split() or [repository.resolve("HEAD")]

    def _has_parents(self, commit: Commit) -> bool:
        return not self._is_shallow or all(map(self._repository.read, commit.parents))

    def _verify(self, change: CommitDiff) -> CommitReport:
        commit = change.commit
        checked = self._checker.check(change)
        edits = {r.id: r for r in reversed(checked.records) if r.source != OTHER}
        records = list(edits.values())[::-1]
        problems = _problems(checked) + self._stale_patch_files(change)
        status = (
            _STATUSES[problems[0].code] if problems else "verified" if records else "unrecorded"
        )
        files = checked.files or [
            FileAccount.wholly_by(None, load_diff(self._repository, d)) for d in change.deltas
        ]
        paths = {path for file in files for path in (file.diff.old_path, file.diff.path)}
        has_gaps = any(None in file.authors for file in files)
        generated = generated_paths(self._repository, commit, paths) if has_gaps else set()
        counted = [file for file in files if not {file.diff.old_path, file.diff.path} <= generated]
        share = covered_share(counted)
        uncovered = [run for file in counted for run in uncovered_lines(file)]
        exempt = None
        if records and not problems:
            problems = self._requirements.missing_coverage(share, uncovered)
        elif files and not problems and (missing := self._requirements.missing_record(commit)):
            exempt = exemption(self._repository, change, generated)
            problems = [] if exempt else missing
        return CommitReport(
            commit=commit.id,
            subject=commit.subject,
            status=status,
            coverage=share,
            problems=problems,
            records=records,
            accepted=[_overwrite(f, f.accepted, "accepted") for f in files if f.accepted],
            uncovered=uncovered,
            agents=lines_by_agent(files),
            unproved=[_unproved(file) for file in files if _is_unproved(file)],
            exempt=exempt,
        )

    def _stale_patch_files(self, change: CommitDiff) -> list[Problem]:
        if not any(delta.new_path.endswith(PATCH_SUFFIXES) for delta in change.deltas):
            return []
        repository = self._repository
        old = TreeSource(repository, change.before and repository.resolve(change.before, "tree"))
        new = TreeSource(repository, change.commit.tree)
        return stale_patch_files(old, new, change.deltas, self._workspace.limits)


def _shallow(commit: Commit) -> CommitReport:
    hint = "run `git fetch --unshallow`; in GitHub Actions, check out with fetch-depth: 0"
    problem = Problem("shallow", "its parent is not in this shallow clone", hint)
    return CommitReport(commit.id, commit.subject, "shallow", 0.0, [problem], [])


def _is_unproved(file: FileAccount) -> bool:
    return bool(file.diff.old) and any(origin.is_unproved for origin in file.origins.values())


def _unproved(file: FileAccount) -> Problem:
    message = "it was deleted and written anew, and nothing proves which version was read"
    return Problem(UNPROVED, message, "check that it takes back nobody's change", file.diff.path)


def _problems(checked: CheckedCommit) -> list[Problem]:
    hint = "if the note is wrong, drop it with `git notes --ref apply-tagged remove COMMIT`"
    problems = [Problem("invalid", fault, hint) for fault in checked.faults]
    for name in checked.missing:
        hint = f"have its author run `git apply-tagged sync`, then run `{FETCH_NOTES}`"
        problems.append(
            Problem("missing", f"a trailer names the record {name}, which no note holds", hint)
        )
    if checked.faults:
        return problems
    return problems + [
        _overwrite(file, file.stale, "stale-anchor") for file in checked.files if file.stale
    ]


def _overwrite(file: FileAccount, marks: set[str], code: str) -> Problem:
    """Name the lines with which a commit takes back someone's change."""
    lost, back = (
        [
            at
            for at, digest in zip(changed, digests(lines[at] for at in changed), strict=True)
            if digest in marks
        ]
        for changed, lines in zip((file.removed, file.added), file.diff.lines, strict=True)
    )
    shown, lines = (lost, file.diff.lines[0]) if lost else (back, file.diff.lines[1])
    message = (
        "its author had not seen a change to this file, and took it back or cited its old text"
    )
    if shown:
        what = "removes line {}" if lost else "brings back line {}"
        message = f"the commit {what.format(shown[0] + 1)}, and so takes back someone's change"
    hint = "restore that change; or if this is meant, run `git apply-tagged accept --commit COMMIT`"
    if code == "accepted":
        hint = "its author accepted this; check that it is right"
    return Problem(
        code,
        message,
        hint,
        file.diff.path,
        line=shown[0] + 1 if shown else None,
        lines=tuple(anchored(lines[at], at + 1) for at in shown[:_SHOWN_LINES]),
    )
