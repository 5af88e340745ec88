"""`pre-push`: warn of what CI will fail, and send the commits' notes ahead of them."""

import os
import re
import shlex
from collections.abc import Sequence
from typing import NamedTuple

from gitpatch.errors import GitPatchError, Notice
from gitpatch.log.store import Log
from gitpatch.notes import store
from gitpatch.notes.store import REF, Notes
from gitpatch.ops.hooks.dispatcher import refresh_dispatcher
from gitpatch.ops.hooks.early_warnings import warnings_of
from gitpatch.ops.hooks.unhooked import record_unhooked_rewrites
from gitpatch.ops.sync import send_notes, tracking_ref
from gitpatch.ops.verify.policy import CI_DEFAULTS, policy_of
from gitpatch.ops.verify.verification import CommitReport, Verification
from gitpatch.records import outgoing
from gitpatch.repo import history
from gitpatch.repo.interface import Repository
from gitpatch.repo.processes import ancestor_commands
from gitpatch.repo.workspace import Workspace

_DRY_RUN = re.compile(r"--dr(y(-(r(un?)?)?)?)?|-[46dfquv]*n[46dfnquv]*")
_HOOK_PID = "GIT_APPLY_TAGGED_HOOK_PID"


class _Update(NamedTuple):
    """One line of the hook's input."""

    local_ref: str
    new: str
    remote_ref: str
    old: str


def before_push(workspace: Workspace, remote: str, url: str, lines: str) -> list[Notice]:
    """Do the hook's work on its input. It never stops the push."""
    repository, config = workspace.require_repository(), workspace.config
    refresh_dispatcher(workspace)
    record_unhooked_rewrites(Log(workspace))
    given = [
        _Update(*fields) for line in lines.split("\n") if len(fields := line.rsplit(" ", 3)) == 4
    ]
    updates = [u for u in given if u.new.strip("0") and not u.remote_ref.startswith("refs/notes/")]
    place = remote if config.all(f"remote.{remote}.url") == [url] else url
    notices = []
    # Moving the ref under a push that includes it would fail that push.
    has_notes_along = any(update.remote_ref == REF for update in given)
    # Whoever calls this hook by themselves does so for the notes.
    syncs = config.flag("applyTagged.sync", default=_HOOK_PID not in os.environ)
    if syncs and not has_notes_along and not _is_dry_run():
        notices += _send(repository, place, remote, updates)
    reports = []
    try:
        reports = _reports(workspace, remote, updates)
        for update in updates[:1]:
            policy_of(repository, repository.find_revision(update.new, "commit"))
    except GitPatchError as error:
        notices.append(Notice("policy", f"{error}; {error.problems[0].hint}"))
    if not (syncs or has_notes_along or config.get("applyTagged.sync")):
        notices += _unsent(repository, place, remote, reports)
    return notices + warnings_of(reports)


def _send(repository: Repository, place: str, remote: str, updates: list[_Update]) -> list[Notice]:
    """Share the notes, unless the remote is known to have all that it may get."""
    store.merge_fetched(repository)
    theirs = Notes(repository, repository.read_ref(tracking_ref(repository, place)))
    gets = list(dict.fromkeys(update.new for update in updates))
    has = repository.present(update.old for update in updates if update.old.strip("0"))
    has += history.ref_tips(repository, f"refs/remotes/{remote}")
    outgoing.make_ready(repository, theirs, has, gets, looks_back=False)
    # Of a URL, only the remote itself can tell what it has.
    perhaps = history.ref_tips(repository, "refs/heads") if place != remote or not has else []
    if not outgoing.edits_for(repository, theirs, [*has, *gets, *perhaps]):
        return []
    return send_notes(place, remote, gets)


def _reports(workspace: Workspace, remote: str, updates: list[_Update]) -> list[CommitReport]:
    """Verify the commits that are new to the remote, each under its target's policy."""
    repository = workspace.require_repository()
    reports: dict[str, CommitReport] = {}
    for update in (u for u in updates if not u.remote_ref.startswith("refs/tags/")):
        name, target = _target(repository, remote, update)
        known = repository.present(filter(None, (update.old.strip("0") and update.old, target)))
        if _branch_of(name) != _branch_of(update.remote_ref):
            known += _started_from(repository, update)
        commits = history.commits_beyond(repository, [update.new], known, outgoing.NEW_COMMITS)
        if new := [commit for commit in reversed(commits) if commit not in reports]:
            policy = policy_of(repository, target or update.new, name.removeprefix("refs/remotes/"))
            found = Verification(workspace, new, policy.over(CI_DEFAULTS))
            reports |= {report.commit: report for report in found if report.status != "shallow"}
    return list(reports.values())


def _started_from(repository: Repository, update: _Update) -> list[str]:
    """Return the commit of another remote branch that this one rests on. That may be its target."""
    listed = repository.git.line(
        "for-each-ref", "--format=%(objectname) %(refname)", "refs/remotes"
    )
    refs = (line.partition(" ") for line in listed.splitlines())
    others = (
        f"^{tip}\n" for tip, _, name in refs if _branch_of(name) != _branch_of(update.remote_ref)
    )
    names = "".join([f"{update.new}\n", *others]).encode()
    own = repository.git.line("rev-list", "--first-parent", "--stdin", stdin=names).split()
    parent = history.read_commit(repository, own[-1]).first_parent if own else update.new
    return repository.present([parent] if parent else [])


def _branch_of(ref: str) -> str:
    return re.sub("^refs/(heads|remotes/[^/]+)/", "", ref)


def _target(repository: Repository, remote: str, update: _Update) -> tuple[str, str | None]:
    """Return the branch that the commits are likely meant for, and its commit.

    That is the one which their branch follows under another name, or else the default branch.
    """
    local = update.local_ref.removeprefix("refs/heads/")
    query = ("rev-parse", "-q", "--verify", "--symbolic-full-name", "--end-of-options")
    names = [f"{local}@{{upstream}}"]
    names += (
        f"refs/remotes/{each}/{branch}"
        for each in dict.fromkeys(("upstream", "origin", remote))
        if repository.config.get(f"remote.{each}.url")
        for branch in ("HEAD", "main", "master")
    )
    for name in names:
        found = os.fsdecode(repository.git.attempt(*query, name).stdout).strip()
        is_own_copy = name is names[0] and _branch_of(found) == _branch_of(update.remote_ref)
        if found.startswith("refs/remotes/") and not is_own_copy:
            return found, repository.read_ref(found)
    return "", None


def _unsent(
    repository: Repository, place: str, remote: str, reports: Sequence[CommitReport]
) -> list[Notice]:
    """Warn if commits pass only by notes that nothing sends."""
    theirs = Notes(repository, repository.read_ref(tracking_ref(repository, place)))
    ours = Notes.current(repository)
    relying = (r.commit for r in reports if r.needs_record and (r.records or ours.read(r.commit)))
    if all(map(theirs.read, relying)):
        return []
    message = (
        "git does not push the records of these commits, and CI needs them; run "
        f"`git apply-tagged sync {shlex.quote(remote)}`. `install --sync` does that on each push, "
        "and `install --no-sync` ends this warning"
    )
    return [Notice("sync", message)]


def _is_dry_run() -> bool:
    """Whether the push is only a trial. Git does not tell the hook, so read its command line."""
    # The shell hook names itself, since we may have been started some other way.
    caller = os.environ.get(_HOOK_PID) or os.getppid()
    for program, *words in ancestor_commands(int(caller)):
        name = os.path.basename(program)
        if name == "git-push" or (name == "git" and "push" in words):
            return any(map(_DRY_RUN.fullmatch, words))
    return False
