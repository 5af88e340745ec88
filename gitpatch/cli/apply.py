"""`apply`, the default command."""

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, BinaryIO

import click

from gitpatch.cli.terminal import Terminal, json_option, write_error
from gitpatch.errors import failure
from gitpatch.ops.apply import apply_patches
from gitpatch.ops.batch import Input
from gitpatch.ops.first_use import should_mention_install
from gitpatch.ops.options import Options
from gitpatch.patch.model import Limits
from gitpatch.patch.read import patch_too_large
from gitpatch.repo.workspace import open_workspace
from gitpatch.report.applied import applied_json, applied_text, stat_text

_HUNK_FORMS = """\b
Hunk forms, under '--- a/PATH (base HEX)' as `show` prints it:
  @@ replace 42#VKM @@            then + lines; or a range, 42#VKM..45#QRS
  @@ delete 42#VKM @@             no lines; or a range
  @@ prepend 42#VKM @@            then + lines; append goes after the line
  @@ 42#VKM @@                    context, - and + lines, from line 42
  @@ -42,3 +42,4 @@ [42#VKM ...]  the same, at line 42 and nowhere else
  @@                              the same, where its old text occurs once
JSON edits and '*** Begin Patch' envelopes are detected too."""
_INSTALL_HINT = "hint: to record patches in commit notes, run `git apply-tagged install` once"
_NEVER_QUIET = ("recovered", "unrecorded")
_CHUNK = 1 << 20


def _policy_flag(name: str, text: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return click.option(f"--{name}/--no-{name}", default=None, help=text)


@click.command(epilog=_HUNK_FORMS, short_help="Apply patches as one batch (the default).")
@click.argument("patches", nargs=-1, metavar="[PATCH]...")
@click.option("--index", "with_index", is_flag=True, help="Apply to the worktree and the index.")
@click.option("--cached", is_flag=True, help="Apply to the index only.")
@click.option("--check", is_flag=True, help="Check the patch; write nothing.")
@click.option("--stat", is_flag=True, help="Print a diffstat instead of applying.")
@click.option("--apply", "apply_too", is_flag=True, help="Apply despite --stat.")
@click.option("-R", "--reverse", is_flag=True, help="Take the patch back.")
@click.option("-p", "strip", type=click.IntRange(0), metavar="N", help="Strip N leading folders.")
@click.option("--directory", metavar="DIR", help="Put DIR in front of every path.")
@click.option("--allow", multiple=True, metavar="REGEX", help="Refuse paths that do not match.")
@_policy_flag("relocate", "Let a hunk follow its lines, if they only moved.")
@_policy_flag("strict", "Demand a base and an anchor for every hunk.")
@_policy_flag("recount", "Accept a last hunk that is short of its counts.")
@_policy_flag("unidiff-zero", "Trust the line number of an insertion with no proof.")
@_policy_flag("keep-empty", "Keep a file from which every line is removed.")
@_policy_flag("literal", "Accept added lines that start like `show` output.")
@click.option("-m", "--message", multiple=True, metavar="MSG", help="Commit just these paths.")
@click.option("--agent", metavar="NAME", help="The agent's name, for the record.")
@click.option("-q", "--quiet", is_flag=True, help="Print only errors.")
@json_option
def apply(
    patches: tuple[str, ...],
    stat: bool,
    apply_too: bool,
    message: tuple[str, ...],
    quiet: bool,
    as_json: bool,
    **flags: Any,
) -> None:
    """Apply patch files, or stdin, to the worktree: exactly, and all or nothing.

    Success prints fresh anchors and the new base. A refusal prints the live lines.
    """
    if not patches and (sys.stdin is None or sys.stdin.isatty()):
        raise click.UsageError("name a patch file, or pipe one in", click.get_current_context())
    options = Options(message="\n\n".join(message) if message else None, **flags)
    with open_workspace() as workspace:
        inputs = _read_inputs(patches or ("-",), workspace.limits)
        if stat and not (apply_too or message or options.check):
            from gitpatch.ops.stat import count_changes

            result = count_changes(workspace, inputs, options)
        else:
            result = apply_patches(workspace, inputs, options)
        terminal = Terminal(workspace, as_json)
        layout = stat_text if stat else applied_text
        # The exit status must say that the files changed, even if nobody reads the rest.
        with suppress(OSError):
            if quiet and not as_json and not stat:
                terminal.warn([notice for notice in result.warnings if notice.code in _NEVER_QUIET])
                return
            terminal.report(
                lambda: applied_json(result),
                lambda: layout(result, terminal.paint),
                result.warnings,
            )
            if result.written and not result.commit and should_mention_install(workspace):
                write_error([_INSTALL_HINT])


def _read_inputs(names: tuple[str, ...], limits: Limits) -> list[Input]:
    inputs = []
    room = limits.patch_size
    for name in names:
        try:
            if name == "-":
                data = _read_at_most(sys.stdin.buffer, room, limits)
            else:
                with open(name, "rb") as file:
                    data = _read_at_most(file, room, limits)
        except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
            message = f"cannot be read as a patch: {error.strerror}"
            raise failure(
                "usage", message, "name a patch file, or pipe one in", path=name
            ) from None
        room -= len(data)
        inputs.append(Input(data, None if name == "-" else name))
    return inputs


def _read_at_most(stream: BinaryIO, room: int, limits: Limits) -> bytes:
    chunks = []
    while chunk := stream.read(_CHUNK):
        room -= len(chunk)
        if room < 0:
            raise patch_too_large(limits)
        chunks.append(chunk)
    return b"".join(chunks)
