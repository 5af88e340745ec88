"""The commands for reviewers and CI: `verify`, `blame` and `stats`."""

import os
import sys
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

import click

from gitpatch.anchors import to_bytes
from gitpatch.cli.reading import ranges_option
from gitpatch.cli.terminal import Terminal, json_option
from gitpatch.log.store import Log
from gitpatch.ops.hooks.unhooked import record_unhooked_rewrites
from gitpatch.ops.verify import policy
from gitpatch.ops.verify.problems import lack_of_notes
from gitpatch.ops.verify.verification import CommitReport, Verification, select_commits
from gitpatch.repo import history
from gitpatch.repo.exclusive import recover
from gitpatch.repo.workspace import open_workspace
from gitpatch.report.verified import review_warnings, verified_json, verified_text

_LONG_RANGE = 50
Item = TypeVar("Item")


def _percentage(
    context: click.Context, parameter: click.Parameter, text: str | None
) -> float | None:
    value = None if text is None else policy.as_percentage(text)
    if text is not None and value is None:
        raise click.BadParameter(f"'{text}' is not a number from 0 to 100")
    return value


@click.command(short_help="Check commits against their notes.")
@click.argument("revisions", nargs=-1, metavar="[RANGE]")
@click.option("--ci", is_flag=True, help="Check the pull request of a GitHub or GitLab job.")
@click.option(
    "--policy",
    "policy_revision",
    metavar="REV",
    help="Judge as --ci would, by the .gitapplytagged of this revision.",
)
@click.option("--require", is_flag=True, help="Every commit needs a record.")
@click.option(
    "--require-agents/--no-require-agents",
    default=None,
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
    policy_revision: str | None,
    form: str | None,
    verbose: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Check each commit against its note: what is recorded, and whether it overwrites a change.

    RANGE is a range such as origin/main..HEAD, or one commit. The default is the commits that
    the upstream branch lacks, or HEAD if there are none.

    The file .gitapplytagged holds the team's policy, and the flags win over it.

    With --ci, it fetches the history and the notes, picks the pull request's own commits, takes the
    policy of the target branch, and on GitHub writes annotations and the step summary. Agents'
    commits then need a record, unless the policy says otherwise.
    """
    on_github, prepared = False, None
    with open_workspace() as workspace:
        notices, repository = recover(workspace), workspace.require_repository()
        demands = policy.Demands(**given)
        if policy_revision:
            chosen = policy.policy_of(
                repository, repository.resolve(policy_revision), policy_revision
            )
            demands = demands.over(chosen).over(policy.CI_DEFAULTS)
        if ci:
            from gitpatch.ops.verify.ci import prepare
            from gitpatch.ops.verify.forges import read_job

            job = read_job(os.environ)
            prepared, on_github = prepare(workspace, job, demands), job.forge == "github"
            revisions, demands = revisions or tuple(prepared.revisions), prepared.demands
            notices += prepared.warnings
        else:
            record_unhooked_rewrites(Log(workspace))
            demands = demands if policy_revision else demands.over(policy.own_policy(repository))
        verification = Verification(workspace, select_commits(repository, revisions), demands)
        reports = list(_with_progress(verification, len(verification.commits)))
        if prepared:
            prepared.insist_on_notes(reports)
        terminal = Terminal(workspace, as_json or form == "json")
        notices += [] if ci else lack_of_notes(repository)
        notices += review_warnings(reports) if terminal.as_json else []

        def text() -> Iterable[str]:
            if form == "markdown":
                from gitpatch.report.markdown import verified_markdown

                return verified_markdown(reports)
            if form == "github" or (on_github and form is None):
                from gitpatch.report.annotations import verified_github

                return verified_github(reports, verification.uncovered_at_tip, notices)
            return verified_text(reports, verbose, terminal.paint)

        terminal.report(lambda: verified_json(reports, verbose), text, notices, paged=not ci)
        if on_github and (summary := os.environ.get("GITHUB_STEP_SUMMARY")):
            _append_summary(summary, reports)
    click.get_current_context().exit(1 if any(report.problems for report in reports) else 0)


def _append_summary(path: str, reports: list[CommitReport]) -> None:
    from gitpatch.report.markdown import verified_markdown

    with open(path, "ab") as summary:
        summary.write(to_bytes("\n".join([*verified_markdown(reports), ""])))


def _with_progress(commits: Iterable[Item], length: int) -> Iterator[Item]:
    if length < _LONG_RANGE or not sys.stderr.isatty():
        yield from commits
        return
    with click.progressbar(commits, length, "Verifying", file=sys.stderr) as progress:
        yield from progress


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


@click.command(short_help="Total commits and added lines by agent and model.")
@click.argument("revisions", nargs=-1, metavar="[RANGE]")
@json_option
def stats(revisions: tuple[str, ...], as_json: bool) -> None:
    """Count the commits of RANGE and their added lines, and what records give to each agent.

    RANGE is a range such as v1.0..HEAD, or one commit. The default is all of HEAD's history.
    """
    from gitpatch.ops.stats import stats as count_lines
    from gitpatch.report.totals import totals_json, totals_text

    with open_workspace() as workspace:
        notices, repository = recover(workspace), workspace.require_repository()
        record_unhooked_rewrites(Log(workspace))
        commits = (
            history.list_commits(repository, revisions)
            if revisions
            else history.commits_beyond(repository, [repository.resolve("HEAD")], [])
        )
        changes = _with_progress(history.diff_commits(repository, commits), len(commits))
        totals = count_lines(repository, changes)
        Terminal(workspace, as_json).report(
            lambda: totals_json(totals),
            lambda: totals_text(totals),
            notices + lack_of_notes(repository),
        )
