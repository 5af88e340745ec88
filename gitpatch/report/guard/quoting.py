"""Quote the lines that are at stake, and name their writers."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from gitpatch.anchors import split_lines, to_text, without_ending
from gitpatch.engine.files import is_binary
from gitpatch.engine.linemap import Block
from gitpatch.escapes import clipped, safe
from gitpatch.log.model import OUTSIDE
from gitpatch.report.style import count, listed

if TYPE_CHECKING:
    from gitpatch.log.others import Work

LISTED_FILES = 8
NOT_QUOTED = "The file is ignored by git, so its lines are not shown here."
_CONTEXT = 2
_SAMPLE_WIDTH = 120


def named(writers: Iterable[str]) -> str:
    """Return the writers, as a model that is new to us can understand them."""
    return " and ".join(
        f"a person ({OUTSIDE})" if writer == OUTSIDE else f"another agent ({safe(writer)})"
        for writer in writers
    )


def totals(works: Sequence["Work"]) -> str:
    """Return, in one line, how many lines each writer has, and in which files."""
    lines = sum((work.writers for work in works), Counter[str]())
    return f"{_counts(lines)}, in {listed(list(dict.fromkeys(work.path for work in works)), 5)}"


def work_lines(works: Sequence["Work"], spell: Callable[[str], str]) -> Iterator[str]:
    """Yield each file with its writers, and a few of their lines."""
    for path, writers, sample in works[:LISTED_FILES]:
        what = _counts(writers) if sample else f"a change by {named(writers)}"
        yield f"  {clipped(safe(spell(path)), 200)}: {what}"
        for line in sample:
            yield "    " + clipped(safe(to_text(without_ending(line))), _SAMPLE_WIDTH)
    if rest := works[LISTED_FILES:]:
        yield f"  and more, in {listed([spell(work.path) for work in rest])}"


def _counts(writers: Counter[str]) -> str:
    return ", ".join(f"{count(n, 'line')} by {named([name])}" for name, n in writers.most_common(4))


def changes(
    seen: bytes | None, current: bytes | None, blocks: list[Block], room: int, for_more: str
) -> list[str]:
    if current is None:
        return ["They had deleted the file."]
    if is_binary(seen or b"") or is_binary(current) or not any(b.old or b.new for b in blocks):
        return ["The file has no lines to show."]
    lines = ["Their change removed the lines with -, and added those with +:"]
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
