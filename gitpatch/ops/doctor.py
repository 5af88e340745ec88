"""`doctor`: find out why commits would not be checked, recorded or shared here."""

import os
import shlex
import shutil
from collections.abc import Iterator
from typing import NamedTuple

from gitpatch.errors import EnvironmentFailure, Notice
from gitpatch.log.database import DAMAGED
from gitpatch.log.store import Log
from gitpatch.notes.store import REF
from gitpatch.ops.client_doctor import missing_steps
from gitpatch.ops.client_trust import claude_permission
from gitpatch.ops.clients import upgrade_offers
from gitpatch.ops.hooks import inspection
from gitpatch.ops.hooks.dispatcher import dispatcher_path, installed_program, read_script
from gitpatch.ops.hooks.inspection import RECORD_HOOKS, TRAILER_HOOKS
from gitpatch.ops.install import fetches_branches, hook_command, hook_owner, notes_refspec
from gitpatch.ops.verify.policy import FILE as POLICY_FILE
from gitpatch.repo.workspace import Workspace

_INSTALL = "git apply-tagged install"


class Fault(NamedTuple):
    """Something that is wrong with the set-up."""

    code: str
    message: str
    fix: str
    """A shell command, to run at the top of the worktree."""


class Diagnosis(NamedTuple):
    faults: list[Fault]
    clients: dict[str, bool]
    """Whether each client that the project's settings name is guarded."""
    warnings: list[Notice]


def diagnose(workspace: Workspace) -> Diagnosis:
    """Return the faults. No hook of git's is run, since a foreign one may do anything."""
    workspace.require_repository()
    workspace.require_worktree()
    has_dispatcher = os.path.exists(dispatcher_path(workspace))
    uses_framework = inspection.is_in_framework_config(workspace, "post-commit")
    is_called = inspection.is_reached_by_file(workspace, "post-commit")
    if not (has_dispatcher or uses_framework or (is_called and _calls_directly(workspace))):
        # A team with a policy checks the records in CI.
        has_policy = os.path.exists(os.path.join(workspace.location.top, POLICY_FILE))
        fix = _INSTALL + " --sync" * has_policy
        fault = Fault("not-installed", "the hooks are not installed in this clone", fix)
        return Diagnosis([fault], {}, [])
    faults = [*_hook_faults(workspace, has_dispatcher), *_config_faults(workspace)]
    steps = missing_steps(workspace)
    faults += (Fault("client", *step) for step in steps.values() if step)
    program = installed_program(workspace)
    if program and not os.access(program, os.X_OK) and not shutil.which("git-apply-tagged"):
        faults.append(Fault("program", f"the hooks call {program}, which is gone", _INSTALL))
    faults = list(dict.fromkeys([*faults, *_log_faults(workspace)]))
    warnings = upgrade_offers(workspace) + (
        claude_permission(workspace) if "claude" in steps else []
    )
    return Diagnosis(faults, {client: not step for client, step in steps.items()}, warnings)


def _log_faults(workspace: Workspace) -> Iterator[Fault]:
    """Read the whole log, and name what is damaged."""
    log = Log(workspace)
    log.database.check()
    try:
        log.changes("1"), log.last_versions()
    except EnvironmentFailure:
        # A row that cannot be read has the log set aside, which is reported below.
        if os.path.exists(log.database.path):
            raise
    if damaged := set(log.contents.damaged()):
        paths = sorted({c.path for c in log.changes("1") if c.content_ids & damaged})
        message = f"the log has damaged versions, which cannot be restored: {', '.join(paths)}"
        yield Fault("log", message.removesuffix(": "), "git apply-tagged log --expire=all")
    for name in sorted(os.listdir(workspace.state)) if os.path.isdir(workspace.state) else ():
        if name.startswith(DAMAGED):
            path = shlex.quote(os.path.join(workspace.state, name))
            yield Fault("log", "a damaged log was set aside, and a new one begun", f"rm {path}")


