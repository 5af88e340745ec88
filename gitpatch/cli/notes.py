"""The commands that share and mend notes: `sync`, `adopt` and `accept`."""

import click

from gitpatch.cli.terminal import Terminal, json_option
from gitpatch.escapes import safe
from gitpatch.repo.exclusive import recover
from gitpatch.repo.workspace import open_workspace
from gitpatch.report.style import count


@click.command(short_help="Fetch, merge and push notes.")
@click.argument("remote", required=False)
@click.option("--fetch-only", is_flag=True, help="Do not push.")
@json_option
def sync(remote: str | None, fetch_only: bool, as_json: bool) -> None:
    """Fetch the remote's notes, merge them with ours, and push the result.

    The default is to fetch from where `git fetch` does, and push to where `git push` does.
    """
    from gitpatch.ops.sync import sync as sync_notes

    with open_workspace() as workspace:
        Terminal(workspace).warn(recover(workspace))
        done = sync_notes(workspace.require_repository(), remote, fetch_only)
        actions = ["fetched"] * done.fetched + ["pushed"] * done.pushed
        summary = f"Notes of {safe(done.remote)}: {' and '.join(actions) or 'nothing new'}."
        Terminal(workspace, as_json).report(done._asdict, lambda: [summary])


@click.command(short_help="Carry records onto a squashed or picked commit.")
@click.argument("commit")
@click.argument("revisions", nargs=-1, required=True, metavar="RANGE")
@json_option
def adopt(commit: str, revisions: tuple[str, ...], as_json: bool) -> None:
    """Give COMMIT the records of the commits in RANGE, which it was made from.

    `verify` finds them by itself if COMMIT holds their whole change. This is for the rest, such
    as a pick with a conflict.
    """
    from gitpatch.ops.adopt import adopt as adopt_records

    with open_workspace() as workspace:
        Terminal(workspace).warn(recover(workspace))
        done = adopt_records(workspace.require_repository(), commit, revisions)
        summary = f"Carried {count(done.records, 'record')} onto {done.commit[:12]}."
        Terminal(workspace, as_json).report(done._asdict, lambda: [summary])


@click.command(short_help="Allow an overwrite on purpose.")
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@click.option("--commit", "revision", metavar="REV", help="Accept those of a commit that is made.")
@json_option
def accept(paths: tuple[str, ...], revision: str | None, as_json: bool) -> None:
    """Let the next commit overwrite other people's changes in these paths, or in all.

    The note keeps the decision. `verify` then passes, with a warning for the reviewer.

    With paths, it also lets an agent's session discard or commit the lines that others have there
    now. That is for the session that runs it, or else for those that were denied there.
    """
    from gitpatch.ops.accept import accept_commit, accept_next

    with open_workspace() as workspace:
        accepted = (
            accept_commit(workspace, revision, paths) if revision else accept_next(workspace, paths)
        )
        Terminal(workspace, as_json).report(
            lambda: {"paths": accepted},
            lambda: [f"Accepted the overwrite in {safe(path)}" for path in accepted],
        )
