"""Where in a file a recorded change belongs, after the file has moved on."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from gitpatch.engine.linemap import Block
from gitpatch.records.record import NEIGHBOURS, Change
from gitpatch.records.residue import Residue

_ALL_NEIGHBOURS = 2 * NEIGHBOURS
# That the commit changes a place outweighs two matching neighbours, but not three.
_TOUCHED = 2.5
_NEAREST = 100


class Site(NamedTuple):
    start: int
    end: int
    exact: bool
    """Whether the change's old lines stand here. Otherwise others stand in their place."""
    neighbours: int = _ALL_NEIGHBOURS
    touched: bool = True


class SiteFinder:
    """Looks at one state of a file. `target` is what the commit made of the file."""

    def __init__(self, image: list[str], target: list[str]) -> None:
        self._image = image
        self._target = target
        self._taken: set[int] = set()

    def holds(self, change: Change, start: int) -> bool:
        end = start + len(change.old)
        return 0 <= start <= len(self._image) and self._image[start:end] == change.old

    def find(self, change: Change, expected: int, displaced_only: bool) -> Site | None:
        exact = [] if displaced_only else list(self._exact_sites(change, expected))
        perfect = [site for site in exact if site.neighbours == _ALL_NEIGHBOURS]
        if len(perfect) == 1:
            best: Site | None = perfect[0]
        else:
            exact = [site._replace(touched=self._is_touched(change, site)) for site in exact]
            explained = {
                block
                for site in exact
                for block in self._residue.touching(site.start, site.end)
                if site.touched and block.old_start <= site.end and site.start <= block.old_end
            }
            others = [
                site
                for block, site in self._sites_in_commit(change, not exact and not displaced_only)
                if block not in explained
            ]
            best = max(exact + others, key=lambda site: _rank(site, expected), default=None)
        if best and best.exact:
            self._taken.update(range(best.start, best.end))
        return best

    def missing_citations(self, change: Change, site: Site) -> int:
        """How many of the lines that the change cites or removes are not in the file."""
        missing = 0
        if not site.exact:
            found = Counter(self._image[site.start : site.end])
            missing = max((Counter(change.old) - found).total(), 1)
        for offset, line in change.cited:
            at = site.start + offset if offset < 0 else site.end + offset - len(change.old)
            if _line(self._image, at) != line and not self._only_shifted(line, at, site):
                missing += 1
        return missing

    def _only_shifted(self, line: str, at: int, site: Site) -> bool:
        places = self._places.get(line)
        if not places or not (
            places[0] < site.start if at < site.start else places[-1] >= site.end
        ):
            return False
        # If the commit writes the line back, the one in the file is only a twin.
        return line not in self._residue.balance(self._residue.touching(at, at + 1))[0]

    @cached_property
    def _residue(self) -> Residue:
        return Residue(self._image, self._target)

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for at, line in enumerate(self._image):
            places.setdefault(line, []).append(at)
        return places

    def _exact_sites(self, change: Change, expected: int) -> Iterator[Site]:
        length = len(change.old)
        offsets = list(enumerate(change.old))
        above = [(at - len(change.before), line) for at, line in enumerate(change.before)]
        below = [(at + length, line) for at, line in enumerate(change.after)]
        starts = {expected, 0, len(self._image) - length}
        # The rarest line of each part finds the place, whichever other part has changed.
        for part in offsets, above, below, above[-1:], below[:1]:
            present = [
                (offset, self._places[line]) for offset, line in part if line in self._places
            ]
            if present:
                offset, places = min(present, key=lambda found: len(found[1]))
                middle = bisect_left(places, expected + offset)
                starts.update(
                    at - offset for at in places[max(middle - _NEAREST, 0) : middle + _NEAREST]
                )
        for start in sorted(starts):
            if self.holds(change, start) and self._taken.isdisjoint(range(start, start + length)):
                neighbours = sum(_frame(self._image, change, start, start + length))
                if length or neighbours:
                    yield Site(start, start + length, True, neighbours)

    def _is_touched(self, change: Change, site: Site) -> bool:
        surplus, deficit = self._residue.balance(self._residue.touching(site.start, site.end))
        if gone := set(change.old) - set(change.new):
            return not gone.isdisjoint(deficit)
        return (
            not surplus.keys().isdisjoint(change.new) if surplus else bool(change.old and deficit)
        )

    def _sites_in_commit(self, change: Change, is_gone: bool) -> Iterator[tuple[Block, Site]]:
        """The places that the commit changes, and that the neighbours or the new lines point to."""
        residue = self._residue
        found: dict[Block, int] = {}
        nearby = residue.bordering(_line(change.before[-1:], 0), _line(change.after, 0))
        for block in nearby[: 10 * _NEAREST]:
            above, below = _frame(self._image, change, block.old_start, block.old_end)
            # One side is enough if the old lines are nowhere: a neighbour changed with them.
            replaces = is_gone and change.old and block.old_start < block.old_end
            if above + below >= NEIGHBOURS and (replaces or (above and below)):
                found[block] = above + below
        for block, neighbours in self._blocks_with_result(change):
            found[block] = max(neighbours, found.get(block, 0))
        for block, neighbours in found.items():
            if change.old:
                yield block, Site(block.old_start, block.old_end, False, neighbours)
            elif block.new_start < block.new_end:
                yield block, Site(block.old_start, block.old_start, True, neighbours)

    def _blocks_with_result(self, change: Change) -> Iterator[tuple[Block, int]]:
        additions = self._residue.additions
        old = set(change.old)
        fresh = [(at, line) for at, line in enumerate(change.new) if line not in old]
        present = [(at, line) for at, line in fresh if line in additions]
        if not present or 2 * len(present) < len(fresh):
            return
        offset, line = min(present, key=lambda found: len(additions[found[1]]))
        is_telling = len(additions[line]) == 1 and line not in self._places
        for block, at in additions[line][: 10 * _NEAREST]:
            start = at - offset
            neighbours = sum(_frame(self._target, change, start, start + len(change.new)))
            if neighbours >= 2 or is_telling:
                yield block, neighbours


def _rank(site: Site, expected: int) -> tuple[bool, float, bool, int]:
    score = site.neighbours + _TOUCHED * site.touched
    return site.neighbours == _ALL_NEIGHBOURS, score, site.exact, -abs(site.start - expected)


def _frame(lines: list[str], change: Change, start: int, end: int) -> tuple[int, int]:
    """How many neighbours match above and below, counted outwards. A file's edge matches too."""
    above = below = 0
    while above < NEIGHBOURS and _line(lines, start - above - 1) == _line(
        change.before, len(change.before) - above - 1
    ):
        above += 1
    while below < NEIGHBOURS and _line(lines, end + below) == _line(change.after, below):
        below += 1
    return above, below


def _line(lines: list[str], at: int) -> str:
    return lines[at] if 0 <= at < len(lines) else ""
