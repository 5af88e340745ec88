"""Where each hunk of a section goes. A hunk has one exact place, or none."""

from functools import cached_property
from typing import NamedTuple

from gitpatch.anchors import has_letter_or_digit, without_ending
from gitpatch.engine.files import File, FindVersion
from gitpatch.engine.linemap import LineMap
from gitpatch.engine.policy import Policy
from gitpatch.engine.refusals import Misfit, Refusals, stale_anchor
from gitpatch.engine.repeats import result_above
from gitpatch.engine.splices import Placement
from gitpatch.engine.text import Text
from gitpatch.errors import Notice
from gitpatch.patch.model import Form, Hunk, Section


class _Version(NamedTuple):
    """The version that the patch was written against, where that is not the live one."""

    text: Text
    to_live: LineMap


class Placer:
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
        self.refusals = Refusals(section.old or section.path, file, text)
        self.warnings: list[Notice] = []
        self._base_differs = section.base is not None and not file.is_named(section.base)

    def place(self, number: int, hunk: Hunk) -> Placement:
        """Raise `Misfit` unless the hunk has its place."""
        if self._base_differs:
            start, shift = self._along_base(number, hunk)
        elif hunk.form is Form.SEARCH:
            start, shift = self._search(number, hunk, self._text), 0
            if stale_anchor(self._text, hunk, 0):
                raise self.refusals.difference(number, hunk, start, 0, ())
        else:
            start = self._by_number(number, hunk)
            shift = start - hunk.start
        if shift:
            message = f"hunk {number} moved from line {start - shift + 1} to line {start + 1}"
            self.warnings.append(Notice("relocated", f"{self._section.path}: {message}"))
        exact = hunk.quotes and self._text.equals(start, hunk.old)
        if hunk.form is Form.SEARCH and not hunk.old_length and len(self._text):
            exact = False
        placement = Placement(number, hunk, start, exact, shift)
        self._check_end(placement)
        return placement

    def followed_diff(self, hunk: Hunk) -> bool:
        """Whether --relocate traced the hunk from a known blob, which proves its place."""
        earlier = self._earlier if self._policy.relocate else None
        return earlier is not None and _follow(earlier, hunk, hunk.start) is not None

    @cached_property
    def _earlier(self) -> _Version | None:
        """The base, or else the blob on the `index` line, if the repository holds it."""
        section = self._section
        name = section.base or section.old_id
        if not name or self._file.is_named(name):
            return None
        data = self._find_version(name)
        return None if data is None else _Version(Text(data), LineMap(data, self._file.data))

    def _along_base(self, number: int, hunk: Hunk) -> tuple[int, int]:
        base = self._earlier
        if base is None:
            raise self.refusals.misfit(
                "stale-base",
                number,
                f"was written against {self._section.base}, which is not the live file "
                "and is not in the repository",
                "check the hunk against these lines, then name this base",
                (hunk.start, hunk.start + hunk.old_length),
            )
        if hunk.form is Form.SEARCH:
            hunk = hunk._replace(start=self._search(number, hunk, base.text))
        written = [hunk.start] if _fits(base.text, hunk, hunk.start) else _twins(base.text, hunk)
        moved = _follow(base, hunk, written[0]) if len(written) == 1 else None
        if moved is not None and (self._policy.relocate or moved == written[0] == hunk.start):
            return moved, moved - hunk.start
        raise self.refusals.difference(number, hunk, hunk.start, 0, _listed(moved, hunk))

    def _by_number(self, number: int, hunk: Hunk) -> int:
        fits = _fits(self._text, hunk, hunk.start)
        relocate = self._policy.relocate
        if fits and not relocate:
            return hunk.start
        earlier = self._earlier
        if earlier and _fits(earlier.text, hunk, hunk.start):
            # The diff knows which of several twins is meant, and whether that one is gone.
            moved = _follow(earlier, hunk, hunk.start)
            places = [] if moved is None else [moved]
        else:
            places = [] if fits else _twins(self._text, hunk)
        if relocate and len(places) == 1:
            return places[0]
        if fits:
            return hunk.start
        if relocate and places:
            raise self._ambiguous(number, hunk, places)
        raise self.refusals.difference(number, hunk, hunk.start, 0, places)

    def _search(self, number: int, hunk: Hunk, text: Text) -> int:
        old = hunk.old
        floor = self._floor(number, hunk, text)
        if hunk.at_end:
            start = len(text) - len(old)
            places = [start] if start >= floor - 1 and text.matches(start, old) else []
        elif not old:
            if len(text) and not hunk.below:
                raise self.refusals.misfit(
                    "unproved",
                    number,
                    "only adds lines, and does not say where",
                    "quote a line next to them, or use prepend or append with an anchor",
                    (0, 1),
                )
            places = [floor]
        elif hunk.below:
            # A chunk that quotes its own '@@' line first has no match strictly below it.
            places = text.find(old, floor)[:1] or text.find(old, floor - 1)[:1]
            if (
                places
                and not self._section.base
                and (done := result_above(text, hunk, floor, places[0])) is not None
            ):
                raise self.refusals.applied(number, hunk, done)
        else:
            places = text.find(old)
        if not places:
            raise self.refusals.not_found(number, hunk)
        if len(places) > 1:
            raise self._ambiguous(number, hunk, places)
        return places[0]

    def _floor(self, number: int, hunk: Hunk, text: Text) -> int:
        """The index just below the hunk's `@@ some line` lines."""
        floor = 0
        for wanted in hunk.below:
            near = [at for at in range(floor, len(text)) if wanted.strip() in text.lines[at]]
            places = [at for at in near if without_ending(text.lines[at]) == wanted] or [
                at for at in near if text.lines[at].strip() == wanted.strip()
            ]
            if not places:
                raise self.refusals.not_found(number, Hunk(Form.SEARCH, " ", (wanted + b"\n",)))
            if len(places) > 1 and floor == 0:
                raise self.refusals.misfit(
                    "ambiguous",
                    number,
                    f"has an '@@' line that occurs {len(places)} times",
                    "put a line that occurs once after '@@'",
                    candidates=places,
                )
            floor = places[0] + 1
        return floor

    def _ambiguous(self, number: int, hunk: Hunk, places: list[int]) -> Misfit:
        return self.refusals.misfit(
            "ambiguous",
            number,
            f"quotes text that occurs {len(places)} times",
            "quote more lines, or start the hunk with its first line's anchor: @@ LINE#ID @@",
            (places[0], places[0] + hunk.old_length),
            candidates=places,
        )

    def _check_end(self, placement: Placement) -> None:
        """A last line without a newline would be glued to the line after it."""
        hunk = placement.hunk
        last = max(hunk.signs.rfind("+"), hunk.signs.rfind(" "))
        if last >= 0 and not hunk.texts[last].endswith(b"\n") and placement.end < len(self._text):
            raise self.refusals.misfit(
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


def _twins(text: Text, hunk: Hunk) -> list[int]:
    """The other places where the hunk's quoted text stands, if its anchors agree there."""
    if not hunk.quotes or not hunk.old_length:
        return []
    places = text.find(hunk.old)
    return places if all(_fits(text, hunk, start) for start in places) else []


def _follow(version: _Version, hunk: Hunk, start: int) -> int | None:
    """Where the hunk's lines are now, if they are intact. An insertion needs both neighbours."""
    first, last = start, start + hunk.old_length
    if first == last or (hunk.quotes and hunk.signs.lstrip("+")[0] == " " != hunk.signs[0]):
        first -= 1
    if start == last or (hunk.quotes and hunk.signs.rstrip("+")[-1] == " " != hunk.signs[-1]):
        last += 1
    shift = version.to_live.shift(first, last)
    if shift is None:
        return None
    cited = (anchor.line - 1 + start - hunk.start for anchor in hunk.anchors)
    return start + shift if all(version.to_live.line(at) == at + shift for at in cited) else None


def _listed(moved: int | None, hunk: Hunk) -> list[int]:
    return [] if moved is None or moved == hunk.start else [moved]
