"""Read from a CI job's environment which commits it is about, and where their notes are."""

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from gitpatch.errors import failure
from gitpatch.lazy import regex
from gitpatch.repo import disk

ORIGIN = "origin"
_QUEUE_BRANCH = regex(r"gh-readonly-queue/.+/pr-(\d+)-\w+$")


class Job(NamedTuple):
    """What one CI run has to verify: the commits of `head` that the target does not have."""

    forge: str
    """`github` or `gitlab`."""
    head: str
    base: str | None
    """A commit that was there before. It may be outdated, or gone after a forced push."""
    branch: str | None
    """The branch that the commits are meant for, unless they are on it."""
    target: str = ORIGIN
    """The remote that has `branch`."""
    source: str = ORIGIN
    """The remote that the commits were pushed to, such as a fork."""
    head_ref: str | None = None
    """A ref of the target that leads to `head`."""
    queued: str | None = None
    """In a merge queue: the ref of the pull request that the commits were made from."""
    is_queue: bool = False


def read_job(environment: Mapping[str, str]) -> Job:
    """Read the job of GitHub Actions or GitLab CI."""
    if environment.get("GITHUB_ACTIONS") == "true":
        return _github_job(environment)
    if environment.get("GITLAB_CI"):
        return _gitlab_job(environment)
    main = f"{ORIGIN}/main"
    hint = f"elsewhere, run `sync --fetch-only` and `verify --policy {main} {main}..HEAD`"
    raise failure("usage", "--ci needs the environment of GitHub Actions or GitLab CI", hint)


def credentials(environment: Mapping[str, str]) -> dict[str, str]:
    """Return the variables with which git can read another project on the job's own GitLab."""
    server = environment.get("CI_SERVER_URL")
    if not server or "CI_JOB_TOKEN" not in environment:
        return {}
    at = int(environment.get("GIT_CONFIG_COUNT") or 0)
    helper = '!f() { echo username=gitlab-ci-token; echo "password=$CI_JOB_TOKEN"; }; f'
    return {
        "GIT_CONFIG_COUNT": str(at + 1),
        f"GIT_CONFIG_KEY_{at}": f"credential.{server}.helper",
        f"GIT_CONFIG_VALUE_{at}": helper,
    }


def _github_job(environment: Mapping[str, str]) -> Job:
    path = environment.get("GITHUB_EVENT_PATH")
    try:
        event = json.loads(disk.read_bytes(path)) if path else {}
        return _from_event(event, environment)
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        message = f"GITHUB_EVENT_PATH does not hold an event of GitHub's ({error!r})"
        raise failure(
            "usage", message, "name the range yourself, without --ci", path=path
        ) from None


def _from_event(event: Any, environment: Mapping[str, str]) -> Job:
    if pull := event.get("pull_request"):
        # GITHUB_SHA is a trial merge here, and under `pull_request_target` the base branch.
        head, base = pull["head"], pull["base"]
        fork = head.get("repo") or {}
        own = (base.get("repo") or {}).get("full_name") or environment.get("GITHUB_REPOSITORY")
        is_fork = fork.get("clone_url") and not (own and fork.get("full_name") == own)
        number = pull.get("number") or event.get("number")
        return Job(
            forge="github",
            head=_required(head["sha"], "the pull request's head"),
            base=_commit(base.get("sha")),
            branch=base.get("ref") or environment.get("GITHUB_BASE_REF"),
            source=fork["clone_url"] if is_fork else ORIGIN,
            head_ref=number and f"refs/pull/{number}/head",
        )
    if group := event.get("merge_group"):
        head = _required(group["head_sha"], "the merge group's head")
        branch = (group.get("base_ref") or "").removeprefix("refs/heads/") or None
        # Only the name of the queue's branch tells the pull request.
        named = _QUEUE_BRANCH.search(group.get("head_ref") or environment.get("GITHUB_REF", ""))
        queued = f"refs/pull/{named[1]}/head" if named else None
        return Job("github", head, _commit(group["base_sha"]), branch, queued=queued, is_queue=True)
    if environment.get("GITHUB_EVENT_NAME", "").startswith("pull_request"):
        raise KeyError("pull_request")
    default = (event.get("repository") or {}).get("default_branch")
    is_default = (event.get("ref") or environment.get("GITHUB_REF")) == f"refs/heads/{default}"
    head = _required(environment.get("GITHUB_SHA") or event.get("after"), "GITHUB_SHA")
    return Job("github", head, _commit(event.get("before")), None if is_default else default)


def _gitlab_job(environment: Mapping[str, str]) -> Job:
    def request(name: str) -> str | None:
        return environment.get(f"CI_MERGE_REQUEST_{name}") or None

    def remote(project: str) -> str:
        # A fork's pipeline runs in the fork or in the parent, so either can be `origin`.
        url, number = request(f"{project}_URL"), request(f"{project}_ID")
        if not url or (number and number == environment.get("CI_PROJECT_ID")):
            return ORIGIN
        return url + ".git" if url.startswith("http") and not url.endswith(".git") else url

    # In a pipeline for merged results, CI_COMMIT_SHA is a trial merge.
    head = _required(
        request("SOURCE_BRANCH_SHA") or environment.get("CI_COMMIT_SHA"), "CI_COMMIT_SHA"
    )
    base = _commit(request("TARGET_BRANCH_SHA") or request("DIFF_BASE_SHA"))
    if base or request("TARGET_BRANCH_NAME"):
        return Job(
            forge="gitlab",
            head=head,
            base=base,
            branch=request("TARGET_BRANCH_NAME"),
            target=remote("PROJECT"),
            source=remote("SOURCE_PROJECT"),
            head_ref=request("REF_PATH"),
        )
    default = environment.get("CI_DEFAULT_BRANCH")
    branch = None if environment.get("CI_COMMIT_BRANCH") == default else default
    return Job("gitlab", head, _commit(environment.get("CI_COMMIT_BEFORE_SHA")), branch)


def _commit(value: str | None) -> str | None:
    """Return a commit id. Both forges write zeros for none."""
    return value if value and re.fullmatch("(?!0+$)[0-9a-f]{40,64}", value) else None


def _required(value: str | None, name: str) -> str:
    if commit := _commit(value):
        return commit
    raise failure("usage", f"{name} is not a commit id", "name the range yourself, without --ci")
