"""Give `move`, `copy`, `indent`, `substitute` and `$` their lines and their place.

Invariant: each operation takes its lines from the place that `Placer` gives its range, and becomes
hunks that cite the same anchors. So the usual checks decide, and one whose range has no place is
left for them to refuse.
"""

from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Mapping

from gitpatch.anchors import ending_near, split_lines, without_ending
from gitpatch.engine.files import File, FindVersion
from gitpatch.engine.pasted import pasted_replacement
from gitpatch.engine.placement import Placer
from gitpatch.engine.rejections import HunkRejected
from gitpatch.engine.text import Text
from gitpatch.errors import RefusedError
from gitpatch.patch.cursor import quoted
from gitpatch.patch.model import Hunk, Incoming, Indent, Policy, Section, Substitution, Transfer


class Operations:
    """The operations of one section, on its file as it is."""

    def __init__(
        self, section: Section, file: File, find_version: FindVersion, policy: Policy
    ) -> None:
        self._section = section
        self._policy = policy
        self._text = Text(file.data)
        self._placer = Placer(section, file, self._text, find_version, policy)

    def outgoing(self) -> dict[int, list[bytes]]:
        """Return the lines that go to other files, by their transfer's key."""
        return {
            hunk.operation.key: self._lines(self._span(number, hunk))
            for number, hunk in enumerate(self._section.hunks, 1)
            if isinstance(hunk.operation, Transfer) and hunk.operation.path
        }

    def plain_hunks(self, received: Mapping[int, list[bytes]]) -> tuple[Hunk, ...]:
        """Return the hunks with all their lines. Raise `RefusedError` for those that cannot be."""
        hunks, arriving, problems = [], [], []
        for number, hunk in enumerate(self._section.hunks, 1):
            operation = hunk.operation
            if isinstance(operation, Incoming):
                # Another file's endings would mix with this one's.
                hunk = _with_lines(hunk, received.get(operation.key, []), not self._text.data)
            elif operation:
                span = self._span(number, hunk)
                lines = self._lines(span)
                if isinstance(operation, Transfer) and operation.path is None:
                    place = operation.destination._replace(
                        operation=operation, label=hunk.label or number
                    )
                    arriving.append(_with_lines(place, lines, keeps_endings=True))
                try:
                    hunk = _with_lines(hunk, self._result(number, operation, span, lines))
                except HunkRejected as rejection:
                    problems.append(rejection.problem)
            hunks.append(hunk)
        if problems:
            raise RefusedError(*problems)
        return tuple(map(self._placer.with_number, (*hunks, *arriving)))

    def _span(self, number: int, hunk: Hunk) -> range:
        try:
            placement = self._placer.place(number, hunk)
        except HunkRejected:
            return range(0)
        return range(placement.start, placement.end)

    def _lines(self, span: range) -> list[bytes]:
        """Return lines so that they can stand anywhere: with no BOM, and each with an ending."""
        lines = self._text.lines[span.start : span.stop]
        if lines and span.start == 0:
            lines[0] = lines[0].removeprefix(BOM_UTF8)
        if lines and not lines[-1].endswith(b"\n"):
            lines[-1] += ending_near(self._text.lines, span.stop - 1)
        return lines

    def _result(
        self,
        number: int,
        operation: Transfer | Indent | Substitution,
        span: range,
        lines: list[bytes],
    ) -> list[bytes]:
        """Return what stands in place of the range."""
        if isinstance(operation, Transfer) or not lines:
            return lines if isinstance(operation, Transfer) and operation.is_copy else []
        if isinstance(operation, Indent):
            return self._indented(number, operation.by, span, lines)
        return self._substituted(number, operation, span, lines)

    def _indented(self, number: int, by: int, span: range, lines: list[bytes]) -> list[bytes]:
        margin = (_indentation_of(lines) or _indentation_of(self._text.lines) or b" ") * abs(by)
        if by > 0:
            return [margin + line if line.strip() else line for line in lines]
        for at, line in zip(span, lines, strict=True):
            if line.strip() and not line.startswith(margin):
                kind = "tabs" if b"\t" in margin else "spaces"
                raise self._placer.rejections.reject(
                    "context-mismatch",
                    number,
                    f"removes {-by} {kind}, but line {at + 1} starts with fewer",
                    "remove less, or leave that line out of the range",
                    (span.start, span.stop),
                    focus=at,
                )
        return [line.removeprefix(margin) if line.strip() else line for line in lines]

    def _substituted(
        self, number: int, change: Substitution, span: range, lines: list[bytes]
    ) -> list[bytes]:
        reject, place = self._placer.rejections.reject, (span.start, span.stop)
        text = b"\n".join(map(without_ending, lines))
        first = text.find(change.old)
        if first < 0:
            message = f"replaces {quoted(change.old)}, which is not in its lines"
            raise reject(
                "context-mismatch", number, message, "copy the text from these lines", place
            )
        if not change.is_everywhere and text.find(change.old, first + 1) >= 0:
            message = f"replaces {quoted(change.old)}, which is in its lines more than once"
            hint = "quote more of the text, cite fewer lines, or add `all`"
            raise reject("ambiguous", number, message, hint, place)
        if not self._policy.literal and (pasted := pasted_replacement(change, self._section.path)):
            raise self._placer.rejections.pasted(number, pasted)
        return split_lines(text.replace(change.old, change.new) + b"\n")


def _indentation_of(lines: list[bytes]) -> bytes | None:
    """Return what most of the indented lines start with. A block comment's ` *` does not count."""
    indented = (line for line in lines if line.strip() and not line.startswith(b" *"))
    counts = Counter(line[:1] for line in indented if line[:1] in b" \t")
    return max(counts, key=counts.__getitem__, default=None)


def _with_lines(hunk: Hunk, lines: list[bytes], keeps_endings: bool = False) -> Hunk:
    return hunk._replace(signs="+" * len(lines), texts=tuple(lines), keeps_endings=keeps_endings)
