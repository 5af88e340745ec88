"""The patches that wait for a commit."""

import time
from collections.abc import Sequence
from typing import Any

from gitpatch.ops.pending import Waiting
from gitpatch.report.style import Paint, anchored_line, clipped, count, safe

_LISTED_ANCHORS = 4
_LISTED_PATHS = 40


def waiting_json(patches: Sequence[Waiting]) -> list[dict[str, Any]]:
    return [
        {
            "path": record.path,
            "action": record.action,
            "anchors": record.anchors,
            "agent": record.agent,
            "time": applied_at,
            "stale": bool(conflicts),
        }
        for record, applied_at, conflicts in patches
    ]


def status_text(patches: Sequence[Waiting], paint: Paint) -> list[str]:
    lines = []
    for record, applied_at, conflicts in patches:
        state = paint("error", "stale  ") if conflicts else paint("good", "pending")
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(applied_at))
        anchors = record.anchors
        words = [record.action, record.path, *anchors[:_LISTED_ANCHORS]]
        words += ["..."] if anchors[_LISTED_ANCHORS:] else []
        words += [f"({record.agent})"] if record.agent else []
        lines.append(f"{state} {when} {safe(' '.join(words))}")
        for conflict in conflicts[:_LISTED_ANCHORS]:
            for label, shown in ("cited", conflict.cited), ("HEAD ", conflict.current):
                lines += [f"  {label} {anchored_line(clipped(line), paint)}" for line in shown]
    if any(patch.conflicts for patch in patches):
        lines.append(
            paint("hint", "hint:") + " HEAD has changed lines that a patch cited; write that "
            "patch again, or drop it with `git apply-tagged forget PATH`"
        )
    return lines or ["No patches are waiting for a commit."]


def forgotten_text(patches: Sequence[Waiting]) -> list[str]:
    return [f"Forgot {count(len(patches), 'patch', 'patches')}. No file was changed."]


def undone_text(paths: Sequence[str]) -> list[str]:
    lines = [f"Reverted {safe(path)}" for path in paths[:_LISTED_PATHS]]
    rest = len(paths) - len(lines)
    return [*lines, f"... and {count(rest, 'more file')}"] if rest else lines
