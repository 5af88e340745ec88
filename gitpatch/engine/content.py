"""Check the text hunks of one section, and compute the bytes that they produce."""

from bisect import bisect_left
from itertools import accumulate
from typing import NamedTuple

from gitpatch.engine.already_applied import applied_hunks
from gitpatch.engine.doubled import doubled_lines
from gitpatch.engine.files import File, FindVersion
from gitpatch.engine.index_line import IndexLine
from gitpatch.engine.pasted import pasted_escape, pasted_output
from gitpatch.engine.placement import Placer, is_weak
from gitpatch.engine.rejections import HunkRejected
from gitpatch.engine.splices import Placement, Splice, finish, hunk_splices, keep_bom_first
from gitpatch.engine.text import Text
from gitpatch.errors import Notice, RefusedError
from gitpatch.patch.limits import check_size
from gitpatch.patch.model import Form, Hunk, Incoming, Policy, Section, Transfer

# Of two insertions at one place, the one that follows the line above comes first.
_ORDER_IN_GAP = {Form.APPEND: 0, Form.PREPEND: 2}


class HunkPosition(NamedTuple):
    """Where a hunk landed, as 0-based indexes."""

    old_start: int
    new_start: int
    new_end: int


class PatchedText(NamedTuple):
    """A file's new content, and the changes that led to it."""

    data: bytes
    old_lines: list[bytes]
    splices: list[Splice]
    positions: list[HunkPosition]
    warnings: list[Notice]


def patch_text(
    section: Section, file: File, find_version: FindVersion, policy: Policy
) -> PatchedText:
    """Apply a section's hunks to a file. Raise `RefusedError`, naming every hunk that fails."""
    return _TextPatcher(section, file, find_version, policy).apply()


class _TextPatcher:
    def __init__(
        self, section: Section, file: File, find_version: FindVersion, policy: Policy
    ) -> None:
        self.section = section
        self.file = file
        self.policy = policy
        self.text = Text(file.data)
        self.placer = Placer(section, file, self.text, find_version, policy)
        self.index_line = IndexLine(section, file, find_version)
        self.reject = self.placer.rejections.reject
        self.rejected: list[HunkRejected] = []

    def apply(self) -> PatchedText:
        from gitpatch.engine.scratch import post_image

        self.index_line.check_not_cut()
        lines = self.text.lines
        changes = self._changes(self._place_all())
        if self.rejected:
            problems = sorted(
                (rejection.problem for rejection in self.rejected), key=lambda p: p.hunk or 0
            )
            raise RefusedError(*problems)
        splices = sorted((s for _, own in changes for s in own), key=lambda s: (s.start, s.end))
        self.placer.warnings += doubled_lines(self.section, lines, changes)
        positions = _positions([placement for placement, _ in changes], splices)
        adapted = [placement for placement, _ in changes if not placement.exact]
        if any(placement.start == 0 for placement in adapted):
            splices = keep_bom_first(lines, splices)
        splices = finish(lines, splices, [p.hunk for p in adapted if p.end == len(lines)])
        data = post_image(lines, splices)
        check_size(len(data), self.policy.limits.file_size, self.section.path)
        return PatchedText(data, lines, splices, positions, self.placer.warnings)

    def _place_all(self) -> list[Placement]:
        placements = []
        unplaced: dict[int, HunkRejected] = {}
        for number, hunk in enumerate(self.section.hunks, 1):
            try:
                self._check_form(number, hunk)
            except HunkRejected as rejection:
                self.rejected.append(rejection)
                continue
            try:
                placements.append(self.placer.place(number, hunk))
            except HunkRejected as rejection:
                unplaced[number] = rejection
        applied = applied_hunks(
            self.section, self.file, self.text, placements, [*unplaced], self.policy.relocate
        )
        for number, start in applied.items():
            unplaced[number] = self.placer.rejections.applied(
                number, self.section.hunks[number - 1], start
            )
        self.rejected += unplaced.values()
        return [placement for placement in placements if placement.number not in applied]

    def _check_form(self, number: int, hunk: Hunk) -> None:
        """Reject a hunk for the reasons that do not depend on where it goes."""
        section = self.section
        if not hunk.operation:
            self._refuse_pasted(number, pasted_output(hunk, section.path))
        if hunk.quotes and not self.policy.strict:
            return
        span = None if hunk.form is Form.SEARCH else (hunk.start, hunk.start + hunk.old_length)
        is_at_end = hunk.at_end and not hunk.quotes
        if (
            section.base is None
            and not hunk.quotes
            and (hunk.old_length > 2 or (is_at_end and self.file.data))
        ):
            message = "spans lines that it neither quotes nor cites, and names no base"
            message = "goes at the end of the file, and names no base" if is_at_end else message
            hint = "check these lines, then add this base to the '---' line: (base HEX)"
            raise self.reject("base-required", number, message, hint, span)
        is_cited = hunk.anchors or is_at_end or section.content is not None
        if self.policy.strict and self.file.data and not (section.base and is_cited):
            message = f"has no {'anchor' if section.base else 'base'}, which --strict demands"
            hint = "add (base HEX) to the '---' line, and cite a LINE#ID in each hunk"
            raise self.reject("unproved", number, message, hint, span)

    def _refuse_pasted(self, number: int, pasted: str | None) -> None:
        if pasted and not self.policy.literal and not self.index_line.is_true:
            raise self.placer.rejections.pasted(number, pasted)

    def _changes(self, placements: list[Placement]) -> list[tuple[Placement, list[Splice]]]:
        """Return the hunks that change something, in the order of the file."""
        changes = []
        for placement in sorted(placements, key=_file_order):
            self._check_proof(placement)
            self._check_escapes(placement)
            if splices := hunk_splices(self.text.lines, placement):
                changes.append((placement, splices))
        self._check_overlaps(changes)
        return changes

    def _check_escapes(self, placement: Placement) -> None:
        """Reject a hunk that its author did not quote, and that writes back our escapes."""
        hunk = placement.hunk
        if self.section.content is not None or not (hunk.quotes or hunk.operation):
            replaced = self.text.lines[placement.start : placement.end]
            try:
                self._refuse_pasted(placement.number, pasted_escape(replaced, hunk.new))
            except HunkRejected as rejection:
                self.rejected.append(rejection)

    def _check_proof(self, placement: Placement) -> None:
        hunk = placement.hunk
        if (hunk.quotes and hunk.old_length) or hunk.form is Form.SEARCH:
            return
        if not self.file.data or self.section.base or self.file.is_named(self.section.old_id):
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
        """Reject the hunks that change the same lines. Their context may overlap."""
        reaching: list[tuple[Placement, list[Splice]]] = []
        for change in changes:
            reaching = [other for other in reaching if other[0].end >= change[0].start]
            clash = next((other for other in reaching if _clash(other, change)), None)
            if clash:
                own, other = (self.placer.rejections.label(c[0].number) for c in (change, clash))
                message, hint = f"overlaps hunk {other}", "merge the two into one hunk"
                if change[0].hunk.operation or clash[0].hunk.operation:
                    hint = "change those lines in one call, and again in the next"
                if own == other and isinstance(change[0].hunk.operation, Transfer):
                    message, hint = "moves lines into themselves", "name a place outside the range"
                self._refuse(change[0], "overlap", message, hint)
            else:
                reaching.append(change)

    def _refuse(self, placement: Placement, code: str, message: str, hint: str) -> None:
        span = (placement.start, placement.end)
        self.rejected.append(self.reject(code, placement.number, message, hint, span))


