"""Read and place a `*** Begin Patch` envelope as Codex and opencode do: loosely, and at the first
match. Our own reader, `patch/envelope.py`, refuses much that they would write.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from gitpatch.anchors import to_bytes, to_text
from gitpatch.clients.edits import PLAIN_PUNCTUATION, Edit, Prediction, WholeFile, whole_file
from gitpatch.lazy import regex
from gitpatch.lines.quotes import Match, Quotation

_FILE = regex(r"\s*\*\*\* (Add|Update|Delete) File:(.*)")
_MOVE = "*** Move to:"
_COMPARISONS: tuple[Callable[[str], str], ...] = (
    str,
    str.rstrip,
    str.strip,
    lambda line: line.translate(PLAIN_PUNCTUATION).strip(),
)


@dataclass
class Chunk:
    below: str = ""
    old: list[str] = field(default_factory=list)
    new: list[str] = field(default_factory=list)
    at_end: bool = False


class ChunkUpdate(NamedTuple):
    """The chunks of an `Update File`."""

    path: str
    chunks: list[Chunk]
    moved_to: str | None

    def predict(self, data: bytes | None, must_place: bool) -> Prediction:
        lines = _lines(data or b"")
        quotations: list[Quotation] = []
        splices: list[tuple[int, int, list[str]]] = []
        start = 0

        def seek(wanted: list[str], at_end: bool = False) -> range | None:
            nonlocal start
            matches = _first_match(wanted, at_end, lines, start)
            quotations.append(Quotation(partial(_find, wanted, at_end), start, matches))
            start = matches[0].lines.stop if matches else start
            return matches[0].lines if matches else None

        for chunk in self.chunks:
            is_anchored = not chunk.below or seek([chunk.below])
            place = seek(chunk.old, chunk.at_end) if chunk.old else range(len(lines), len(lines))
            if is_anchored and place is not None:
                dropped_last = len(place) < len(chunk.old) and chunk.new[-1:] == [""]
                splices.append((place.start, place.stop, chunk.new[: -1 if dropped_last else None]))
        if len(splices) < len(self.chunks) or data is None:
            return Prediction(data, quotations, is_certain=False)
        # Unlike `reverse=True`, this leaves two insertions at one place in their order.
        for first, stop, new in reversed(sorted(splices, key=lambda splice: splice[:2])):  # noqa: C413
            lines[first:stop] = new
        return Prediction(_joined(lines, "\r\n" if b"\r\n" in data else "\n"), quotations)


def envelope_edits(patch: str) -> list[Edit]:
    """Return the edits of an envelope. Lines for which the client would refuse it are skipped."""
    sections: list[tuple[str, str, list[str]]] = []
    for line in re.split(r"\r?\n", patch.rpartition("*** End Patch")[0].rstrip(" \t"))[:-1]:
        is_context = line.startswith(" ") and sections and sections[-1][0] == "Update"
        if (header := _FILE.match(line)) and not is_context:
            sections.append((header[1], header[2].strip(), []))
        elif sections:
            sections[-1][2].append(line)
    return [_edit(*section) for section in sections]


def written_paths(patch: str) -> list[str]:
    """Return the files that an envelope writes or deletes."""
    edits = envelope_edits(patch)
    targets = (edit.moved_to for edit in edits if isinstance(edit, ChunkUpdate))
    return [*(edit.path for edit in edits), *filter(None, targets)]


def _edit(action: str, path: str, body: list[str]) -> Edit:
    if action == "Delete":
        return WholeFile(path, None)
    if action == "Add":
        return whole_file(path, "".join(line[1:] + "\n" for line in body if line.startswith("+")))
    chunks = [Chunk()]
    moved_to = None
    for line in body:
        chunk = chunks[-1]
        if line.startswith(_MOVE):
            moved_to = line.removeprefix(_MOVE).strip()
        elif line.startswith("@@"):
            chunks.append(Chunk(below=line[3:].rstrip()))
        elif line.startswith("*** End of File"):
            chunk.at_end = True
            chunks.append(Chunk())
        elif line or chunk != Chunk():
            chunk.old += [line[1:]] if line[:1] in " -" else []
            chunk.new += [line[1:]] if line[:1] in " +" else []
    return ChunkUpdate(path, [chunk for chunk in chunks if chunk != Chunk()], moved_to)


def _find(wanted: list[str], at_end: bool, data: bytes, start: int) -> list[Match]:
    return _first_match(wanted, at_end, _lines(data), start)


def _first_match(wanted: list[str], at_end: bool, lines: list[str], start: int) -> list[Match]:
    # A last empty line may stand for the end of the file.
    for quoted in [wanted, wanted[:-1]] if wanted[1:] and not wanted[-1] else [wanted]:
        last = len(lines) - len(quoted)
        for compare in _COMPARISONS:
            keys = list(map(compare, quoted))
            for at in range(max(last, 0) if at_end else start, last + 1):
                if all(compare(lines[at + offset]) == key for offset, key in enumerate(keys)):
                    return [Match(range(at, at + len(keys)), compare is str, True)]
    return []


def _lines(data: bytes) -> list[str]:
    return re.split(r"\r?\n", to_text(data).removesuffix("\n").removesuffix("\r")) if data else []


def _joined(lines: list[str], ending: str) -> bytes:
    return to_bytes("".join(line + ending for line in lines))
