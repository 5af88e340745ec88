"""Write a file's change as git's diff would, for contents that git's object store lacks."""

from collections.abc import Iterator

from gitpatch.engine.files import is_binary
from gitpatch.engine.linemap import Block
from gitpatch.patch.names import quote
from gitpatch.records.account import FileDiff

_CONTEXT = 3


def git_diff(diff: FileDiff) -> bytes:
    old, new = diff.old, diff.new
    names = quote(f"a/{diff.old_path}"), quote(f"b/{diff.path}")
    lines = [b"diff --git %s %s\n" % names]
    if old and new and old.mode != new.mode:
        lines.append(b"old mode %o\nnew mode %o\n" % (old.mode, new.mode))
    elif file := None if old and new else old or new:
        lines.append(b"%s file mode %o\n" % (b"new" if new else b"deleted", file.mode))
    if diff.old_path != diff.path:
        lines.append(b"rename from %s\nrename to %s\n" % (quote(diff.old_path), quote(diff.path)))
    if diff.ids[0] != diff.ids[1]:
        absent = "0" * len(diff.ids[0] or diff.ids[1] or "")
        lines.append(f"index {diff.ids[0] or absent}..{diff.ids[1] or absent}\n".encode())
        labels = names[0] if old else b"/dev/null", names[1] if new else b"/dev/null"
        if any(is_binary(file.data) for file in (old, new) if file):
            lines.append(b"Binary files %s and %s differ\n" % labels)
        elif diff.blocks:
            ended = tuple(label + b"\t" * (b" " in label) for label in labels)
            lines += [b"--- %s\n+++ %s\n" % ended, *_hunks(diff)]
    return b"".join(lines)


def _hunks(diff: FileDiff) -> Iterator[bytes]:
    old, new = diff.lines
    groups: list[list[Block]] = []
    for block in diff.blocks:
        if not groups or block.old_start - groups[-1][-1].old_end > 2 * _CONTEXT:
            groups.append([])
        groups[-1].append(block)
    for group in groups:
        above, below = (
            min(group[0].old_start, _CONTEXT),
            min(len(old) - group[-1].old_end, _CONTEXT),
        )
        done, end = group[0].old_start - above, group[-1].old_end + below
        yield b"@@ -%s +%s @@\n" % (
            _span(done, end),
            _span(group[0].new_start - above, group[-1].new_end + below),
        )
        for block in group:
            yield from _signed(b" ", old[done : block.old_start])
            yield from _signed(b"-", old[block.old_start : block.old_end])
            yield from _signed(b"+", new[block.new_start : block.new_end])
            done = block.old_end
        yield from _signed(b" ", old[done:end])


def _span(start: int, end: int) -> bytes:
    return b"%d,%d" % (start + (end > start), end - start)


def _signed(sign: bytes, lines: list[bytes]) -> Iterator[bytes]:
    for line in lines:
        yield sign + line + (b"" if line.endswith(b"\n") else b"\n\\ No newline at end of file\n")