def _calls_directly(workspace: Workspace) -> bool:
    """Whether someone's own hook calls the command, and so needs no dispatcher."""
    folder = inspection.hooks_folder(workspace)
    path = inspection.husky_script(workspace, "post-commit") or f"{folder}/post-commit"
    scripts = map(read_script, [path, *inspection.lefthook_configs(workspace)])
    return any(b"apply-tagged hook " in script for script in scripts)


def _hook_faults(workspace: Workspace, has_dispatcher: bool) -> Iterator[Fault]:
    config = workspace.config
    hooks = [*RECORD_HOOKS]
    hooks += TRAILER_HOOKS if has_dispatcher and config.flag("applyTagged.trailers") else ()
    hooks += ["pre-push"] if config.flag("applyTagged.sync") else []
    version = inspection.git_version(workspace.require_repository())
    reads_config = version >= inspection.CONFIG_HOOKS_SINCE
    for hook in hooks:
        if reads_config and (key := inspection.switched_off(workspace, hook)):
            yield Fault("hook", f"{key} turns off our {hook} hook", f"git config {key} true")
        elif not (reads_config and inspection.is_config_hook(workspace, hook)):
            if not inspection.is_reached_by_file(workspace, hook):
                yield _unreached(workspace, hook, reads_config and has_dispatcher)


def _unreached(workspace: Workspace, hook: str, can_use_config: bool) -> Fault:
    """Return why git does not reach one hook, and the cure."""
    top = workspace.location.top
    folder = inspection.hooks_folder(workspace)
    path = os.path.join(folder, hook)
    owner = hook_owner(workspace)
    husky = inspection.husky_script(workspace, hook)
    message = f"git does not run our {hook} hook"
    if husky and not os.path.isdir(folder):
        message = f"git runs no hook, since this worktree lacks husky's folder {folder}"
        return Fault("hook", message, _INSTALL if can_use_config else "npx husky")
    if husky and os.environ.get("HUSKY") == "0":
        return Fault("hook", "HUSKY=0 turns off the hooks", "unset HUSKY")
    if (
        not owner
        and not os.path.exists(path)
        and inspection.is_in_framework_config(workspace, hook)
    ):
        fix = f"pre-commit install --hook-type {hook}"
        return Fault("hook", f"{message}, which the pre-commit framework has not installed", fix)
    if can_use_config or not owner:
        return Fault("hook", f"{message}: {path} is missing, replaced or not executable", _INSTALL)
    if owner == "lefthook":
        message = "lefthook does not run our hooks; add the lines that this prints to its config"
        return Fault("hook", message, f"{_INSTALL} && lefthook install")
    if os.path.exists(folder) and not os.path.isdir(folder):
        message = f"git runs no hook, since core.hooksPath is {folder}"
        return Fault("hook", message, f"git config --unset core.hooksPath && {_INSTALL}")
    script = husky or path
    lines = ["#!/bin/sh"] * (not read_script(script)) + ["", f'{hook_command(hook)} "$@" || exit']
    name = shlex.quote(os.path.relpath(script, top))
    steps = [f"mkdir -p {shlex.quote(os.path.relpath(folder, top))}"] * (not os.path.isdir(folder))
    steps += [f"printf '%s\\n' {shlex.join(lines)} >>{name}", f"chmod +x {name}"]
    return Fault("hook", f"{message}, since the hooks belong to {owner}", " && ".join(steps))


def _config_faults(workspace: Workspace) -> Iterator[Fault]:
    repository, config = workspace.require_repository(), workspace.config
    if not {REF, "refs/notes/*"} & set(config.all("notes.rewriteRef")):
        message = "git does not copy the notes when it rewrites a commit"
        yield Fault("config", message, f"git config --add notes.rewriteRef {REF}")
    for remote in repository.git.line("remote").split() if config.flag("applyTagged.sync") else ():
        is_fetched = notes_refspec(repository, remote) in config.all(f"remote.{remote}.fetch")
        if fetches_branches(repository, remote) and not is_fetched:
            yield Fault("sync", f"`git fetch {remote}` brings no notes", f"{_INSTALL} --sync")
