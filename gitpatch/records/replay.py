"""Replay one file's records on its old lines, and compare the outcome with the commit.

Comparing results, rather than diffs, makes no difference between one patch and a squashed
series, or between the ways in which a diff can align repeated lines.
"""

from collections import Counter
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from gitpatch.records.record import Change, Record
from gitpatch.records.residue import Residue
from gitpatch.records.sites import Site, SiteFinder

Key = tuple[int, int]
"""A record's position in the sequence, and a change's position in the record."""


class Fate(Enum):
    LANDED = auto()
    """The commit changes the lines that the record cites."""
    DISPLACED = auto()
    """The commit changes that place, but the cited lines were not there."""
    ELSEWHERE = auto()
    """The commit leaves the cited lines, and makes the same change to a twin."""
    ABSENT = auto()


class Verdict(NamedTuple):
    fate: Fate
    intact: bool = False
    """Whether its new lines are in the commit as they were written."""
    missing: int = 0
    """How many of its cited lines were not there."""
    left_out: frozenset[str] = frozenset()
    """New lines that the commit lacks, with nothing in their place."""
    replaced: tuple[str, ...] = ()
    """The old lines that stood in the place of the missing ones."""


ABSENT = Verdict(Fate.ABSENT)


class Replay(NamedTuple):
    verdicts: list[list[Verdict]]
    added: Counter[str]
    """The lines that the commit adds and no record accounts for."""
    removed: Counter[str]
    rivalries: int = 0
    """How often a record had to overwrite what an earlier one wrote."""

    @property
    def unexplained(self) -> int:
        return self.added.total() + self.removed.total() + self.rivalries


class _Placed(NamedTuple):
    change: Change
    site: Site
    missing: int
    replaced: tuple[str, ...]
    certain: bool
    cells: range
    """The identities of its new lines."""
    bounds: tuple[int | None, int | None]
    """The identities of the lines above and below it."""
    forerunners: list[Key]
    """The changes whose lines it replaced."""


def replay(old: list[str], old_id: str | None, records: Sequence[Record], new: list[str]) -> Replay:
    undone: set[Key] = set()
    second_chance: set[Key] = set()
    while True:
        run = _Run(old, old_id, new)
        for number, record in enumerate(records):
            run.apply(number, record, undone, second_chance)
        residue = Residue(run.image, new)
        verdicts = run.judge(residue)
        absent = {key for key, verdict in verdicts.items() if verdict is ABSENT}
        if not absent:
            break
        # A change that the commit lacks may have been tried on a twin of its real place.
        retry = {key for key in absent - second_chance if not run.placed[key].certain}
        undone |= absent - retry
        second_chance |= retry

    unexplained = {(tuple(residue.removed(b)), tuple(residue.added(b))) for b in residue.blocks}
    for number, at in undone | (second_chance - verdicts.keys()):
        change = records[number].changes[at]
        if change.old and change.new and (tuple(change.old), tuple(change.new)) in unexplained:
            verdicts[number, at] = Verdict(Fate.ELSEWHERE)
    lost = (at for block in residue.blocks for at in range(block.old_start, block.old_end))
    return Replay(
        [
            [verdicts.get((number, at), ABSENT) for at in range(len(record.changes))]
            for number, record in enumerate(records)
        ],
        Counter(line for block in residue.blocks for line in residue.added(block)),
        Counter(run.image[at] for at in lost if run.cells[at] < len(old)) + run.overwritten,
        run.rivalries,
    )


