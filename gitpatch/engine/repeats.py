"""Signs that a hunk has been applied already."""

from gitpatch.anchors import has_letter_or_digit
from gitpatch.engine.splices import Placement
from gitpatch.engine.text import Text
from gitpatch.patch.model import Form, Hunk


def result_place(text: Text, hunk: Hunk, growth: int, anywhere: bool) -> int | None:
    """Where the result of a hunk that does not fit stands, if it does.

    `growth` is the number of lines that the hunks above it add.
    """
    new = hunk.new
    if not new or (hunk.quotes and not hunk.signs.strip(" ")):
        return None
    if hunk.form is not Form.SEARCH:
        for start in hunk.start + growth, hunk.start:
            if text.matches(start, new) and _is_framed(text, hunk, start):
                return start
    if hunk.quotes and (anywhere or hunk.form is Form.SEARCH):
        places = text.find(new)
        if len(places) == 1 and not (hunk.old_length and text.find(hunk.old)):
            return places[0] if _is_framed(text, hunk, places[0]) else None
    return None


def result_above(text: Text, hunk: Hunk, floor: int, match: int) -> int | None:
    """Where a chunk's result stands between its `@@` line and the next twin of its old text."""
    if "+" not in hunk.signs:
        return None
    places = (at for at in text.find(hunk.new, floor) if at + hunk.new_length <= match)
    return next((at for at in places if at == floor or " " in hunk.signs), None)


def repeats_itself(text: Text, placement: Placement) -> bool:
    """Whether a hunk that fits would add, at its open edge, the lines that stand there already."""
    hunk = placement.hunk
    new = hunk.new
    extra = len(new) - hunk.old_length
    if extra <= 0:
        return False
    if ends_file_twice(text, placement):
        return True
    open_below, open_above = hunk.signs[-1] == "+", hunk.signs[0] == "+" and bool(hunk.old_length)
    # A second blank line or closing brace is too ordinary to mean anything.
    return (
        open_below
        and any(map(has_letter_or_digit, new[-extra:]))
        and text.matches(placement.start, new)
    ) or (
        open_above
        and any(map(has_letter_or_digit, new[:extra]))
        and text.matches(placement.start - extra, new)
    )


def ends_file_twice(text: Text, placement: Placement) -> bool:
    """Whether the hunk appends lines with which the file already ends."""
    hunk = placement.hunk
    return (
        hunk.signs.endswith("+")
        and placement.end < placement.start + hunk.new_length == len(text)
        and text.matches(placement.start, hunk.new)
    )


def _is_framed(text: Text, hunk: Hunk, start: int) -> bool:
    """Whether what surrounds the new lines agrees too."""
    if hunk.form not in (Form.PREPEND, Form.APPEND):
        # Context alone cannot show that a line beyond it is gone. Only the file's edge can.
        runs = hunk.signs.split(" ")
        open_above = set(runs[0]) == {"-"} and start > 0
        open_below = set(runs[-1]) == {"-"} and start + hunk.new_length < len(text)
        return not open_above and not open_below
    index = start - 1 if hunk.form is Form.APPEND else start + hunk.new_length
    return 0 <= index < len(text) and hunk.anchors[0].matches(text.lines[index])
