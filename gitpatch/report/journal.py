"""Lay out the pending edits, and the results of `forget` and `undo`."""

import time
from collections.abc import Sequence
from typing import Any

from gitpatch.escapes import clipped, safe
from gitpatch.ops.status import PendingStatus
from gitpatch.report.style import Paint, anchored_line, count

_LISTED_ANCHORS = 4
_LISTED_PATHS = 40


def waiting_json(patches: Sequence[PendingStatus]) -> list[dict[str, Any]]:
    return [
        {
            "path": pending.path,
            "action": pending.edit.action,
            "anchors": pending.edit.anchors,
            "agent": pending.entry.agent,
            "time": pending.entry.time,
            "stale": bool(findings),
            "source": pending.entry.source,
        }
        for pending, findings in patches
    ]


def status_text(patches: Sequence[PendingStatus], paint: Paint) -> list[str]:
    lines = []
    for pending, findings in patches:
        entry, edit = pending.entry, pending.edit
        state = paint("error", "stale  ") if findings else paint("good", "pending")
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(entry.time))
        words = [edit.action, edit.path, *edit.anchors[:_LISTED_ANCHORS]]
        words += ["..."] if edit.anchors[_LISTED_ANCHORS:] else []
        words += [f"({entry.agent})"] if entry.agent else []
        lines.append(f"{state} {when} {safe(' '.join(words))}")
        for finding in findings[:_LISTED_ANCHORS]:
            for label, shown in ("cited", finding.lines_before), ("HEAD ", finding.arrived_lines):
                lines += [f"  {label} {anchored_line(clipped(line), paint)}" for line in shown]
    if any(patch.findings for patch in patches):
        lines.append(
            paint("hint", "hint:")
            + " HEAD has changed since that patch; bring the change into the "
            "file, or overwrite it on purpose with `git apply-tagged accept PATH`"
        )
    return lines or ["No patches are waiting for a commit."]


def forgotten_text(patches: Sequence[PendingStatus]) -> list[str]:
    return [f"Forgot {count(len(patches), 'patch', 'patches')}. No file was changed."]


def undone_text(paths: Sequence[str]) -> list[str]:
    lines = [f"Reverted {safe(path)}" for path in paths[:_LISTED_PATHS]]
    rest = len(paths) - len(lines)
    return [*lines, f"... and {count(rest, 'more file')}"] if rest else lines
