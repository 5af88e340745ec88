"""Lay out `--stat`, `--numstat` and `--summary` as `git apply` does."""

import os
from collections.abc import Sequence

from gitpatch.anchors import to_text
from gitpatch.engine.files import parents
from gitpatch.escapes import safe
from gitpatch.ops.apply.results import FileResult
from gitpatch.patch.model import Action, Section
from gitpatch.patch.names import quote
from gitpatch.report.style import Paint, count

_NAME_WIDTH, _WIDTH = 50, 70


def stat_text(files: Sequence[FileResult], paint: Paint) -> list[str]:
    if not files:
        return [" 0 files changed"]
    names = [safe(to_text(quote(file.path))) for file in files]
    longest = max(len(name) for name in (*names, *(file.old_path or "" for file in files)))
    width, most = min(longest, _NAME_WIDTH), max(file.added + file.removed for file in files) or 1
    room = min(most, _WIDTH - width)
    lines = []
    for name, file in zip(names, files, strict=True):
        size = file.added + file.removed
        both, plus = ((number * room + most // 2) // most for number in (size, file.added))
        bar = paint("added", "+" * plus) + paint("removed", "-" * (both - plus))
        change = " Bin" if file.binary else f"{size:4} {bar}"
        lines.append(f" {_shortened(name, width):{width}} | {change}")
    added, removed = sum(file.added for file in files), sum(file.removed for file in files)
    totals = [f"{count(len(files), 'file')} changed"]
    totals += [count(added, "insertion") + "(+)"] if added or not removed else []
    totals += [count(removed, "deletion") + "(-)"] if removed or not added else []
    return [*lines, " " + ", ".join(totals)]


def _shortened(name: str, width: int) -> str:
    if len(name) <= width:
        return name
    end = name[3 - width :]
    return "..." + end[max(end.find("/"), 0) :]


def numstat(files: Sequence[FileResult], nul_terminated: bool, quotes_non_ascii: bool) -> bytes:
    """Return each file's counts and path, for a program to read."""
    records = []
    for file in files:
        counts = b"-\t-\t" if file.binary else b"%d\t%d\t" % (file.added, file.removed)
        if nul_terminated:
            records.append(counts + os.fsencode(file.path) + b"\0")
        else:
            records.append(counts + quote(file.path, quotes_non_ascii) + b"\n")
    return b"".join(records)


def summary_text(sections: Sequence[Section]) -> list[str]:
    """List the creations, deletions, renames, copies and changes of mode."""
    lines = []
    for section in sections:
        path, old_mode, new_mode = section.path, section.old_mode, section.new_mode
        score = f"({section.similarity or 0}%)"
        mode_change = f" mode change {old_mode or 0:o} => {new_mode or 0:o}"
        changes_mode = old_mode and new_mode and old_mode != new_mode
        if section.action is Action.CREATE:
            lines.append(f" create {_mode(new_mode)}{path}")
        elif section.action in (Action.DELETE, Action.UNCOPY):
            lines.append(f" delete {_mode(old_mode)}{section.old}")
        elif section.action is Action.MODIFY and not section.similarity:
            lines += [f"{mode_change} {path}"] if changes_mode else []
        else:
            verb = "rewrite" if section.action is Action.MODIFY else section.action.name.lower()
            lines.append(f" {verb} {_moved(section.old or path, path)} {score}")
            lines += [mode_change] if changes_mode else []
    return list(map(safe, lines))


def _mode(mode: int | None) -> str:
    return f"mode {mode:o} " if mode else ""


def _moved(old: str, new: str) -> str:
    if old == new:
        return new
    shared = [parent + "/" for parent in parents(old) if new.startswith(parent + "/")]
    folder = shared[-1] if shared else ""
    names = f"{old[len(folder) :]} => {new[len(folder) :]}"
    return f"{folder}{{{names}}}" if folder else names
