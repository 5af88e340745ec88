"""A successful apply."""

from typing import Any

from gitpatch.anchors import to_text
from gitpatch.ops.results import ApplyResult, FileResult
from gitpatch.patch.write import base_header
from gitpatch.report.problems import NOTHING_WRITTEN, warnings_json
from gitpatch.report.style import Paint, anchored_line, clipped, count, plain, safe

_DONE = {
    "create": "Created",
    "modify": "Modified",
    "delete": "Deleted",
    "rename": "Renamed",
    "copy": "Copied",
    "mode": "Changed the mode of",
}
_LISTED_FILES = 40
_SHOWN_LINES = 100
_BAR_WIDTH = 50


def applied_json(result: ApplyResult) -> dict[str, Any]:
    files = [
        file._asdict()
        | {"hunks": [h._asdict() | {"lines": list(map(clipped, h.lines))} for h in file.hunks]}
        for file in result.files
    ]
    return {
        "ok": True,
        "files": files,
        "warnings": warnings_json(result.warnings),
        "errors": [],
        "written": result.written,
        "commit": result.commit,
    }


def applied_text(result: ApplyResult, paint: Paint = plain) -> list[str]:
    lines = []
    budget = _SHOWN_LINES
    for file in result.files[:_LISTED_FILES]:
        verb = _DONE[file.action]
        if not result.written:
            verb = "Would " + ("change the mode of" if file.action == "mode" else file.action)
        sizes = "binary" if file.binary else f"+{file.added} -{file.removed}"
        lines.append(f"{paint('good', verb)} {_name(file)} ({sizes})")
        if file.base and result.written:
            lines.append(paint("header", safe(to_text(base_header(file.path, file.base)))))
            fresh = _fresh_lines(file, budget, paint)
            budget -= len(fresh)
            lines += fresh
    if rest := result.files[_LISTED_FILES:]:
        lines.append(f"... and {count(len(rest), 'more file')}")
    if result.commit:
        lines.append(f"Committed {result.commit[:12]}.")
    return lines if result.written else [*lines, f"The patch applies. {NOTHING_WRITTEN}"]


def stat_text(result: ApplyResult, paint: Paint) -> list[str]:
    files = result.files
    names = [_name(file) for file in files]
    width = max(map(len, names))
    most = max(max(file.added + file.removed for file in files), _BAR_WIDTH)
    lines = []
    for name, file in zip(names, files, strict=True):
        plus, minus = (-(-size * _BAR_WIDTH // most) for size in (file.added, file.removed))
        bar = paint("added", "+" * plus) + paint("removed", "-" * minus)
        size = "Bin" if file.binary else file.added + file.removed
        lines.append(f" {name:{width}} | {size:>4} {bar}".rstrip())
    totals = [f"{count(len(files), 'file')} changed"]
    if added := sum(file.added for file in files):
        totals.append(count(added, "insertion") + "(+)")
    if removed := sum(file.removed for file in files):
        totals.append(count(removed, "deletion") + "(-)")
    return [*lines, " " + ", ".join(totals)]


def _name(file: FileResult) -> str:
    return safe(f"{file.old_path} => {file.path}" if file.old_path else file.path)


def _fresh_lines(file: FileResult, budget: int, paint: Paint) -> list[str]:
    lines: list[str] = []
    last = 0
    for at, hunk in enumerate(file.hunks):
        if len(lines) >= budget or not hunk.lines:
            if file.added or hunk.lines:
                more = count(len(file.hunks) - at, "hunk")
                lines.append(f"... {more} not shown, from line {hunk.new_start}")
            break
        for line in hunk.lines:
            number = int(line.partition("#")[0])
            if number > last:
                lines += ["..."] if last and number > last + 1 else []
                lines.append(anchored_line(clipped(line), paint))
                last = number
    return lines
