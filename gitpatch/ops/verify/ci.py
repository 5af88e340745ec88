"""`verify --ci`: fetch what a CI job's checkout lacks, and pick the commits and the policy."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from gitpatch.errors import GitPatchError, InputError, Notice, failure
from gitpatch.ops.sync import fetch_notes, remote_refs
from gitpatch.ops.verify.forges import ORIGIN, Job, credentials
from gitpatch.ops.verify.policy import CI_DEFAULTS, FILE, Demands, policy_of
from gitpatch.ops.verify.requirements import ABOUT_RECORDS
from gitpatch.ops.verify.verification import CommitReport, Verification
from gitpatch.repo import history
from gitpatch.repo.git import GitResult, git_failure
from gitpatch.repo.interface import Repository
from gitpatch.repo.sources import TreeSource
from gitpatch.repo.workspace import Workspace

_TARGET = "refs/apply-tagged/target"


class Prepared(NamedTuple):
    """What a job has to verify, and how."""

    revisions: list[str]
    demands: Demands
    warnings: list[Notice]
    unread_fork: str | None
    """Why the fork's notes are not here."""

    def insist_on_notes(self, reports: Sequence[CommitReport]) -> None:
        """Raise if a commit fails for want of a record that the unread fork may have."""
        lacking = [p for report in reports for p in report.problems if p.code in ABOUT_RECORDS]
        if self.unread_fork and lacking:
            hint = f"let the job read that repository. Or, {lacking[0].hint}"
            raise failure("io", f"{self.unread_fork}; and so, {lacking[0].message}", hint)


def prepare(workspace: Workspace, job: Job, flags: Demands) -> Prepared:
    """Fetch the job's history and notes. Raise if the target's are out of reach."""
    repository = workspace.require_repository()
    os.environ.update(credentials(os.environ), GIT_TERMINAL_PROMPT="0")
    if history.is_shallow(repository):
        _check(_fetch(repository, ORIGIN, _any_tip(job), "--unshallow"))
    _fetch_head(repository, job)
    unread = None
    for remote in dict.fromkeys((ORIGIN, job.target, job.source)):
        try:
            fetch_notes(repository, remote)
        except GitPatchError as error:
            unread = f"the notes of {remote} cannot be fetched: {error}"
            if remote in (ORIGIN, job.target):
                raise failure("io", unread, "let the job read that repository") from None
    bases = _bases(repository, job)
    policy, warnings = _policy(repository, job, bases)
    demands = flags.over(policy).over(CI_DEFAULTS)
    if job.queued:
        demands = demands._replace(excuse=_excuse_in_queue(workspace, job.queued, bases, demands))
    warnings += [Notice("fork", unread)] if unread else []
    return Prepared([job.head, *(f"^{base}" for base in bases)], demands, warnings, unread)


def _policy(repository: Repository, job: Job, bases: list[str]) -> tuple[Demands, list[Notice]]:
    """Return the policy of the target branch, or of the pushed branch as it was before."""
    target = repository.read_ref(_TARGET) if job.branch else next(iter(bases), job.head)
    fork = target and history.merge_base(repository, target, job.head)
    old, new = (TreeSource.of_commit(repository, each).entry(FILE) for each in (fork, job.head))
    warnings = []
    try:
        policy_of(repository, job.head if old != new else None)
    except InputError as error:
        message = f"{error}; once this is merged, the check cannot run"
        warnings.append(Notice("policy", message))
    try:
        return policy_of(repository, target, job.branch or str(target)[:12]), warnings
    except InputError as error:
        if old == new or warnings:
            raise
        # Otherwise no pull request could mend the file.
        return Demands(), [
            Notice("policy", f"{error}; the defaults judge the change that mends it")
        ]


def _excuse_in_queue(
    workspace: Workspace, pull_ref: str, bases: list[str], demands: Demands
) -> str | None:
    """Return why the commits that a merge queue has made need no records, if they need none.

    GitHub queues a pull request only once its own check has passed. The queue's job is not told
    the fork, and a squash may not show the records and waivers of its parts.
    """
    repository = workspace.require_repository()
    refs = remote_refs(repository, ORIGIN, pull_ref, "refs/heads/*")
    head = refs.pop(pull_ref, None)
    if head is None:
        return None
    if head not in (tip for name, tip in refs.items() if "/gh-readonly-queue/" not in name):
        return "its records are in a fork, and the pull request's own check has judged them"
    if not repository.present([head]):
        _check(_fetch(repository, ORIGIN, pull_ref))
    reports = Verification(workspace, history.commits_beyond(repository, [head], bases), demands)
    lacks = any(problem.code in ABOUT_RECORDS for each in reports for problem in each.problems)
    return None if lacks else "the pull request's own commits meet the policy"


def _any_tip(job: Job) -> str:
    """Return something that `origin` has. Unshallowing any tip completes all of them."""
    return f"refs/heads/{job.branch}" if job.branch and job.target == ORIGIN else job.head


def _fetch_head(repository: Repository, job: Job) -> None:
    for remote, name in (job.target, job.head_ref), (job.target, job.head), (job.source, job.head):
        if name and not repository.present([job.head]):
            _fetch(repository, remote, name)
    if not repository.present([job.head]):
        hint = "if the branch has been pushed again since, look at that push's job"
        raise failure("io", f"commit {job.head} cannot be fetched", hint)


def _bases(repository: Repository, job: Job) -> list[str]:
    """Return the commits whose history is not the job's to judge."""
    if job.base and not repository.present([job.base]):
        _fetch(repository, job.target, job.base)
    bases = repository.present([job.base] if job.base else [])
    if job.branch:
        # The base that a forge reports lags behind the branch, whose commits are not ours to judge.
        _check(_fetch(repository, job.target, f"+refs/heads/{job.branch}:{_TARGET}"))
        # Once a pull request is merged, the branch has its commits too.
        if not (
            bases
            and (job.head_ref or job.is_queue)
            and history.is_ancestor(repository, job.head, _TARGET)
        ):
            bases.append(_TARGET)
    if job.base and not bases:
        hint = "name the range yourself, without --ci"
        raise failure("io", f"commit {job.base}, which the push replaced, cannot be fetched", hint)
    return bases


def _fetch(repository: Repository, remote: str, name: str, *options: str) -> GitResult:
    quietly = ("-q", "--no-tags", "--refmap=", "--no-recurse-submodules", "--no-write-fetch-head")
    return repository.git.porcelain("fetch", *quietly, *options, "--", remote, name)


def _check(fetched: GitResult) -> None:
    if fetched.status:
        raise git_failure(["fetch"], fetched)
