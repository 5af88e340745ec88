"""Tell an author what `verify` will fail, while the commits are still theirs to mend."""

from collections.abc import Iterable, Sequence

from gitpatch.errors import Notice
from gitpatch.escapes import clipped
from gitpatch.ops.verify.policy import Demands
from gitpatch.ops.verify.verification import CommitReport, Verification
from gitpatch.repo import history
from gitpatch.repo.workspace import Workspace

_SHOWN_PROBLEMS = 5


def stale_warnings(workspace: Workspace, commits: Sequence[str]) -> list[Notice]:
    """Return a warning for each of these new commits that overwrites a change."""
    reports = Verification(workspace, commits, Demands(require_agents=False)) if commits else ()
    return warnings_of(reports)


def after_merge(workspace: Workspace) -> list[Notice]:
    """Do the work of `post-merge`: warn if HEAD is a merge that git has just made, and stale."""
    repository = workspace.require_repository()
    head = history.read_commit(repository, repository.resolve("HEAD"))
    is_new = head.is_merge and head.first_parent == repository.read_ref("ORIG_HEAD")
    return stale_warnings(workspace, [head.id] * is_new)


def warnings_of(reports: Iterable[CommitReport]) -> list[Notice]:
    return [Notice("will-fail", _warning(report)) for report in reports if report.problems]


def _warning(report: CommitReport) -> str:
    lines = [f"commit {report.commit[:12]} will fail `verify`: {clipped(report.subject, 80)}"]
    for problem in report.problems[:_SHOWN_PROBLEMS]:
        lines += [f"{problem.path}: {problem.message}" if problem.path else problem.message]
        lines += (f"  {clipped(line, 200)}" for line in problem.lines[:3])
    if rest := report.problems[_SHOWN_PROBLEMS:]:
        lines.append(f"and {len(rest)} more")
    return "\n".join([*lines, *dict.fromkeys(f"hint: {each.hint}" for each in report.problems)])
