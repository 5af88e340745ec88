"""Word the guard's denials. Each is enough for a model to get on with its task."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from gitpatch.escapes import safe
from gitpatch.guard.verdict import Verdict
from gitpatch.report.guard.quoting import (
    LISTED_FILES,
    NOT_QUOTED,
    changes,
    named,
    work_lines,
)
from gitpatch.report.guard.spelling import ShellView
from gitpatch.report.style import listed

if TYPE_CHECKING:
    from gitpatch.guard.edits import Conflict
    from gitpatch.guard.threats import Threat

_CHANGED = "has changed since you saw it, and "
_FINDINGS = {
    "write": _CHANGED + "this write would take that change back",
    "replace": _CHANGED + "this command would take that change back",
    "delete": _CHANGED + "deleting it would lose that change",
    "edit": _CHANGED + "this edit's old text is no longer where you saw it",
    "unknown": "may have changed since you saw it, which is not known, as after a fork or a rewind",
    "drop": "has uncommitted work that you were never shown, and this would drop it",
}
_REMEDIES = {
    "write": "Write it again, and keep that change. To drop it on purpose, read the file first.",
    "replace": "Read the file. Then edit it, or write it again, and keep that change.",
    "delete": "If the file must still go, read it, and then delete it again.",
    "edit": "Send the edit again, quoting whole lines exactly as they are now.",
    "unknown": "Read the file, and then try again.",
    "drop": "Read the file. Then edit it, or write it again, and keep that work.",
}


def denial_lines(verdict: Verdict, room: int) -> Iterator[str]:
    for threat in verdict.threats:
        yield from _threat(threat, ShellView(threat.top, verdict.folder))
    for conflict in verdict.conflicts[:LISTED_FILES]:
        yield from _conflict(conflict, ShellView(conflict.top, verdict.folder), room)
    if rest := verdict.conflicts[LISTED_FILES:]:
        yield f"Read these again too: {listed([conflict.path for conflict in rest], 100)}"
    for path, comment in verdict.placeholders[:LISTED_FILES]:
        yield safe(f"git apply-tagged: most of {path} would be replaced by the comment: {comment}")
        yield "Nothing fills that in. Edit only the lines that change, or write all of the file."
        yield "If the rest is meant to go, leave that comment out."
    if verdict.rejections:
        from gitpatch.report.problems import problems_text
        from gitpatch.report.style import plain

        yield from problems_text(verdict.rejections, plain)
        yield "git apply-tagged rejects this commit. Mend that in a call of its own."


def _threat(threat: "Threat", spelling: ShellView) -> Iterator[str]:
    if threat.discarded:
        yield "git apply-tagged: this command would discard uncommitted work that is not yours:"
        yield from work_lines(threat.discarded, spelling.path)
    if threat.stashed:
        yield "git apply-tagged: this stash would take lines from an agent that is at work on them:"
        yield from work_lines(threat.stashed, spelling.path)
    if threat.ignored:
        yield (
            "git apply-tagged: this command would delete ignored files that are older than your "
            "session, and that git cannot bring back: "
        ) + listed([*map(spelling.path, threat.ignored)])
        yield "Leave out -x and -X, and delete by name what you can rebuild, as in `rm -rf build`."
    if threat.discarded or threat.stashed:
        yield _safe_way(threat, spelling)
    wish = "that work gone" if threat.discarded or threat.ignored else "that work put aside"
    accept = safe(spelling.command("accept", threat.paths))
    yield f"Only if the user wants {wish}, run {accept}, and then this command again."


def _safe_way(threat: "Threat", spelling: ShellView) -> str:
    undo = safe(spelling.command("undo --all", threat.own))
    if not threat.own:
        way = "You have no changes of your own there for git apply-tagged undo --all to take out."
        way += " Go on without touching those files."
    elif threat.discarded:
        way = f"To take out only your own changes there, run {undo}. It leaves theirs."
    else:
        way = f"To put only your own changes aside, run {undo}. It says how to get them back."
    if threat.moves_head:
        way += " To go to another commit, use git switch or git reset --keep, which keep theirs."
    return way


def _conflict(conflict: "Conflict", spelling: ShellView, room: int) -> Iterator[str]:
    _, path, action, seen, current, blocks, is_ignored, writers = conflict
    if current is None:
        remedy = "If it must exist, create it anew."
        yield f"git apply-tagged: {safe(path)} was deleted since you last saw it. {remedy}"
        return
    whose = f" It is the work of {named(writers)}." if writers else ""
    yield f"git apply-tagged: {safe(path)} {_FINDINGS[action]}.{whose}"
    yield from [NOT_QUOTED] if is_ignored else changes(seen, current, blocks, room, "read the file")
    yield "Read it again first." if is_ignored else _REMEDIES[action]
    if writers and action not in ("write", "edit"):
        accept = safe(spelling.command("accept", [path]))
        yield f"If the user wants that work gone, {accept} lets this through too."
