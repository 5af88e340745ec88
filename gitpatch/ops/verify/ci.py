"""`verify --ci`: fetch what a CI job's checkout lacks, and pick the commits to verify."""

import os

from gitpatch.errors import GitPatchError, failure
from gitpatch.ops.sync import fetch_notes
from gitpatch.ops.verify.forges import ORIGIN, Job, credentials
from gitpatch.repo import history
from gitpatch.repo.git import GitResult, git_failure
from gitpatch.repo.interface import Repository

_TARGET = "refs/apply-tagged/target"


def prepare(repository: Repository, job: Job) -> list[str]:
    """Fetch the job's history and notes, and return its range. Raise if one is out of reach."""
    os.environ.update(credentials(os.environ), GIT_TERMINAL_PROMPT="0")
    if history.is_shallow(repository):
        _check(_fetch(repository, ORIGIN, _any_tip(job), "--unshallow"))
    _fetch_head(repository, job)
    for remote in dict.fromkeys((ORIGIN, job.target, job.source)):
        try:
            fetch_notes(repository, remote)
        except GitPatchError as error:
            hint = "let the job read that repository; without its notes, nothing can pass"
            message = f"the notes of {remote} cannot be fetched: {error}"
            raise failure("io", message, hint) from None
    return _range(repository, job)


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


def _range(repository: Repository, job: Job) -> list[str]:
    if job.base and not repository.present([job.base]):
        _fetch(repository, job.target, job.base)
    bases = repository.present([job.base] if job.base else [])
    if job.branch:
        # The base that a forge reports lags behind the branch, whose commits are not ours to judge.
        _check(_fetch(repository, job.target, f"+refs/heads/{job.branch}:{_TARGET}"))
        # Once a pull request is merged, the branch has its commits too.
        if not (bases and job.head_ref and history.is_ancestor(repository, job.head, _TARGET)):
            bases.append(_TARGET)
    if job.base and not bases:
        hint = "name the range yourself, without --ci"
        raise failure("io", f"commit {job.base}, which the push replaced, cannot be fetched", hint)
    return [job.head, *(f"^{base}" for base in bases)]


def _fetch(repository: Repository, remote: str, name: str, *options: str) -> GitResult:
    quietly = ("-q", "--no-tags", "--refmap=", "--no-recurse-submodules", "--no-write-fetch-head")
    return repository.git.porcelain("fetch", *quietly, *options, "--", remote, name)


def _check(fetched: GitResult) -> None:
    if fetched.status:
        raise git_failure(["fetch"], fetched)
