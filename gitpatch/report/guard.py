"""Word the guard's denials and warnings for a model. Each is enough to retry from."""

import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING

from gitpatch.anchors import split_lines, to_text, without_ending
from gitpatch.clients.events import Reply
from gitpatch.engine.files import is_binary
from gitpatch.engine.linemap import Block
from gitpatch.escapes import clipped, safe
from gitpatch.ops.guard import NewLoss, Verdict

if TYPE_CHECKING:
    from gitpatch.watch.guard import Conflict

# Claude Code cuts a hook's text at 10,000 characters.
_ROOM = 8000
_CONTEXT = 2
_LISTED_FILES = 8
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
    return Reply("\n".join(denial + closing), "\n".join(context))


def _denial(conflict: "Conflict", room: int) -> list[str]:
    path, action, seen, current, blocks = conflict
    if current is None:
        remedy = "If it must exist, create it anew."
        return [f"git apply-tagged: {safe(path)} was deleted since you last saw it. {remedy}"]
    return [
        f"git apply-tagged: {safe(path)} has changed since you saw it, and {_EFFECTS[action]}.",
        *_changes(seen, current, blocks, room, "read the file"),
        _REMEDIES[action],
    ]


def _warning(new: NewLoss, room: int) -> list[str]:
    loss = new.loss
    remedy = "Put that change back, unless they changed it themselves while your call ran."
    if not new.is_ignored:
        accept = f"git apply-tagged accept {shlex.quote(loss.path)}"
        remedy += f" Until then a commit is rejected, unless the user wants it gone: `{accept}`."
    else:
        remedy += " If the file is only a program's output, there is nothing to do."
    where = f" The file as it was is in {new.copy}." if new.copy else ""
    return [
        f"git apply-tagged: you have just overwritten someone's change to {safe(loss.path)}, "
        "made since you last saw the file.",
        *_changes(loss.seen, loss.had, new.blocks, room, "read the copy"),
        safe(remedy + where),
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
