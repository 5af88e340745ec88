"""`pre-push`: send the notes to the remote that the commits go to, ahead of them."""

import os
import re
import shlex

from gitpatch.errors import Notice
from gitpatch.notes.store import REF
from gitpatch.repo.processes import ancestor_commands, run_detached
from gitpatch.repo.workspace import Workspace

# After so many seconds the push goes on, and the notes follow in the background.
_PATIENCE = 3
_DRY_RUN = re.compile(r"--dr(y(-(r(un?)?)?)?)?|-[46dfquv]*n[46dfnquv]*")


def before_push(workspace: Workspace, remote: str, url: str, updates: str) -> list[Notice]:
    """Share the notes. `updates` is the hook's input. It never stops the push."""
    repository = workspace.require_repository()
    # Moving the ref under a push that includes it would fail that push.
    if REF in updates.split() or not repository.read_ref(REF) or _is_dry_run():
        return []
    config = workspace.config
    has_one_url = config.all(f"remote.{remote}.url") == [url]
    status, errors = run_detached(["sync", "--", remote if has_one_url else url], _PATIENCE)
    if status == 0:
        return []
    retry = f"`git apply-tagged sync {shlex.quote(remote)}`"
    if status is None:
        return [Notice("sync", f"the notes are still on their way; to be sure, run {retry}")]
    reason = errors.removeprefix("error: ").partition("\nhint:")[0].strip()
    return [Notice("sync", f"the notes were not pushed, so run {retry}: {reason}")]


def _is_dry_run() -> bool:
    """Whether the push is only a trial. Git does not tell the hook, so read its command line."""
    # The shell hook names itself, since we may have been started some other way.
    caller = os.environ.get("GIT_APPLY_TAGGED_HOOK_PID") or os.getppid()
    for program, *words in ancestor_commands(int(caller)):
        name = os.path.basename(program)
        if name == "git-push" or (name == "git" and "push" in words):
            return any(map(_DRY_RUN.fullmatch, words))
    return False
