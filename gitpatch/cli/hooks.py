"""`install`, `uninstall` and `hook`."""

import os
import sys

import click

from gitpatch.cli.terminal import Terminal, json_option, write_error
from gitpatch.errors import GitPatchError, Notice
from gitpatch.repo.transaction import recover
from gitpatch.repo.workspace import Workspace, open_workspace
from gitpatch.report.problems import warning_text
from gitpatch.report.style import plain

_HOOKS = ("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit", "post-rewrite")


@click.command(short_help="Set up the hooks.")
@click.option(
    "--trailers/--no-trailers",
    default=None,
    help="Also name each record in an Apply-Tagged trailer.",
)
@json_option
def install(trailers: bool | None, as_json: bool) -> None:
    """Set up the hooks that reject stale patches and write notes.

    Other hooks are kept. Where a hook manager owns them, it prints the lines to add.
    """
    from gitpatch.ops.install import install as install_hooks
    from gitpatch.report.setup import installed_json, installed_text

    with open_workspace() as workspace:
        Terminal(workspace).warn(recover(workspace))
        done = install_hooks(workspace, _program(), trailers)
        Terminal(workspace, as_json).report(
            lambda: installed_json(done), lambda: installed_text(done)
        )


@click.command(short_help="Remove the hooks.")
@json_option
def uninstall(as_json: bool) -> None:
    """Remove the hooks and their config. The journal and the notes stay."""
    from gitpatch.ops.install import uninstall as uninstall_hooks

    with open_workspace() as workspace:
        Terminal(workspace).warn(recover(workspace))
        uninstall_hooks(workspace)
        done = "The hooks are removed. The journal and the notes stay."
        Terminal(workspace, as_json).report(dict, lambda: [done])


@click.command(short_help="The entry point that hooks call.")
@click.argument("name", type=click.Choice(_HOOKS), metavar="NAME")
@click.argument("arguments", nargs=-1, metavar="[ARGUMENT]...")
def hook(name: str, arguments: tuple[str, ...]) -> None:
    """Do the work of one git hook, given git's arguments and input.

    NAME is pre-commit, prepare-commit-msg, commit-msg, post-commit or post-rewrite.
    """
    if name.endswith("-msg") and not arguments:
        raise click.UsageError(f"{name} needs the path of the message file")
    try:
        with open_workspace() as workspace:
            notices = _run_hook(workspace, name, arguments)
    except GitPatchError as error:
        if name == "pre-commit":
            raise
        # Only the gate may stop a commit.
        from gitpatch.ops.recording import unrecorded

        notices = [
            unrecorded(error) if name == "post-commit" else Notice("hook", f"{name}: {error}")
        ]
    write_error(warning_text(notices, plain))


def _run_hook(workspace: Workspace, name: str, arguments: tuple[str, ...]) -> list[Notice]:
    if name == "pre-commit":
        from gitpatch.ops.gate import check_commit

        return check_commit(workspace)
    if name == "post-rewrite":
        from gitpatch.ops.rewrite import after_rewrite

        after_rewrite(
            workspace.require_repository(), "" if sys.stdin.isatty() else sys.stdin.read()
        )
        return []
    from gitpatch.ops import recording

    if name == "post-commit":
        return recording.after_commit(workspace)
    recording.add_trailers(workspace, arguments[0])
    return []


def _program() -> str:
    if os.path.basename(sys.argv[0]).startswith("git-apply-tagged"):
        return os.path.abspath(sys.argv[0])
    return os.path.join(os.path.dirname(sys.executable), "git-apply-tagged")
