"""The commands for reviewers and CI: `verify` and `blame`."""

import os
import sys
from collections.abc import Iterable
from typing import Any

import click

from gitpatch.anchors import to_bytes
from gitpatch.cli.reading import ranges_option
from gitpatch.cli.terminal import Terminal, json_option
from gitpatch.ops.verify.policy import Demands
from gitpatch.ops.verify.verification import CommitReport, Verification
from gitpatch.repo.exclusive import recover
from gitpatch.repo.workspace import open_workspace
from gitpatch.report.verified import review_warnings, verified_json, verified_text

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
@click.option("--ci", is_flag=True, help="Check the pull request of a GitHub or GitLab job.")
@click.option("--require", is_flag=True, help="Every commit needs a record.")
@click.option(
    "--require-agents",
    is_flag=True,
    help="Commits need one if an author, committer or co-author is a known coding agent.",
)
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
    "--max-uncovered",
    type=click.IntRange(0),
    metavar="N",
    help="A recorded commit may change at most N lines that have no record.",
)
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "json", "github", "markdown"]),
    help="The form of the report.",
)
@click.option("-v", "--verbose", is_flag=True, help="List each record's anchors.")
@json_option
def verify(
    revisions: tuple[str, ...],
    ci: bool,
    form: str | None,
    verbose: bool,
    as_json: bool,
    **demands: Any,
) -> None:
    """Check each commit against its note: what is recorded, and whether it overwrites a change.

    RANGE is a range such as origin/main..HEAD, or one commit. The default is the commits that
    the upstream branch lacks, or HEAD if there are none.

    With --ci, it fetches the history and the notes, picks the pull request's own commits, implies
    --require-agents, and on GitHub writes annotations and the step summary.
    """
    on_github = False
    with open_workspace() as workspace:
        notices = recover(workspace)
        if ci:
            from gitpatch.ops.verify.ci import prepare
            from gitpatch.ops.verify.forges import read_job

            job = read_job(os.environ)
            own_commits = prepare(workspace.require_repository(), job)
            revisions = revisions or tuple(own_commits)
            demands["require_agents"], on_github = True, job.forge == "github"
        verification = Verification(workspace, revisions, Demands(**demands))
        reports = _with_progress(verification)
        terminal = Terminal(workspace, as_json or form == "json")
        notices += [] if ci else verification.warnings
        notices += review_warnings(reports) if terminal.as_json else []

        def text() -> Iterable[str]:
            if form == "markdown":
                from gitpatch.report.markdown import verified_markdown

                return verified_markdown(reports)
            if form == "github" or (on_github and form is None):
                from gitpatch.report.annotations import verified_github

                return verified_github(reports, verification.uncovered_at_tip)
            return verified_text(reports, verbose, terminal.paint)

        terminal.report(lambda: verified_json(reports, verbose), text, notices, paged=not ci)
        if on_github and (summary := os.environ.get("GITHUB_STEP_SUMMARY")):
            _append_summary(summary, reports)
    click.get_current_context().exit(1 if any(report.problems for report in reports) else 0)


def _append_summary(path: str, reports: list[CommitReport]) -> None:
    from gitpatch.report.markdown import verified_markdown

    with open(path, "ab") as summary:
        summary.write(to_bytes("\n".join([*verified_markdown(reports), ""])))


def _with_progress(verification: Verification) -> list[CommitReport]:
    length = len(verification.commits)
    if length < _LONG_RANGE or not sys.stderr.isatty():
        return list(verification)
    with click.progressbar(verification, length, "Verifying", file=sys.stderr) as progress:
        return list(progress)


@click.command(short_help="Show which agent wrote each line.")
@click.argument("path")
@ranges_option
@click.option("--rev", "revision", metavar="REV", help="Blame this revision, not the worktree.")
@json_option
def blame(
    path: str, ranges: list[tuple[int, int | None]], revision: str | None, as_json: bool
) -> None:
    """Print `git blame` with each line's agent and source. Pending edits are included."""
    from gitpatch.ops.blame import blame as blame_file
    from gitpatch.report.blamed import blamed_json, blamed_text

    with open_workspace() as workspace:
        notices = recover(workspace)
        lines, warnings = blame_file(workspace, path, ranges, revision)
        terminal = Terminal(workspace, as_json)
        terminal.report(
            lambda: blamed_json(lines),
            lambda: blamed_text(lines, terminal.paint),
            notices + warnings,
            paged=True,
        )
