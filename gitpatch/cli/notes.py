"""`verify`, `sync` and `adopt`."""

import sys
from typing import Any

import click

from gitpatch.cli.terminal import Terminal, json_option
from gitpatch.ops.verify import CommitReport, Demands, Verification
from gitpatch.repo.transaction import recover
from gitpatch.repo.workspace import open_workspace
from gitpatch.report.style import count, safe
from gitpatch.report.verified import verified_github, verified_json, verified_text

_LONG_RANGE = 50


def _percentage(context: click.Context, parameter: click.Parameter, text: str) -> float:
    try:
        if 0 <= (value := float(text.removesuffix("%"))) <= 100:
            return value
    except ValueError:
        pass
    raise click.BadParameter(f"'{text}' is not a number from 0 to 100")


@click.command(short_help="Check commits against their notes.")
@click.argument("revisions", nargs=-1, metavar="[RANGE]")
@click.option("--require", is_flag=True, help="Every commit needs a record.")
@click.option(
    "--require-author",
    multiple=True,
    metavar="REGEX",
    help="Commits need one if an author, committer or co-author matches.",
)
@click.option(
    "--min-coverage",
    default="0",
    metavar="PCT",
    callback=_percentage,
    help="Records must account for this share of their commit.",
)
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "json", "github"]),
    default="text",
    help="The form of the report.",
)
@click.option("-v", "--verbose", is_flag=True, help="List each record's anchors.")
@json_option
def verify(
    revisions: tuple[str, ...], form: str, verbose: bool, as_json: bool, **demands: Any
) -> None:
    """Check that each commit changes the lines that its records cite.

    RANGE is a range such as origin/main..HEAD, or one commit. The default is the commits that
    the upstream branch lacks, or HEAD if there are none.
    """
    with open_workspace() as workspace:
        notices = recover(workspace)
        verification = Verification(workspace, revisions, Demands(**demands))
        reports = _with_progress(verification)
        terminal = Terminal(workspace, as_json or form == "json")
        terminal.report(
            lambda: verified_json(reports, verbose),
            lambda: (
                verified_github(reports)
                if form == "github"
                else verified_text(reports, verbose, terminal.paint)
            ),
            notices + verification.warnings,
            paged=True,
        )
    click.get_current_context().exit(1 if any(report.problems for report in reports) else 0)


def _with_progress(verification: Verification) -> list[CommitReport]:
    length = len(verification.commits)
    if length < _LONG_RANGE or not sys.stderr.isatty():
        return list(verification)
    with click.progressbar(verification, length, "Verifying", file=sys.stderr) as progress:
        return list(progress)


@click.command(short_help="Fetch, merge and push notes.")
@click.argument("remote", required=False)
@click.option("--fetch-only", is_flag=True, help="Do not push.")
@json_option
def sync(remote: str | None, fetch_only: bool, as_json: bool) -> None:
    """Fetch the remote's notes, merge them with ours, and push the result."""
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

    Git drops notes on cherry-pick, merge --squash, reset --soft and am.
    """
    from gitpatch.ops.rewrite import adopt as adopt_records

    with open_workspace() as workspace:
        Terminal(workspace).warn(recover(workspace))
        done = adopt_records(workspace.require_repository(), commit, revisions)
        summary = f"Carried {count(done.records, 'record')} onto {done.commit[:12]}."
        Terminal(workspace, as_json).report(done._asdict, lambda: [summary])
