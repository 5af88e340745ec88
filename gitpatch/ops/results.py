"""What an apply did, with the fresh anchors that the next edit needs."""

from typing import NamedTuple

from gitpatch.anchors import anchored, split_lines
from gitpatch.engine.content import Landing
from gitpatch.engine.files import is_binary
from gitpatch.engine.splices import spliced, splices_between
from gitpatch.engine.step import Step
from gitpatch.errors import Notice
from gitpatch.patch.model import Action

_MARGIN = 1
_LINES_PER_HUNK = 60
_LINES_PER_BATCH = 400


class HunkResult(NamedTuple):
    old_start: int
    new_start: int
    lines: tuple[str, ...]
    """The new lines and their neighbours, as `42#VKM|text`. A huge patch shows only some."""


class FileResult(NamedTuple):
    path: str
    action: str
    """`create`, `modify`, `delete`, `rename`, `copy` or `mode`."""
    added: int
    removed: int
    base: str | None
    """The new blob id, to name in the next patch. None for a deleted file."""
    hunks: tuple[HunkResult, ...] = ()
    old_path: str | None = None
    """The source of a rename or a copy."""
    binary: bool = False


class ApplyResult(NamedTuple):
    files: tuple[FileResult, ...]
    warnings: tuple[Notice, ...]
    written: bool
    """False after a check."""
    commit: str | None = None


def describe(steps: list[Step]) -> tuple[FileResult, ...]:
    files = []
    budget = _LINES_PER_BATCH
    for step in map(_net_step, _by_file(steps)):
        if not step.is_idle:
            files.append(_describe(step, budget))
            budget -= sum(len(hunk.lines) for hunk in files[-1].hunks)
    return tuple(files)


def _by_file(steps: list[Step]) -> list[list[Step]]:
    """Group the steps in which each one read what the one before it wrote."""
    chains: list[list[Step]] = []
    open_chains: dict[object, list[Step]] = {}
    for step in steps:
        chain = None
        if step.action is not Action.COPY:
            chain = open_chains.pop(id(step.old) if step.old else step.path, None)
        if chain is None:
            chain = []
            chains.append(chain)
        chain.append(step)
        open_chains[id(step.new) if step.new else chain[0].old_path] = chain
    return chains


def _net_step(chain: list[Step]) -> Step:
    first, last = chain[0], chain[-1]
    if first is last:
        return first
    return first._replace(new_path=last.new_path, new=last.new, splices=None)


def _describe(step: Step, budget: int) -> FileResult:
    old, new = step.old.data if step.old else b"", step.new.data if step.new else b""
    binary = step.splices is None and (is_binary(old) or is_binary(new))
    splices, landings = step.splices or [], step.landings
    if step.splices is None and not binary:
        splices, landings, growth = splices_between(old, new), [], 0
        for start, end, lines, _ in splices:
            landings.append(Landing(start, start + growth, start + growth + len(lines)))
            growth += len(lines) - (end - start)
    new_lines = []
    if budget > 0 and landings:
        new_lines = spliced(step.old_lines, splices) if step.splices else split_lines(new)
    hunks = []
    for landing in landings:
        shown = _fresh_lines(new_lines, landing) if budget > 0 else ()
        budget -= len(shown)
        hunks.append(HunkResult(landing.old_start + 1, landing.new_start + 1, shown))
    action = _action(step)
    return FileResult(
        step.path,
        action,
        sum(len(splice.new) for splice in splices),
        sum(splice.end - splice.start for splice in splices),
        step.new and step.new.id,
        tuple(hunks),
        step.old_path if action in ("rename", "copy") else None,
        binary,
    )


def _action(step: Step) -> str:
    if step.old is None or step.new is None:
        return "delete" if step.old else "create"
    if step.old_path != step.new_path:
        return "copy" if step.action is Action.COPY else "rename"
    return "mode" if step.old.id == step.new.id else "modify"


def _fresh_lines(lines: list[bytes], landing: Landing) -> tuple[str, ...]:
    span = range(max(landing.new_start - _MARGIN, 0), min(landing.new_end + _MARGIN, len(lines)))
    half = _LINES_PER_HUNK // 2
    shown = span if len(span) <= _LINES_PER_HUNK else (*span[:half], *span[-half:])
    return tuple(anchored(lines[at], at + 1) for at in shown)
