"""Find the part of a long file that a `Rewrite` must look at.

Invariant: the file is the same outside of that part, which has unchanged lines on both sides of the
change: room for an insertion to slide among its twins, and for a hunk that comes back.
"""

from itertools import compress
from operator import itemgetter

from gitpatch.engine.linemap import common_ends, count_lines
from gitpatch.lines.uncommitted import Lines

_MARGIN = 32


def part_around_change(lines: Lines, data: bytes) -> tuple[slice, bytes]:
    """Return where the part lies among a file's lines, and what `data` has in its place."""
    texts = list(map(itemgetter(0), lines))
    old = b"".join(texts)
    head, tail = common_ends(old, data)
    above = old.count(b"\n", 0, head)
    removed, added = (count_lines(side[head : len(side) - tail]) for side in (old, data))
    margin = _MARGIN + removed + added
    places = [*compress(range(len(texts)), texts), len(texts)]
    start = places[above - margin] if above > margin else 0
    changed = places[above + removed]
    end = places[min(above + removed + margin, len(places) - 1)]
    first = head - sum(map(len, texts[start : places[above]]))
    return slice(start, end), data[first : len(data) - tail + sum(map(len, texts[changed:end]))]
