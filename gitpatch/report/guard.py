"""Word the guard's denials and warnings for a model. Each is enough to retry from."""

import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING

from gitpatch.anchors import split_lines, to_text, without_ending
from gitpatch.clients.events import Reply
from gitpatch.engine.files import is_binary
from gitpatch.engine.linemap import Block
from gitpatch.errors import GitPatchError
from gitpatch.escapes import clipped, safe
from gitpatch.guard.handler import NewLoss, Verdict

if TYPE_CHECKING:
    from gitpatch.guard.edits import Conflict

# Claude Code cuts a hook's text at 10,000 characters.
_ROOM = 8000
_CONTEXT = 2
_LISTED_FILES = 8
_NOT_QUOTED = "The file is ignored by git, so its lines are not shown here."
_EFFECTS = {
    "write": "this write would take that change back",
    "delete": "deleting it would lose that change",
    "edit": "this edit's old text is no longer where you saw it",
}
_REMEDIES = {
    "write": "Write it again, and keep that change. To drop it on purpose, read the file first.",
    "delete": "If the file must still go, read it, and then delete it again.",
    "edit": "Send the edit again, quoting whole lines exactly as they are now.",
}


def reply_for(verdict: Verdict) -> Reply:
    room = _ROOM // min(len(verdict.conflicts) + len(verdict.losses) or 1, _LISTED_FILES) - 500
    denial = [
        line for conflict in verdict.conflicts[:_LISTED_FILES] for line in _denial(conflict, room)
    ]
    context = [line for loss in verdict.losses[:_LISTED_FILES] for line in _warning(loss, room)]
    if rest := verdict.conflicts[_LISTED_FILES:]:
        denial.append(f"Read these again too: {_paths(conflict.path for conflict in rest)}")
    if more := verdict.losses[_LISTED_FILES:]:
        context.append(f"Changes were also lost in: {_paths(new.loss.path for new in more)}")
    if verdict.rejections:
        from gitpatch.report.problems import problems_text
        from gitpatch.report.style import plain

        denial += problems_text(verdict.rejections, plain)
        denial.append("git apply-tagged rejects this commit. Mend that in a call of its own.")
    closing = ["Nothing was written."] if denial else []
    faults = [*map(fault_text, verdict.faults[:1])]
    faults += (clipped(safe(f"git apply-tagged: {notice.message}")) for notice in verdict.notices)
    return Reply("\n".join(denial + closing), "\n".join(context), "\n".join(dict.fromkeys(faults)))


def fault_text(error: Exception) -> str:
    """Tell the person that the guard itself has failed."""
    if isinstance(error, GitPatchError):
        cause, hint = str(error), error.problems[0].hint
    else:
        cause = f"{type(error).__name__}: {error}"
        hint = "if the client was upgraded, upgrade git apply-tagged too"
    return clipped(safe(f"git apply-tagged did not guard or record this call: {cause}; {hint}"))


def _denial(conflict: "Conflict", room: int) -> list[str]:
    path, action, seen, current, blocks, is_ignored = conflict
    if current is None:
        remedy = "If it must exist, create it anew."
        return [f"git apply-tagged: {safe(path)} was deleted since you last saw it. {remedy}"]
    return [
        f"git apply-tagged: {safe(path)} has changed since you saw it, and {_EFFECTS[action]}.",
        *([_NOT_QUOTED] if is_ignored else _changes(seen, current, blocks, room, "read the file")),
        "Read it again first." if is_ignored else _REMEDIES[action],
    ]


def _warning(new: NewLoss, room: int) -> list[str]:
    loss, change = new.loss, new.loss.change
    step, path = change.step.number, shlex.quote(change.old_path or change.path)
    if change.is_presumed:
        opening = (
            "while your command ran, someone's change to {} was taken back. "
            "Your command may be the cause"
        )
        remedy = "If it is, put that change back."
    else:
        opening = (
            "you have just overwritten someone's change to {}, made since you last saw the file"
        )
        remedy = "Put that change back."
    if loss.stops_a_commit and not new.is_ignored:
        accept = f"git apply-tagged accept {shlex.quote(loss.path)}"
        remedy += f" Until then a commit is rejected, unless the user wants it gone: `{accept}`."
    restore = f"git apply-tagged restore {step} {path}"
    remedy += f" From the top of the worktree, `{restore}` gives the file as it was."
    more = f"run `git apply-tagged log -p {path}`"
    return [
        f"git apply-tagged: {opening.format(safe(loss.path))}.",
        *(
            [_NOT_QUOTED]
            if new.is_ignored
            else _changes(loss.seen, loss.had, new.blocks, room, safe(more))
        ),
        safe(remedy),
    ]


def _changes(
    seen: bytes | None, current: bytes | None, blocks: list[Block], room: int, for_more: str
) -> list[str]:
    if current is None:
        return ["They had deleted the file."]
    if is_binary(seen or b"") or is_binary(current) or not any(b.old or b.new for b in blocks):
        return ["The file has no lines to show."]
    lines = ["The change removed the lines with -, and added those with +:"]
    for line in _diff_lines(split_lines(seen or b""), split_lines(current), blocks):
        if (room := room - len(line) - 1) < 0:
            return [*lines, f"... there is more; {for_more} for the rest."]
        lines.append(line)
    return lines


def _diff_lines(old: list[bytes], new: list[bytes], blocks: list[Block]) -> Iterator[str]:
    def shown(sign: str, lines: list[bytes]) -> Iterator[str]:
        return (sign + clipped(safe(to_text(without_ending(line)))) for line in lines)

    done = -1
    for block, following in zip(blocks, [*blocks[1:], None], strict=True):
        start = max(block.new_start - _CONTEXT, done, 0)
        if start > done:
            yield f"@@ line {start + 1} @@"
        done = min(block.new_end + _CONTEXT, following.new_start if following else len(new))
        yield from shown(" ", new[start : block.new_start])
        yield from shown("-", old[block.old_start : block.old_end])
        yield from shown("+", new[block.new_start : block.new_end])
        yield from shown(" ", new[block.new_end : done])


def _paths(paths: Iterator[str]) -> str:
    return clipped(safe(", ".join(paths)))
