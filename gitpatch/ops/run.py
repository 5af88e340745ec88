"""`run`: run a program, and journal what it changes."""

from collections.abc import Sequence
from typing import NamedTuple

from gitpatch.errors import GitPatchError, Notice
from gitpatch.ops.apply.options import agent_of
from gitpatch.ops.hooks.inspection import displaced_hooks
from gitpatch.repo.exclusive import exclusive
from gitpatch.repo.processes import run_in_foreground
from gitpatch.repo.workspace import Workspace, new_id
from gitpatch.watch.commands import begin_command, end_command, git_words
from gitpatch.watch.running import RunningCommand

# As in a shell.
_NOT_FOUND, _NOT_RUNNABLE = 127, 126


class Ran(NamedTuple):
    status: int
    warnings: list[Notice]


def run(workspace: Workspace, arguments: Sequence[str], agent: str | None) -> Ran:
    """Run the program. Once it has started, no failure of ours changes its status."""
    workspace.require_repository()
    workspace.require_worktree()
    name = new_id()
    marker = {f"GIT_APPLY_TAGGED_RUN_{name}": "1"}
    words = git_words(" ".join(arguments))
    with exclusive(workspace) as held:
        begin_command(workspace, RunningCommand(name, agent_of(agent, workspace), marker, words))
    warnings = held.notices
    try:
        status = run_in_foreground(arguments, marker)
    except OSError as error:
        status = _NOT_FOUND if isinstance(error, FileNotFoundError) else _NOT_RUNNABLE
        hint = "for a pipe or a redirection, run `sh -c '...'`"
        warnings.append(Notice("usage", f"cannot run {arguments[0]}: {error.strerror}; {hint}"))
    try:
        with exclusive(workspace):
            observed = end_command(workspace, name)
    except (GitPatchError, OSError) as error:
        return Ran(status, [*warnings, Notice("unrecorded", f"nothing was recorded: {error}")])
    for path in observed.unknown:
        warnings.append(Notice("unrecorded", f"{path} is too large to record, or unreadable"))
    return Ran(status, warnings + (displaced_hooks(workspace) if observed.changes else []))
