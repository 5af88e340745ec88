"""Find where each hunk of a section goes. A hunk has one exact place, or none."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from gitpatch.anchors import has_letter_or_digit
from gitpatch.engine.files import File, FindVersion
from gitpatch.engine.linemap import overlap
from gitpatch.engine.rejections import Rejections, first_line, stale_anchor
from gitpatch.engine.search import Search
from gitpatch.engine.splices import Placement
from gitpatch.engine.text import Text
from gitpatch.engine.tracing import Trace
from gitpatch.errors import Notice
from gitpatch.patch.model import Form, Hunk, Policy, Section


class _EarlierVersion(NamedTuple):
    """The version that the patch was written against, where that is not the live one."""

    text: Text
    to_live: Trace


class Placer:
    """Places the hunks of one section in its file."""

    def __init__(
        self,
        section: Section,
        file: File,
        text: Text,
        find_version: FindVersion,
        policy: Policy,
    ) -> None:
        self._section = section
        self._file = file
        self._text = text
        self._find_version = find_version
        self._policy = policy
        self.rejections = Rejections(section, file, text)
        self.warnings: list[Notice] = []
        self._may_move = policy.relocate or policy.follow
        self._base_differs = section.base is not None and not file.is_named(section.base)

    def place(self, number: int, hunk: Hunk) -> Placement:
        """Return the hunk's place: along the diff from its base, by search, or by line number.

        Raise `HunkRejected` if it has none.
        """
        if self._base_differs:
            start, shift = self._along_base(number, hunk)
        elif hunk.form is Form.SEARCH:
            start, shift = self._search.start_of(number, hunk), 0
            if stale_anchor(self._text, hunk, 0):
                raise self.rejections.difference(number, hunk, start, ())
        else:
            start = self._by_number(number, hunk)
            shift = start - hunk.start
        if shift:
            now = first_line(hunk, start)
            message = f"hunk {hunk.label or number} moved from line {now - shift} to line {now}"
            self.warnings.append(Notice("relocated", f"{self._section.path}: {message}"))
        exact = hunk.quotes and self._text.equals(start, hunk.old)
        if hunk.form is Form.SEARCH and not hunk.old_length and len(self._text):
            exact = False
        sought_from = self._search.sought_from.get(number) if hunk.form is Form.SEARCH else None
        placement = Placement(number, hunk, start, exact, shift, sought_from)
        self._check_end(placement)
        return placement

    def with_number(self, hunk: Hunk) -> Hunk:
        """Give an `append $` the end of the version that its author read."""
        if hunk.quotes or not hunk.at_end:
            return hunk
        read = self._earlier if self._base_differs else None
        end = len(read.text if read else self._text)
        return hunk._replace(start=end, end=end)

    def followed_diff(self, hunk: Hunk) -> bool:
        """Whether the hunk was traced from a known blob, which proves its place."""
        earlier = self._earlier if self._may_move else None
        return earlier is not None and _follow(earlier, hunk, hunk.start) is not None

    @cached_property
    def _earlier(self) -> _EarlierVersion | None:
        """The base, or else the blob on the `index` line, if the repository holds it."""
        section = self._section
        name = section.base or section.old_id
        if not name or self._file.is_named(name):
            return None
        data = self._find_version(name)
        if data is None:
            return None
        recall = self._policy.known_changes
        known = recall(section.old or "", name) if recall else ()
        return _EarlierVersion(Text(data), Trace(data, self._file, known, self._find_version))

    @cached_property
    def _search(self) -> Search:
        """The search for quoted text, in the version that the hunk's author read."""
        read = self._earlier if self._base_differs else None
        return Search(self._section, read.text if read else self._text, self.rejections)

    def _along_base(self, number: int, hunk: Hunk) -> tuple[int, int]:
        """Find the hunk in its base and follow it to the live file. Return its start and shift."""
        base = self._earlier
        if base is None:
            raise self.rejections.reject(
                "stale-base",
                number,
                f"was written against {self._section.base}, which is not the live file "
                "and is not in the repository",
                "check the hunk against these lines, then name this base",
                (hunk.start, hunk.start + hunk.old_length),
            )
        if hunk.form is Form.SEARCH:
            hunk = hunk._replace(start=self._search.start_of(number, hunk))
        written = [hunk.start] if _fits(base.text, hunk, hunk.start) else _twins(base.text, hunk)
        moved = _follow(base, hunk, written[0]) if len(written) == 1 else None
        is_in_place = len(written) == 1 and written[0] == hunk.start
        if moved is not None and (self._policy.relocate or (is_in_place and moved == hunk.start)):
            return moved, moved - hunk.start
        if moved is None and is_in_place:
            moved = self._beside_cited_line(number, hunk, base)
        if moved is not None and is_in_place and self._policy.follow:
            return moved, moved - hunk.start
        flags = "--follow" if is_in_place else "--relocate"
        if is_in_place and _follow(base, hunk, hunk.start) is not None:
            flags = "--follow or --relocate"
        rejection = self.rejections.difference(
            number, hunk, hunk.start, [] if moved is None else [moved], flags
        )
        # A range's anchors may be intact, and the change lie between them.
        span = range(hunk.start, hunk.start + hunk.old_length)
        inside = (b for b in base.to_live.blocks if len(span) > 2 and overlap(b.old, span))
        raise self.rejections.showing(
            rejection, (at for b in inside for at in range(b.new_start - 1, b.new_end + 1))
        )

    def _beside_cited_line(self, number: int, hunk: Hunk, base: _EarlierVersion) -> int | None:
        """Return the place of a `prepend` or `append` whose other neighbour has changed."""
        if hunk.form not in (Form.PREPEND, Form.APPEND):
            return None
        is_below = hunk.form is Form.APPEND and not hunk.at_end
        line = hunk.start - is_below
        cited = base.to_live.line(line)
        if cited is None or base.to_live.is_doubtful(range(line, line + 1)):
            return None
        start = cited + is_below
        beside = start if is_below else start - hunk.new_length
        if hunk.texts and self._text.matches(beside, hunk.new):
            raise self.rejections.applied(number, hunk, beside)
        return start

    def _by_number(self, number: int, hunk: Hunk) -> int:
        """Return the stated start if the hunk fits there, or the one that a flag allows."""
        fits = _fits(self._text, hunk, hunk.start)
        relocate = self._policy.relocate
        if fits and not self._may_move:
            return hunk.start
        earlier = self._earlier
        flags = "--relocate"
        places: Sequence[int]
        if earlier and _fits(earlier.text, hunk, hunk.start):
            # The diff knows which of several twins is meant, so no other one is sought.
            moved = _follow(earlier, hunk, hunk.start)
            if moved is not None and self._may_move:
                return moved
            places, flags = [] if moved is None else [moved], "--follow or --relocate"
        else:
            places = [] if fits else _twins(self._text, hunk)
        if relocate and len(places) == 1:
            return places[0]
        if fits:
            # Neither flag refuses what applies without it.
            return hunk.start
        if relocate and places:
            raise self.rejections.ambiguous(number, hunk, places)
        raise self.rejections.difference(number, hunk, hunk.start, places, flags)

    def _check_end(self, placement: Placement) -> None:
        """Reject a hunk that ends the file without a newline although more lines follow."""
        hunk = placement.hunk
        last = max(hunk.signs.rfind("+"), hunk.signs.rfind(" "))
        if last >= 0 and not hunk.texts[last].endswith(b"\n") and placement.end < len(self._text):
            raise self.rejections.reject(
                "context-mismatch",
                placement.number,
                "ends the file without a newline, but more lines follow",
                "remove the '\\ No newline at end of file' line",
                (placement.start, placement.end),
                focus=placement.end,
            )


