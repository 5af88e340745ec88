"""Say why a hunk does not fit, with the live lines that a retry needs."""

from collections.abc import Iterable, Sequence
from itertools import islice

from gitpatch.anchors import Anchor, anchored, ref, to_text, without_ending
from gitpatch.engine import already_applied
from gitpatch.engine.files import File
from gitpatch.engine.text import Text
from gitpatch.errors import Problem
from gitpatch.patch.cursor import quoted
from gitpatch.patch.model import Form, Hunk, Section

_MARGIN = 2
_MAX_EXCERPT = 24
_MAX_CANDIDATES = 10
_TAG_SEARCH_REACH = 500
_DETAILED_PER_FILE = 20
_REWRITE = "write the hunk again from these lines and this base"


class HunkRejected(Exception):
    """One hunk failed. The others are still checked."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem


class Rejections:
    """Builds the problems of one file."""

    def __init__(self, section: Section, file: File, text: Text) -> None:
        self._section = section
        self._file = file
        self._text = text
        self._count = 0

    def label(self, number: int) -> int:
        """Return the number by which the patch's author knows a hunk."""
        hunks = self._section.hunks
        return (hunks[number - 1].label if hunks else 0) or number

    def reject(
        self,
        code: str,
        number: int,
        message: str,
        hint: str,
        span: tuple[int, int] | None = None,
        *,
        focus: int | None = None,
        candidates: Sequence[int] = (),
    ) -> HunkRejected:
        """Build a rejection that shows the live lines of `span`. All indexes are 0-based."""
        self._count += 1
        if span and focus is None:
            focus = max(span[0], 0)
        shown: list[int] = []
        if span and focus is not None and self._count <= _DETAILED_PER_FILE:
            shown = self._excerpt(*span, focus)
        if self._count <= _DETAILED_PER_FILE:
            length = span[1] - span[0] if span else 1
            for start in candidates[:3]:
                shown += self._excerpt(start, start + length, start)
        return HunkRejected(
            Problem(
                code,
                f"hunk {self.label(number)} {message}",
                hint,
                self._section.old or self._section.path,
                self.label(number),
                None if focus is None else focus + 1,
                base=self._file.id,
                lines=tuple(anchored(self._text.lines[at], at + 1) for at in sorted(set(shown))),
                candidates=tuple(start + 1 for start in candidates[:_MAX_CANDIDATES]),
            )
        )

    def difference(
        self,
        number: int,
        hunk: Hunk,
        start: int,
        moved_to: Sequence[int],
        flags: str = "--relocate",
    ) -> HunkRejected:
        """Build the rejection for the first thing that differs at `start`, or for a stale base.

        `flags` are those that would apply the hunk at the one place of `moved_to`.
        """
        span = (start, start + hunk.old_length)
        hint = _moved_hint(hunk, moved_to, flags)
        if stale := stale_anchor(self._text, hunk, 0):
            return self._stale_anchor(number, stale, span, hint, moved_to)
        if hunk.at_end and not hunk.quotes:
            message = "goes at the end, and that has changed or moved since its base"
            return self.reject("stale-base", number, message, hint, (len(self._text),) * 2)
        if start > len(self._text):
            message = f"starts at line {start + 1}, but {self._length()}"
            return self.reject("context-mismatch", number, message, hint, span, candidates=moved_to)
        offset = self._text.first_difference(start, hunk.old)
        if offset is None:
            message = "was written against another version, and its lines have changed or moved"
            return self.reject("stale-base", number, message, hint, span, candidates=moved_to)
        focus = start + offset
        message = f"does not match line {focus + 1}"
        if focus >= len(self._text):
            message = f"quotes line {focus + 1}, but {self._length()}"
        rejection = self.reject(
            "context-mismatch", number, message, hint, span, focus=focus, candidates=moved_to
        )
        return self._with_texts(rejection, hunk.old[offset], focus)

    def showing(self, rejection: HunkRejected, indexes: Iterable[int]) -> HunkRejected:
        """Return a rejection that also shows these live lines."""
        problem = rejection.problem
        more = (at for at in islice(indexes, 2 * _MAX_EXCERPT) if 0 <= at < len(self._text))
        shown = {int(line.partition("#")[0]) - 1 for line in problem.lines}
        shown.update(more if shown else ())
        lines = tuple(anchored(self._text.lines[at], at + 1) for at in sorted(shown))
        return HunkRejected(problem._replace(lines=lines))

    def applied(self, number: int, hunk: Hunk, start: int) -> HunkRejected:
        """Build the rejection of a hunk whose result stands at `start`."""
        hint = "if these lines are what you meant, leave it out; to repeat it, name this base"
        span = (start, start + hunk.new_length)
        return self.reject(already_applied.CODE, number, "is applied already", hint, span)

    def pasted(self, number: int, text: str) -> HunkRejected:
        """Build the rejection of a hunk that adds a reading's own output."""
        message = f"adds {quoted(text)}, which is how a reading shows the file, not its text"
        hint = (
            "add only the file's own text, and read a long line whole before rewriting it; "
            "if this is content, pass --literal"
        )
        return self.reject("pasted-anchor", number, message, hint)

    def ambiguous(self, number: int, hunk: Hunk, places: Sequence[int]) -> HunkRejected:
        """Build the rejection of a hunk that fits several places."""
        return self.reject(
            "ambiguous",
            number,
            f"quotes text that occurs {len(places)} times",
            "quote more lines, or start the hunk with its first line's anchor: @@ LINE#ID @@",
            (places[0], places[0] + hunk.old_length),
            candidates=places,
        )

    def not_found(self, number: int, hunk: Hunk) -> HunkRejected:
        """Build the rejection of quoted text that is nowhere. It shows the most similar place."""
        old = hunk.old
        votes: dict[int, int] = {}
        if self._count < _DETAILED_PER_FILE:
            wanted = {line.strip(): offset for offset, line in enumerate(old) if line.strip()}
            for index, line in enumerate(self._text.lines):
                if (offset := wanted.get(line.strip())) is not None and index >= offset:
                    votes[index - offset] = votes.get(index - offset, 0) + 1
        start = max(votes, key=votes.__getitem__, default=0)
        offset = self._text.first_difference(start, old)
        message = "quotes text that is not in the file"
        if hunk.below or hunk.at_end:
            message = "quotes text that is not " + (
                "at the end of the file" if hunk.at_end else "below its '@@' line"
            )
        span = (start, start + len(old))
        rejection = self.reject(
            "context-mismatch", number, message, _REWRITE, span, focus=start + (offset or 0)
        )
        return (
            rejection
            if offset is None
            else self._with_texts(rejection, old[offset], start + offset)
        )

    def _stale_anchor(
        self,
        number: int,
        anchor: Anchor,
        span: tuple[int, int],
        hint: str,
        moved_to: Sequence[int],
    ) -> HunkRejected:
        lines = self._text.lines
        focus = anchor.line - 1
        exists = focus < len(lines)
        if not moved_to and self._count < _DETAILED_PER_FILE:
            near = range(max(focus - _TAG_SEARCH_REACH, 0), len(lines))[: 2 * _TAG_SEARCH_REACH]
            moved_to = sorted(
                (at for at in near if anchor.matches(lines[at])), key=lambda at: abs(at - focus)
            )[:3]
            if moved_to:
                same = ref(lines[moved_to[0]], moved_to[0] + 1)
                hint = f"{same} has the cited tag; if that is your line, cite it with this base"
        message = f"cites {anchor}, but " + (
            f"line {focus + 1} has changed" if exists else self._length()
        )
        rejection = self.reject(
            "stale-anchor", number, message, hint, span, focus=focus, candidates=moved_to
        )
        actual = ref(lines[focus], focus + 1) if exists else None
        return HunkRejected(rejection.problem._replace(expected=str(anchor), actual=actual))

    def _with_texts(self, rejection: HunkRejected, expected: bytes, index: int) -> HunkRejected:
        actual = self._text.lines[index] if index < len(self._text) else None
        problem = rejection.problem._replace(
            expected=to_text(without_ending(expected)),
            actual=None if actual is None else to_text(without_ending(actual)),
        )
        if problem.expected == problem.actual:
            problem = problem._replace(
                message=problem.message + ", which does end in a newline",
                hint="remove the '\\ No newline at end of file' line",
            )
        return HunkRejected(problem)

    def _excerpt(self, start: int, end: int, focus: int) -> list[int]:
        length = len(self._text)
        if start >= length:
            return list(range(max(length - 2 * _MARGIN, 0), length))
        if end - start <= _MAX_EXCERPT and start <= focus <= end:
            spans = [(start, end)]
        else:
            spans = [(start, start + 1), (focus - _MARGIN, focus + _MARGIN + 1), (end - 1, end)]
        return [
            at
            for first, last in spans
            for at in range(max(first - _MARGIN, 0), min(last + _MARGIN, length))
        ]

    def _length(self) -> str:
        count = len(self._text)
        return f"the file has {count} line{'' if count == 1 else 's'}"


def stale_anchor(text: Text, hunk: Hunk, shift: int) -> Anchor | None:
    """Return the hunk's first anchor that does not match, if it is moved by `shift` lines."""
    for anchor in hunk.anchors:
        index = anchor.line - 1 + shift
        if not 0 <= index < len(text) or not anchor.matches(text.lines[index]):
            return anchor
    return None


def first_line(hunk: Hunk, start: int) -> int:
    """Return the number of the first line that a hunk at `start` cites or quotes."""
    return start + (hunk.form is not Form.APPEND)


def _moved_hint(hunk: Hunk, moved_to: Sequence[int], flags: str) -> str:
    if len(moved_to) == 1:
        line = first_line(hunk, moved_to[0])
        return f"its lines now start at line {line}; pass {flags} to apply it there"
    if moved_to:
        return "its old text stands in several other places; cite the one you mean"
    return _REWRITE
