"""Every check on the text hunks of one section, and the bytes that they produce."""

import re
from bisect import bisect_left
from itertools import accumulate
from typing import NamedTuple

from gitpatch.anchors import ALPHABET
from gitpatch.engine import repeats
from gitpatch.engine.binary import check_size
from gitpatch.engine.files import File, FindVersion
from gitpatch.engine.placement import Placer, is_weak
from gitpatch.engine.policy import Policy
from gitpatch.engine.refusals import Misfit
from gitpatch.engine.splices import Placement, Splice, finish, hunk_splices, keep_bom_first
from gitpatch.engine.text import Text
from gitpatch.errors import Notice, RefusedError
from gitpatch.patch.model import Form, Hunk, Section

_SHOW_OUTPUT = re.compile(rf"\d+#[{ALPHABET}]{{3}}(?:\|| │)".encode())
# Of two insertions at one place, the one that follows the line above comes first.
_ORDER_IN_GAP = {Form.APPEND: 0, Form.PREPEND: 2}


class Landing(NamedTuple):
    """Where a hunk landed, as 0-based indexes."""

    old_start: int
    new_start: int
    new_end: int


class Content(NamedTuple):
    data: bytes
    old_lines: list[bytes]
    splices: list[Splice]
    landings: list[Landing]
    warnings: list[Notice]


def patch_text(section: Section, file: File, find_version: FindVersion, policy: Policy) -> Content:
    """Raise `RefusedError` with a problem for every hunk that fails."""
    return _Section(section, file, find_version, policy).apply()


class _Section:
    def __init__(
        self, section: Section, file: File, find_version: FindVersion, policy: Policy
    ) -> None:
        self.section = section
        self.file = file
        self.policy = policy
        self.text = Text(file.data)
        self.placer = Placer(section, file, self.text, find_version, policy)
        self.misfit = self.placer.refusals.misfit
        self.misfits: list[Misfit] = []
        self.was_read = file.is_named(section.base or "") or file.is_named(section.old_id)
        self.is_result = not self.was_read and file.is_named(section.new_id)

    def apply(self) -> Content:
        from gitpatch.engine.scratch import post_image

        lines = self.text.lines
        changes = self._changes(self._place_all())
        if self.misfits:
            problems = sorted(
                (misfit.problem for misfit in self.misfits), key=lambda p: p.hunk or 0
            )
            raise RefusedError(*problems)
        splices = sorted((s for _, own in changes for s in own), key=lambda s: (s.start, s.end))
        landings = _landings([placement for placement, _ in changes], splices)
        adapted = [placement for placement, _ in changes if not placement.exact]
        if any(placement.start == 0 for placement in adapted):
            splices = keep_bom_first(lines, splices)
        splices = finish(lines, splices, [p.hunk for p in adapted if p.end == len(lines)])
        data = post_image(lines, splices)
        check_size(len(data), self.policy.limits.file_size, self.section.path)
        return Content(data, lines, splices, landings, self.placer.warnings)

    def _place_all(self) -> list[Placement]:
        placements = []
        failed: list[tuple[int, Hunk, Misfit]] = []
        for number, hunk in enumerate(self.section.hunks, 1):
            try:
                self._check_form(number, hunk)
            except Misfit as misfit:
                self.misfits.append(misfit)
                continue
            try:
                placements.append(self.placer.place(number, hunk))
            except Misfit as misfit:
                failed.append((number, hunk, misfit))
        repeated = self._repeated(placements, failed)
        self.misfits += [repeated.pop(number, misfit) for number, _, misfit in failed]
        self.misfits += repeated.values()
        return [placement for placement in placements if placement.number not in repeated]

    def _check_form(self, number: int, hunk: Hunk) -> None:
        """The refusals that do not depend on where the hunk goes."""
        section = self.section
        span = None if hunk.form is Form.SEARCH else (hunk.start, hunk.start + hunk.old_length)
        if section.blob_ids is None and not self.policy.literal:
            for sign, text in zip(hunk.signs, hunk.texts, strict=True):
                if sign == "+" and (pasted := _SHOW_OUTPUT.match(text)):
                    message = f"adds a line that starts with '{pasted[0].decode()}'"
                    hint = "leave the anchor out of added lines; if it is content, pass --literal"
                    raise self.misfit("pasted-anchor", number, message, hint)
        if section.base is None and not hunk.quotes and hunk.old_length > 2:
            message = "spans lines that it neither quotes nor cites, and names no base"
            hint = "check these lines, then add this base to the '---' line: (base HEX)"
            raise self.misfit("base-required", number, message, hint, span)
        if self.policy.strict and self.file.data and not (section.base and hunk.anchors):
            message = f"has no {'anchor' if section.base else 'base'}, which --strict demands"
            hint = "add (base HEX) to the '---' line, and cite a LINE#ID in each hunk"
            raise self.misfit("unproved", number, message, hint, span)

    def _repeated(
        self, placements: list[Placement], failed: list[tuple[int, Hunk, Misfit]]
    ) -> dict[int, Misfit]:
        """The hunks whose result is in the file already, by number."""
        if self.was_read:
            return {}
        found = {}
        growth = _growth_above(self.section.hunks) if failed else []
        for number, hunk, _ in failed:
            start = repeats.result_place(self.text, hunk, growth[number - 1], self.policy.relocate)
            if start is not None or self.is_result:
                found[number] = (hunk.start if start is None else start, hunk)
        active = [placement for placement in placements if placement.hunk.signs.strip(" ")]
        # One hunk that repeats its neighbours may mean to. All of them is a second apply.
        wholly = self.is_result or (
            len(found) == len(failed) and all(repeats.repeats_itself(self.text, p) for p in active)
        )
        for placement in active:
            if wholly or repeats.ends_file_twice(self.text, placement):
                found[placement.number] = (placement.start, placement.hunk)
        applied = self.placer.refusals.applied
        return {number: applied(number, hunk, start) for number, (start, hunk) in found.items()}

    def _changes(self, placements: list[Placement]) -> list[tuple[Placement, list[Splice]]]:
        """The hunks that change something, in the order of the file."""
        changes = []
        for placement in sorted(placements, key=_file_order):
            self._check_proof(placement)
            splices = hunk_splices(self.text.lines, placement)
            hunk = placement.hunk
            if splices:
                changes.append((placement, splices))
            elif (
                hunk.quotes and hunk.old != hunk.new and self.text.equals(placement.start, hunk.new)
            ):
                self.misfits.append(
                    self.placer.refusals.applied(placement.number, hunk, placement.start)
                )
        self._check_overlaps(changes)
        return changes

    def _check_proof(self, placement: Placement) -> None:
        hunk = placement.hunk
        if not self.file.data or self.section.base or self.was_read:
            return
        if (hunk.quotes and hunk.old_length) or hunk.form is Form.SEARCH:
            return
        if hunk.anchors:
            if is_weak(self.text, placement):
                message = (
                    f"{self.section.path}: hunk {placement.number} cites only blank or "
                    "punctuation lines, which often match by chance; name a base"
                )
                self.placer.warnings.append(Notice("weak-anchor", message))
        elif not self.policy.unidiff_zero and not self.placer.followed_diff(hunk):
            self._refuse(
                placement,
                "unproved",
                "inserts lines with nothing to prove the place",
                "add context lines, an anchor or a base; or trust the number: --unidiff-zero",
            )

    def _check_overlaps(self, changes: list[tuple[Placement, list[Splice]]]) -> None:
        """All hunks speak of the same old file, so only their changes can clash, not context."""
        reaching: list[tuple[Placement, list[Splice]]] = []
        for change in changes:
            reaching = [other for other in reaching if other[0].end >= change[0].start]
            clash = next((other for other in reaching if _clash(other, change)), None)
            if clash:
                message = f"overlaps hunk {clash[0].number}"
                self._refuse(change[0], "overlap", message, "merge the two into one hunk")
            else:
                reaching.append(change)

    def _refuse(self, placement: Placement, code: str, message: str, hint: str) -> None:
        span = (placement.start, placement.end)
        self.misfits.append(self.misfit(code, placement.number, message, hint, span))