class _Run:
    """One pass over the records. Each line has an identity: the old lines' are their indexes."""

    def __init__(self, old: list[str], old_id: str | None, target: list[str]) -> None:
        self.image = old
        self.cells = list(range(len(old)))
        self.placed: dict[Key, _Placed] = {}
        self.overwritten: Counter[str] = Counter()
        self.rivalries = 0
        self._target = target
        self._version = old_id
        self._authors: list[Key] = []
        self._old_length = len(old)

    def apply(self, number: int, record: Record, undone: set[Key], second_chance: set[Key]) -> None:
        finder = SiteFinder(self.image, self._target)
        certain = record.base == self._version
        whole_file = record.action in ("create", "delete")
        sites: list[tuple[Site, Key]] = []
        drift = 0
        for at, change in enumerate(record.changes):
            key, start = (number, at), change.line - 1
            site: Site | None
            if key in undone:
                continue
            if whole_file:
                site = Site(0, len(self.image), self.image == change.old)
            elif certain and finder.holds(change, start):
                site = Site(start, start + len(change.old), True)
            else:
                site = finder.find(change, start + drift, key in second_chance)
            if site:
                drift = site.start - start
                sites.append((site, key))
        complete = certain and len(sites) == len(record.changes)
        self._version = record.result if complete and all(s.exact for s, _ in sites) else ""
        self._splice(record, _disjoint(sites), finder, certain or whole_file)

    def _splice(
        self, record: Record, sites: list[tuple[Site, Key]], finder: SiteFinder, certain: bool
    ) -> None:
        image: list[str] = []
        cells: list[int] = []
        done = 0
        for site, key in sites:
            change = record.changes[key[1]]
            first = self._old_length + len(self._authors)
            own_cells = range(first, first + len(change.new))
            self._authors += [key] * len(change.new)
            replaced = self.cells[site.start : site.end]
            written = [cell - self._old_length for cell in replaced if cell >= self._old_length]
            foreign: tuple[str, ...] = ()
            if not site.exact:
                self.rivalries += bool(written)
                lines = zip(self.image[site.start : site.end], replaced, strict=True)
                foreign = tuple(line for line, cell in lines if cell < self._old_length)
                self.overwritten.update(foreign)
            self.placed[key] = _Placed(
                change,
                site,
                finder.missing_citations(change, site),
                foreign,
                certain,
                own_cells,
                (self._cell(site.start - 1), self._cell(site.end)),
                list({self._authors[at] for at in written}),
            )
            image += self.image[done : site.start] + change.new
            cells += self.cells[done : site.start]
            cells += own_cells
            done = site.end
        self.image = image + self.image[done:]
        self.cells = cells + self.cells[done:]

    def _cell(self, at: int) -> int | None:
        return self.cells[at] if 0 <= at < len(self.cells) else None

    def judge(self, residue: Residue) -> dict[Key, Verdict]:
        positions = {cell: at for at, cell in enumerate(self.cells)} if residue.blocks else {}
        verdicts: dict[Key, Verdict] = {}
        for key, placed in reversed(self.placed.items()):
            if key in verdicts:
                continue
            span = self._span(placed, positions) if residue.blocks else None
            blocks = residue.touching(*span) if span else []
            fate = Fate.DISPLACED if placed.missing else Fate.LANDED
            if not blocks:
                verdicts[key] = Verdict(fate, True, placed.missing, replaced=placed.replaced)
                continue
            surplus, deficit = residue.balance(blocks)
            if self._is_undone(placed, surplus, deficit):
                verdicts |= dict.fromkeys(self._undone_with(key, surplus), ABSENT)
                continue
            lacking = frozenset(deficit.keys() & placed.change.new)
            intact = not lacking and bool(placed.change.new or not surplus)
            left_out = frozenset() if surplus else lacking
            verdicts[key] = Verdict(fate, intact, placed.missing, left_out, placed.replaced)
        return verdicts

    def _span(self, placed: _Placed, positions: dict[int, int]) -> tuple[int, int] | None:
        """Where the change is in the final image. None if later ones replaced it."""
        if placed.cells:
            alive = [positions[cell] for cell in placed.cells if cell in positions]
            return (alive[0], alive[-1] + 1) if alive else None
        above, below = placed.bounds
        if above is None or above in positions:
            gap = 0 if above is None else positions[above] + 1
        elif below is None or below in positions:
            gap = len(self.cells) if below is None else positions[below]
        else:
            return None
        return gap, gap

    def _is_undone(self, placed: _Placed, surplus: Counter[str], deficit: Counter[str]) -> bool:
        """Whether the commit has the old lines there, rather than new or rewritten ones."""
        old, new = Counter(placed.change.old), Counter(placed.change.new)
        gone, fresh = old - new, new - old
        if fresh - deficit:
            return False
        if not gone and not fresh:
            return not surplus and not deficit
        if not gone:
            return surplus.total() <= (deficit - fresh).total()
        if 2 * (gone & surplus).total() > gone.total():
            return True
        # The commit may stop short of the forerunners as well.
        earlier = (self.placed[key].change for key in self._ancestry(placed.forerunners))
        return any(
            not surplus.keys().isdisjoint(change.old) or (not change.old and not surplus)
            for change in earlier
            if fresh
        )

    def _undone_with(self, key: Key, surplus: Counter[str]) -> list[Key]:
        """A change, and its forerunners back to the one whose lines the commit has."""
        keys = [key]
        for earlier in self._ancestry(self.placed[key].forerunners):
            placed = self.placed[earlier]
            superseded = set(placed.change.new) <= set(self.placed[keys[-1]].change.old)
            if not superseded or not surplus.keys().isdisjoint(placed.change.new):
                break
            keys.append(earlier)
        return keys

    def _ancestry(self, keys: list[Key]) -> list[Key]:
        """Newest first."""
        found, waiting = set(keys), list(keys)
        while waiting:
            for key in self.placed[waiting.pop()].forerunners:
                if key not in found:
                    found.add(key)
                    waiting.append(key)
        return sorted(found, reverse=True)


def _disjoint(sites: list[tuple[Site, Key]]) -> list[tuple[Site, Key]]:
    """In the order of the file. A displaced change yields the lines that another one claims."""
    ordered = sorted(sites, key=lambda item: (item[0].start, item[0].end, item[1]))
    result = []
    done = 0
    for at, (site, key) in enumerate(ordered):
        start = max(site.start, done)
        end = max(site.end, start)
        if not site.exact and at + 1 < len(ordered) and ordered[at + 1][0].exact:
            end = max(min(end, ordered[at + 1][0].start), start)
        kept = site.exact and end - start == site.end - site.start
        result.append((site._replace(start=start, end=end, exact=kept), key))
        done = end
    return result
