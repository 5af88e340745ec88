"""Share notes with a remote, whatever its other users push meanwhile."""

import os
import random
import time
from typing import NamedTuple

from xxhash import xxh64_hexdigest

from gitpatch.errors import failure
from gitpatch.records import notes
from gitpatch.repo.git import git_failure
from gitpatch.repo.interface import Repository

_ATTEMPTS = 12
_REJECTIONS_WITHOUT_A_RIVAL = 3


class Synced(NamedTuple):
    remote: str
    fetched: bool
    pushed: bool


def sync(repository: Repository, remote: str | None, fetch_only: bool) -> Synced:
    remote = remote or _default_remote(repository)
    if remote.startswith("-"):
        raise failure("usage", f"'{remote}' is not a remote", "name a remote or a URL")
    fetched = False
    seen: list[str | None] = []
    while True:
        theirs = _fetch(repository, remote)
        ours = repository.read_ref(notes.REF)
        if theirs and theirs != ours:
            notes.merge(repository, theirs)
            before, ours = ours, repository.read_ref(notes.REF)
            fetched |= ours != before
        if fetch_only or ours in (None, theirs):
            return Synced(remote, fetched, pushed=False)
        # The user's pre-push hook may be what called us.
        push = ("push", "-q", "--no-verify", "--no-follow-tags", "--recurse-submodules=no")
        outcome = repository.git.porcelain(*push, "--", remote, f"{ours}:{notes.REF}")
        if outcome.status == 0:
            return Synced(remote, fetched, pushed=True)
        # Servers word a lost race in many ways, so every rejection is tried again.
        seen.append(theirs)
        if len(seen) == _ATTEMPTS or seen.count(theirs) == _REJECTIONS_WITHOUT_A_RIVAL:
            raise git_failure(push, outcome)
        time.sleep(random.uniform(0, 0.1 * len(seen)))


def _fetch(repository: Repository, remote: str) -> str | None:
    """The remote's notes, in a tracking ref. The user's refspecs are neither used nor changed."""
    tracking = f"refs/apply-tagged/remotes/{xxh64_hexdigest(os.fsencode(remote))}"
    fetch = ("fetch", "-q", "--refmap=", "--no-tags", "--no-prune", "--no-write-fetch-head")
    fetch_args = (*fetch, "--no-recurse-submodules", "--", remote, f"+{notes.REF}:{tracking}")
    for _ in range(2):
        outcome = repository.git.porcelain(*fetch_args)
        if outcome.status == 0:
            return repository.read_ref(tracking)
        listed = repository.git.porcelain("ls-remote", "--exit-code", "--", remote, notes.REF)
        if listed.status == 2:
            return None
        # If the ref is there, it appeared a moment ago.
        if listed.status:
            break
    raise git_failure(fetch, outcome)


def _default_remote(repository: Repository) -> str:
    branch = os.fsdecode(repository.git.attempt("symbolic-ref", "-q", "--short", "HEAD").output)
    remotes = repository.git.line("remote").split()
    for name in repository.config.get(f"branch.{branch.strip()}.remote"), "origin":
        if name and name in remotes:
            return name
    if len(remotes) != 1:
        raise failure(
            "usage", "there is no default remote", "name one: git apply-tagged sync REMOTE"
        )
    return remotes[0]
