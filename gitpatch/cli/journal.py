"""The commands for pending edits: `status`, `forget`, `undo` and `run`."""

import click

from gitpatch.cli.terminal import Terminal, json_option
from gitpatch.ops.forget import forget as forget_edits
from gitpatch.ops.status import status as list_edits
from gitpatch.ops.undo import undo as undo_last
from gitpatch.repo.workspace import open_workspace
from gitpatch.report.journal import forgotten_text, status_text, undone_text, waiting_json


@click.command(short_help="List the patches that wait for a commit.")
@json_option
def status(as_json: bool) -> None:
    """List the applied, uncommitted patches, and whether HEAD has made them stale."""
    with open_workspace() as workspace:
        patches, warnings = list_edits(workspace)
        terminal = Terminal(workspace, as_json)
        terminal.report(
            lambda: {"pending": waiting_json(patches)},
            lambda: status_text(patches, terminal.paint),
            warnings,
        )


@click.command(short_help="Drop patches from the journal.")
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@json_option
def forget(paths: tuple[str, ...], as_json: bool) -> None:
    """Drop the pending patches on these files or folders, or all of them.

    The files stay as they are. Their changes then count as made by hand.
    """
    with open_workspace() as workspace:
        patches, warnings = forget_edits(workspace, paths)
        Terminal(workspace, as_json).report(
            lambda: {"forgotten": waiting_json(patches)}, lambda: forgotten_text(patches), warnings
        )


@click.command(short_help="Revert the last apply.")
@json_option
def undo(as_json: bool) -> None:
    """Revert the last apply, if it is uncommitted and its files are untouched since.

    Deleted files come back, untracked ones too. Run it again to revert the apply before that.
    """
    with open_workspace() as workspace:
        paths, warnings = undo_last(workspace)
        Terminal(workspace, as_json).report(
            lambda: {"paths": paths}, lambda: undone_text(paths), warnings
        )


@click.command(
    short_help="Record what a formatter or a script changes.",
    context_settings={"allow_interspersed_args": False},
)
@click.argument("command", nargs=-1, required=True, metavar="-- COMMAND...")
@click.option("--agent", metavar="NAME", help="The agent's name, for the record.")
def run(command: tuple[str, ...], agent: str | None) -> None:
    """Run a command, record the files that it changes, and exit as it does.

    Ignored files, and what git checks out, are not recorded.
    """
    from gitpatch.ops.run import run as run_command

    with open_workspace() as workspace:
        status, warnings = run_command(workspace, command, agent)
        Terminal(workspace).warn(warnings)
    click.get_current_context().exit(status)