def _file_order(placement: Placement) -> tuple[int, int, int]:
    return placement.start, placement.end, _ORDER_IN_GAP.get(placement.hunk.form, 1)


def _clash(first: tuple[Placement, list[Splice]], second: tuple[Placement, list[Splice]]) -> bool:
    if any(a.start < b.end and b.start < a.end for a in first[1] for b in second[1]):
        return True
    if {first[0].hunk.form, second[0].hunk.form} == {Form.APPEND, Form.PREPEND}:
        return False
    # Two insertions at one place have no order, and may be one hunk sent twice.
    gaps = {splice.start for splice in first[1] if splice.start == splice.end}
    return any(splice.start == splice.end in gaps for splice in second[1])


def _growth_above(hunks: tuple[Hunk, ...]) -> list[int]:
    order = sorted(range(len(hunks)), key=lambda at: (hunks[at].start, hunks[at].old_length))
    totals = accumulate((hunks[at].new_length - hunks[at].old_length for at in order), initial=0)
    by_hunk = dict(zip(order, totals, strict=False))
    return [by_hunk[at] for at in range(len(hunks))]


def _landings(placements: list[Placement], splices: list[Splice]) -> list[Landing]:
    spans = [(splice.start, splice.end) for splice in splices]
    growth = [*accumulate((len(new) - (end - start) for start, end, new, _ in splices), initial=0)]
    landings = []
    for placement in placements:
        start, end = placement.start, placement.end
        # An insertion at one of its edges is the hunk's own only if the hunk is open there.
        adds_above = start == end or (placement.hunk.quotes and placement.hunk.signs[0] == "+")
        above = bisect_left(spans, (start, start if adds_above else start + 1))
        within = bisect_left(spans, (end, end + 1))
        landings.append(Landing(start, start + growth[above], end + growth[within]))
    return landings
