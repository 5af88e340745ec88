"""Pick one writer's lines out of a file, for a commit.

Invariant: the commit is HEAD with just those lines, and the index then differs from that commit by
just what the others had staged.
"""

from collections.abc import Callable
from functools import partial
from itertools import groupby

from gitpatch.lines.seen import changes_collide, merged
from gitpatch.lines.uncommitted import Line, Lines, at_all_depths, bottom, text_of, without

IsPicked = Callable[[Line], bool]
"""It is asked only about uncommitted lines."""


def _is_own(line: Line, is_picked: IsPicked) -> bool:
    return line.change is not None and is_picked(line)


def is_left(line: Line, is_picked: IsPicked) -> bool:
    """Whether a line is uncommitted, and is to stay so."""
    return line.change is not None and not is_picked(line)


def first_overlap(
    lines: Lines, is_picked: IsPicked, writer_of: Callable[[Line], str]
) -> tuple[int, Line] | None:
    """Return the first line number at which a picked line rests on one that is left, and that one.

    It does if it replaces that line, or was inserted amid one writer's lines.
    """
    number = 1
    for top in lines:
        for line in at_all_depths([top]):
            if _is_own(line, is_picked) and (line.text or bottom(line.under)):
                beneath = (it for it in at_all_depths(line.under) if is_left(it, is_picked))
                if found := next((it for it in beneath if it.text), None):
                    return number, found
        number += bool(top.text)
    return _first_inside([line for line in lines if line.text], is_picked, writer_of)


def _first_inside(
    lines: Lines, is_picked: IsPicked, writer_of: Callable[[Line], str]
) -> tuple[int, Line] | None:
    start = 0
    for is_own, group in groupby(lines, partial(_is_own, is_picked=is_picked)):
        run = list(group)
        end = start + len(run)
        if is_own and start and end < len(lines) and not bottom(run):
            above, below = lines[start - 1], lines[end]
            first = min(line.change or 0 for line in run)
            were_there = all(it.change is not None and it.change < first for it in (above, below))
            if were_there and writer_of(above) == writer_of(below):
                return start + 1, above
        start = end
    return None


def restaged(lines: Lines, staged: Lines, is_picked: IsPicked) -> bytes | None:
    """Return the index's text for after the commit. `staged` has its lines before that.

    None if others have staged a change of the picked lines' place.
    """
    is_own = partial(_is_own, is_picked=is_picked)
    theirs = without(staged, is_own)
    keys = set(map(_key, at_all_depths(theirs)))
    both = without(lines, lambda line: is_left(line, is_picked) and _key(line) not in keys)
    # They may have staged lines that the worktree no longer has.
    versions = text_of(without(both, is_own)), text_of(both), text_of(theirs)
    return None if changes_collide(*versions) else merged(*versions)


def _key(line: Line) -> object:
    return line.change, line.text or tuple(bottom(line.under))