def _file_order(placement: Placement) -> tuple[int, ...]:
    hunk = placement.hunk
    # What comes from other files goes last, in the order of its sections.
    number = (
        placement.number if isinstance(hunk.operation, Incoming) else hunk.label or placement.number
    )
    return placement.start, placement.end, _ORDER_IN_GAP.get(hunk.form, 1), number


def _clash(first: tuple[Placement, list[Splice]], second: tuple[Placement, list[Splice]]) -> bool:
    if any(a.start < b.end and b.start < a.end for a in first[1] for b in second[1]):
        return True
    if {first[0].hunk.form, second[0].hunk.form} == {Form.APPEND, Form.PREPEND}:
        return False
    hunks = first[0].hunk, second[0].hunk
    if (
        any(isinstance(h.operation, Transfer | Incoming) for h in hunks)
        and hunks[0].texts != hunks[1].texts
    ):
        # Lines that are sent to one place arrive in the order of the patch.
        return False
    # Two insertions at one place have no order, and may be one hunk sent twice.
    gaps = {splice.start for splice in first[1] if splice.start == splice.end}
    return any(splice.start == splice.end in gaps for splice in second[1])


def _positions(placements: list[Placement], splices: list[Splice]) -> list[HunkPosition]:
    spans = [(splice.start, splice.end) for splice in splices]
    growth = [*accumulate((len(new) - (end - start) for start, end, new, _ in splices), initial=0)]
    positions = []
    for placement in placements:
        start, end = placement.start, placement.end
        # An insertion at one of its edges is the hunk's own only if the hunk is open there.
        adds_above = start == end or (placement.hunk.quotes and placement.hunk.signs[0] == "+")
        above = bisect_left(spans, (start, start if adds_above else start + 1))
        within = bisect_left(spans, (end, end + 1))
        positions.append(HunkPosition(start, start + growth[above], end + growth[within]))
    return positions
