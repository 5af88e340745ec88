"""From the steps of a plan to the records that wait in the journal."""

from gitpatch.anchors import ref, split_lines
from gitpatch.engine.files import is_binary
from gitpatch.engine.splices import Splice, splices_between
from gitpatch.engine.step import Step
from gitpatch.patch.model import Action
from gitpatch.records.journal import Pending
from gitpatch.records.record import NEIGHBOURS, Change, Record, digests

_LONGEST_TEXT = 1 << 20


def capture(step: Step, apply_id: str, head: str | None, agent: str | None) -> Pending:
    old, new = step.old, step.new
    moves = step.action in (Action.RENAME, Action.COPY)
    old_data, new_data = old.data if old else b"", new.data if new else b""
    binary = is_binary(old_data) or is_binary(new_data)
    lines, splices = step.old_lines, step.splices
    if binary:
        splices = []
    elif splices is None:
        lines, splices = split_lines(old_data), splices_between(old_data, new_data)
    record = Record(
        step.path,
        step.action.name.lower(),
        apply_id,
        step.generation,
        [_change(lines, splice) for splice in splices],
        old and old.id,
        new and new.id,
        step.old_path if moves else None,
        f"{new.mode:o}" if new and (not old or old.mode != new.mode) else None,
        binary,
        agent,
    )
    return Pending(record, head, [_result_text(lines, splice) for splice in splices])


def _result_text(lines: list[bytes], splice: Splice) -> str:
    """A deletion shows in that the lines around it meet."""
    if splice.new:
        text = squeezed(splice.new)
        return text if len(text) <= _LONGEST_TEXT else ""
    above = lines[max(splice.start - NEIGHBOURS, 0) : splice.start]
    below = lines[splice.end : splice.end + NEIGHBOURS]
    above, below = ([line for line in side if line.strip()] for side in (above, below))
    return squeezed(above[-1:] + below[:1]) if above and below else ""


def squeezed(lines: list[bytes]) -> str:
    return b"".join(b"".join(lines).split()).decode("latin-1")


def _change(lines: list[bytes], splice: Splice) -> Change:
    start, end, new, cited = splice
    if cited:
        indexes = [index for index, _ in cited]
        anchors = [str(anchor) for _, anchor in cited]
    else:
        near = range(start, end) if start < end else range(max(start - 1, 0), start + 1)
        indexes = [index for index in near if index < len(lines)]
        anchors = [ref(lines[index], index + 1) for index in indexes]
    kept = [index for index in indexes if not start <= index < end]
    return Change(
        start + 1,
        anchors,
        digests(lines[max(start - NEIGHBOURS, 0) : start]),
        digests(lines[start:end]),
        digests(new),
        digests(lines[end : end + NEIGHBOURS]),
        [(index - start, digests([lines[index]])[0]) for index in kept],
    )
