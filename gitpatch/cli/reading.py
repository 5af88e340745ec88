"""`show` and `diff`."""

import re
from typing import Any

import click

from gitpatch.anchors import to_text
from gitpatch.cli.terminal import Terminal, json_option, write_error
from gitpatch.ops import show as showing
from gitpatch.repo.transaction import recover
from gitpatch.repo.workspace import open_workspace
from gitpatch.report.files import diff_text, shown_json, shown_text
from gitpatch.report.style import plain

_RANGE = re.compile(r"(\d{0,18})(?:([,-])(\+?)(\d{0,18}))?")


def _read_ranges(
    context: click.Context, parameter: click.Parameter, texts: tuple[str, ...]
) -> list[tuple[int, int | None]]:
    ranges: list[tuple[int, int | None]] = []
    for text in texts:
        found = _RANGE.fullmatch(text)
        first = int(found[1] or 1) if found else 0
        last = None
        if found and found[4]:
            last = int(found[4]) + (first - 1 if found[3] else 0)
        if first < 1 or (last is not None and last < first):
            raise click.BadParameter(f"'{text}' is not a range of lines, such as 10,20 or 10,+5")
        ranges.append((first, last))
    return ranges


@click.command(short_help="Print lines with their anchors.")
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@click.option(
    "-L",
    "ranges",
    multiple=True,
    metavar="A,B",
    callback=_read_ranges,
    help="Only lines A to B. B may be +N, or left out.",
)
@click.option("-e", "patterns", multiple=True, metavar="REGEX", help="Only lines that match.")
@click.option(
    "-C",
    "context",
    type=click.IntRange(0),
    default=0,
    metavar="N",
    help="Also N lines around each match.",
)
@click.option("--cached", is_flag=True, help="Read the index.")
@click.option("--rev", "revision", metavar="REV", help="Read this revision.")
@json_option
def show(paths: tuple[str, ...], as_json: bool, **query: Any) -> None:
    """Print files as LINE#ID|text, each under the line that a patch to it should start with.

    With -e and no path, it searches all tracked files.
    """
    with open_workspace() as workspace:
        notices = recover(workspace)
        files = showing.show(workspace, paths, showing.Query(**query))
        terminal = Terminal(workspace, as_json)
        paint = terminal.paint if terminal.is_interactive or terminal.paint is not plain else None
        terminal.report(
            lambda: shown_json(files),
            lambda: [line for file in files for line in shown_text(file, paint)],
            notices,
            paged=True,
        )
        if not files and not as_json:
            write_error(["No line matches."])


class _SplitsAtDashes(click.Command):
    """Click drops the `--` that tells revisions from paths."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        at = args.index("--") if "--" in args else len(args)
        rest = super().parse_args(ctx, args[:at])
        ctx.params["paths"] = args[at + 1 :]
        return rest


@click.command(cls=_SplitsAtDashes, short_help="Write changes as a tagged patch.")
@click.argument("revisions", nargs=-1, metavar="[REV [REV]] [-- PATH...]")
@click.option("--cached", "--staged", is_flag=True, help="Compare the index with HEAD or REV.")
@json_option
def diff(revisions: tuple[str, ...], paths: list[str], cached: bool, as_json: bool) -> None:
    """Write what `git diff` would, with bases and anchors. `git apply` reads it too."""
    from gitpatch.ops.diff import diff as write_diff

    with open_workspace() as workspace:
        notices = recover(workspace)
        patch = write_diff(workspace, revisions, paths, cached)
        terminal = Terminal(workspace, as_json)
        if as_json or terminal.is_interactive:
            terminal.report(
                lambda: {"patch": to_text(patch)},
                lambda: diff_text(patch, terminal.paint),
                notices,
                paged=True,
            )
        else:
            terminal.warn(notices)
            terminal.write(patch)
