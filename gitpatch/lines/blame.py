"""Say which recorded edit made each line of a diff, by following the lines through their history.

Invariant: a line is credited only to an edit that the new version still holds something of. An
edit that was discarded vouches for nothing, not even for the lines that it removed.
"""

from collections.abc import Iterable
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from gitpatch.anchors import has_letter_or_digit
from gitpatch.engine.linemap import Block
from gitpatch.lines.weave import EditLines, Revision, Weave, WovenLine
from gitpatch.lines.words import words


class Blame(NamedTuple):
    """Who made each line of a diff."""

    removed: dict[int, str | None]
    """For each line that the diff removes, the edit that did it. None if nothing recorded."""
    added: dict[int, str | None]
    held: set[str]
    """The edits of which the diff holds something."""
    unfinished: set[str]
    """The edits of which the new version lacks something."""


def blame(old: bytes, new: bytes, blocks: list[Block], history: Iterable[Revision]) -> Blame:
    """Credit the lines of `blocks`, the diff from `old` to `new`. `history` may have gaps."""
    weave = Weave(old)
    old_lines = weave.live
    for revision in history:
        weave.apply(revision)
    weave.move_to(new)
    return _Attribution(weave, old_lines, blocks).blame()


class _Attribution:
    def __init__(self, weave: Weave, old_lines: list[WovenLine], blocks: list[Block]) -> None:
        self._weave = weave
        self._removed = {at: old_lines[at] for block in blocks for at in block.old}
        self._added = {at: weave.live[at] for block in blocks for at in block.new}
        self._in_old = set(old_lines)
        self._in_new = {line: at for at, line in enumerate(weave.live)}
        self._added_texts = {line.text for line in self._added.values()}
        self._held: set[str] = set()
        self._finished: set[str] = set()

    def blame(self) -> Blame:
        work = self._weave.work
        # Newest first: an edit also lives on in the later ones that changed its lines.
        for author in reversed(work):
            if self._is_held(author, work[author]):
                self._held.add(author)
            if self._is_finished(author, work[author]):
                self._finished.add(author)
        held = [author for author in work if author in self._held]
        gone = {
            line: author
            for author in held
            for line in work[author].removed
            if line not in self._in_new
            and (line in self._in_old or not self._held.intersection(line.writers))
        }
        written = {
            line: author
            for author in held
            for line in work[author].written
            if line in self._in_new or not self._held.intersection(line.removers)
        }
        removed = _credit(self._removed, gone, gone)
        added = _credit(
            self._added, written, {k: v for k, v in written.items() if k not in self._in_old}
        )
        if held and self._is_all_recorded():
            # Of two lines that trade places, the diff may call the other one moved.
            for side in removed, added:
                side.update({at: held[-1] for at in side if side[at] is None})
        return Blame(removed, added, self._held, work.keys() - self._finished)

    def _is_all_recorded(self) -> bool:
        """Whether held edits made every difference between the old lines and the new ones."""
        gone, fresh = self._in_old - self._in_new.keys(), self._in_new.keys() - self._in_old
        return all(self._held.intersection(line.removers) for line in gone) and all(
            self._held.intersection(line.writers) for line in fresh
        )

    def _is_held(self, author: str, work: EditLines) -> bool:
        # Any rewrite has a blank line or a brace in common with the text that it replaces.
        telling = [line for line in work.written if has_letter_or_digit(line.text)] or work.written
        own = [line for line in telling if line.writers[-1] == author] + work.reworded
        return (
            any(line in self._in_new and line.text in self._added_texts for line in own)
            or any(
                line not in self._in_new and self._held.intersection(line.removers) for line in own
            )
            or author in self._deleters
        )

    @cached_property
    def _deleters(self) -> set[str]:
        """The edits that only removed lines at some place, where nothing new has been written."""
        deleters: set[str] = set()
        changed_texts = self._added_texts | {line.text for line in self._removed.values()}
        for run in self._changed_runs:
            dead = [line for line in run if line not in self._in_new]
            fresh = [line for line in run if line in self._in_new]
            if changed_texts.isdisjoint(
                line.text for line in run if line in self._in_old or line in self._in_new
            ):
                continue
            writers = {a for line in run if has_letter_or_digit(line.text) for a in line.writers}
            # A formatter may have rewritten the lines beside the place.
            neighbours = words(line.text for line in dead if not line.removers)
            for author in {line.removers[-1] for line in dead if line.removers} - writers:
                time = self._weave.work[author].time
                if (
                    words(line.text for line in fresh if line.born > time and not line.writers)
                    <= neighbours
                ):
                    deleters.add(author)
        return deleters

    @cached_property
    def _changed_runs(self) -> list[list[WovenLine]]:
        """All lines, living or dead, between each two that the old and the new version share."""
        groups = groupby(self._weave.all_lines(), self._is_unchanged)
        return [list(lines) for is_unchanged, lines in groups if not is_unchanged]

    def _is_unchanged(self, line: WovenLine) -> bool:
        return line in self._in_old and line in self._in_new

    def _is_finished(self, author: str, work: EditLines) -> bool:
        """Whether no later commit can take anything more from the edit."""
        is_held = author in self._held
        written = all(
            line in self._in_new
            or self._finished.intersection(line.removers)
            or (is_held and line in self._rewritten)
            for line in work.written
        )
        removed = all(
            line not in self._in_new
            or self._finished.intersection(line.writers)
            or author in line.writers
            for line in work.removed
        )
        return written and removed and (is_held or all(map(self._is_closed, work.gaps)))

    @cached_property
    def _rewritten(self) -> set[WovenLine]:
        """The dead lines in whose place stands unrecorded text."""
        return {
            line
            for run in self._changed_runs
            if any(line in self._in_new and not line.writers for line in run)
            for line in run
        }

    def _is_closed(self, gap: tuple[WovenLine | None, WovenLine]) -> bool:
        """Whether the place of a deletion holds no text but that of recorded edits."""
        above, below = (
            (-1 if gap[0] is None else self._in_new.get(gap[0])),
            self._in_new.get(gap[1]),
        )
        if above is None or below is None:
            return any(line and self._finished.intersection(line.removers) for line in gap)
        return all(line.writers for line in self._weave.live[above + 1 : below])


def _credit(
    changed: dict[int, WovenLine], authors: dict[WovenLine, str], spare: dict[WovenLine, str]
) -> dict[int, str | None]:
    """Credit each changed line. Among twins, the diff may have picked another than the edit did."""
    used = set(changed.values())
    twins: dict[bytes, list[str]] = {}
    for line, author in spare.items():
        if line not in used:
            twins.setdefault(line.text, []).append(author)
    return {
        at: authors.get(line) or (twins[line.text].pop() if twins.get(line.text) else None)
        for at, line in changed.items()
    }
