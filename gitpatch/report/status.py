"""Lay out the results of `status` and `forget`."""

import shlex
from collections.abc import Callable, Sequence
from typing import Any

from gitpatch.escapes import clipped, safe
from gitpatch.log.model import GIT
from gitpatch.ops.status import FileStatus, PendingStatus, Status
from gitpatch.report.style import Paint, anchored_line, count

_LETTERS = {"create": "A", "modify": "M", "delete": "D", "rename": "R", "copy": "A"}
_LISTED_FINDINGS = 4
_LISTED_FILES = 500
_WIDEST_PATH = 50


def status_json(status: Status) -> dict[str, Any]:
    files = [
        {"path": file.path, "writers": dict(file.writers), "presumed": file.presumed}
        for file in status.files
    ]
    return {"pending": waiting_json(status.edits), "files": files, "me": status.me}


def waiting_json(patches: Sequence[PendingStatus]) -> list[dict[str, Any]]:
    return [
        {
            "path": pending.path,
            "action": pending.action,
            "anchors": pending.anchors,
            "agent": pending.step.agent,
            "time": pending.step.time,
            "stale": bool(findings),
            "source": pending.step.source,
        }
        for pending, findings in patches
    ]


def status_text(status: Status, paint: Paint, spell: Callable[[str], str]) -> list[str]:
    """Return a row for each file, and then what is stale. `spell` gives a path as it is typed."""
    files = status.files[:_LISTED_FILES]
    names = [safe(spell(file.path)) for file in files]
    width = min(max(map(len, names), default=0), _WIDEST_PATH)
    lines = [
        f"{_LETTERS[file.action]} {name:{width}}  {_writers(file, status.me, paint)}"
        for file, name in zip(files, names, strict=True)
    ]
    if rest := len(status.files) - len(files):
        lines.append(f"... and {count(rest, 'more file')}; --json lists them all")
    stale = {pending.path: findings for pending, findings in status.edits if findings}
    for path, findings in stale.items():
        lines.append(
            f"{paint('error', 'stale:')} {safe(spell(path))} has changed in HEAD since its patch"
        )
        for finding in findings[:_LISTED_FINDINGS]:
            for label, shown in ("cited", finding.lines_before), ("HEAD ", finding.arrived_lines):
                lines += [f"  {label} {anchored_line(clipped(line), paint)}" for line in shown]
        accept = safe(f"git apply-tagged accept {shlex.quote(spell(path))}")
        lines.append(
            f"{paint('hint', 'hint:')} bring that change into the file, "
            f"or overwrite it on purpose with `{accept}`"
        )
    return lines or ["Nothing is uncommitted."]


def _writers(file: FileStatus, me: str | None, paint: Paint) -> str:
    parts = []
    for writer, lines in file.writers.most_common():
        remarks = ["you"] * (writer == me) + ["presumed"] * (writer in file.presumed)
        parts.append(
            f"{paint('good', safe(writer))} {lines}"
            + (f" ({', '.join(remarks)})" if remarks else "")
        )
    return ", ".join(parts) or GIT


def forgotten_text(patches: Sequence[object]) -> list[str]:
    return [f"Forgot {count(len(patches), 'patch', 'patches')}. No file was changed."]