def is_weak(text: Text, placement: Placement) -> bool:
    """Whether the hunk's anchors are all on lines whose tag says little about the file."""
    return not any(
        has_letter_or_digit(text.lines[anchor.line - 1 + placement.shift])
        for anchor in placement.hunk.anchors
    )


def _fits(text: Text, hunk: Hunk, start: int) -> bool:
    if stale_anchor(text, hunk, start - hunk.start):
        return False
    return text.matches(start, hunk.old) if hunk.quotes else start == hunk.start


def _twins(text: Text, hunk: Hunk) -> Sequence[int]:
    """Return every place that holds the hunk's quoted text, or none if its anchors fail at one."""
    if not hunk.quotes or not hunk.old_length:
        return []
    places = text.find(hunk.old)
    stale = (stale_anchor(text, hunk, start - hunk.start) for start in places)
    return [] if hunk.anchors and any(stale) else places


def _follow(version: _EarlierVersion, hunk: Hunk, start: int) -> int | None:
    """Return where the hunk's lines are now, if they are intact.

    An insertion needs both neighbours.
    """
    first, last = start, start + hunk.old_length
    if first == last or (hunk.quotes and hunk.signs.lstrip("+")[0] == " " != hunk.signs[0]):
        first -= 1
    if start == last or (hunk.quotes and hunk.signs.rstrip("+")[-1] == " " != hunk.signs[-1]):
        last += 1
    shift = version.to_live.shift(first, last)
    if shift is None or version.to_live.is_doubtful(range(first, last)):
        return None
    cited = (anchor.line - 1 + start - hunk.start for anchor in hunk.anchors)
    return start + shift if all(version.to_live.line(at) == at + shift for at in cited) else None
