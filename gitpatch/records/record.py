"""The record of what one patch did to one file. docs/note-format.md specifies it."""

import hashlib
import json
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from xxhash import xxh64_hexdigest

VERSION = 1
NEIGHBOURS = 3

_ACTIONS = ("create", "modify", "delete", "rename", "copy")
_UNSEALED = ("id", "own", "under", "stale")
_DIGESTS = re.compile(r"[0-9a-f]*")
_DIGEST_LENGTH = 16
_compact = json.JSONEncoder(separators=(",", ":"))
_canonical = json.JSONEncoder(separators=(",", ":"), sort_keys=True)


class Change(NamedTuple):
    """One run of changed lines, each line as a digest."""

    line: int
    """Where `old` started, from 1."""
    anchors: list[str]
    before: list[str]
    old: list[str]
    new: list[str]
    after: list[str]
    cited: list[tuple[int, str]]
    """The cited lines that it left unchanged, each with its offset from `line`."""


class Record(NamedTuple):
    path: str
    action: str
    apply: str
    """The id of the apply. Ids sort by time."""
    step: int
    changes: list[Change]
    base: str | None = None
    result: str | None = None
    """None after a deletion, or if the record holds only some of the patch's changes."""
    source: str | None = None
    """Where a renamed or copied file came from."""
    mode: str | None = None
    """The new mode, if the patch set one."""
    binary: bool = False
    agent: str | None = None
    own: frozenset[int] = frozenset()
    """The changes that cite lines which the commit's unrecorded edits introduced."""
    under: frozenset[tuple[str, ...]] = frozenset()
    """The parent's lines beneath those edits. `own` holds while the parent has one such set."""
    stale: frozenset[int] = frozenset()
    """The changes that were stale when they were committed."""
    id: str = ""
    """Set by `sealed`."""

    @property
    def order(self) -> tuple[str, int]:
        return self.apply, self.step

    @property
    def anchors(self) -> list[str]:
        return [anchor for change in self.changes for anchor in change.anchors]


class Note(NamedTuple):
    records: list[Record]
    faults: list[str]


def digests(lines: Iterable[bytes]) -> list[str]:
    return list(map(xxh64_hexdigest, lines))


def sealed(record: Record) -> Record:
    return record._replace(id=_seal(to_fields(record)))


def to_fields(record: Record) -> dict[str, Any]:
    optional = {
        "from": record.source,
        "mode": record.mode,
        "binary": record.binary,
        "agent": record.agent,
        "base": record.base,
        "result": record.result,
        "own": sorted(record.own),
        "under": sorted(record.under),
        "stale": sorted(record.stale),
    }
    return {
        "v": VERSION,
        "id": record.id,
        "path": record.path,
        "action": record.action,
        "apply": record.apply,
        "step": record.step,
        **{key: value for key, value in optional.items() if value},
        "changes": [change._asdict() for change in record.changes],
    }


def from_fields(fields: Any) -> Record:
    """Raise ValueError unless `fields` has the shape of a record."""
    if not isinstance(fields, dict) or "v" not in fields:
        raise ValueError("is not a record")
    if fields["v"] != VERSION:
        raise ValueError(f"has format version {str(fields['v'])[:20]}; upgrade git apply-tagged")
    try:
        record = Record(
            fields["path"],
            fields["action"],
            fields["apply"],
            fields["step"],
            [_change(change) for change in fields["changes"]],
            fields.get("base"),
            fields.get("result"),
            fields.get("from"),
            fields.get("mode"),
            bool(fields.get("binary")),
            fields.get("agent"),
            frozenset(fields.get("own", ())),
            frozenset(tuple(map(str, lines)) for lines in fields.get("under", ())),
            frozenset(fields.get("stale", ())),
            fields["id"],
        )
        texts = (record.base, record.result, record.source, record.mode, record.agent)
        "".join([record.path, record.apply, record.id, *(text or "" for text in texts)])
        if (
            record.action not in _ACTIONS
            or (record.source is None) == (record.action in ("rename", "copy"))
            or not all(
                isinstance(number, int) for number in (record.step, *record.own, *record.stale)
            )
        ):
            raise TypeError
        record.path.encode(errors="surrogateescape")
        (record.source or "").encode(errors="surrogateescape")
    except (KeyError, TypeError, ValueError, OverflowError):
        raise ValueError("is not a well-formed record") from None
    return record


def write_note(records: Iterable[Record]) -> bytes:
    return "".join(_compact.encode(to_fields(record)) + "\n" for record in records).encode()


def read_note(note: bytes) -> Note:
    """Git concatenates and copies notes, so records come in any order, and often twice."""
    records: dict[str, Record] = {}
    faults = []
    for number, line in enumerate(note.split(b"\n"), 1):
        if not line.strip():
            continue
        try:
            record = _read_line(line)
        except ValueError as error:
            faults.append(f"line {number} of the note {error}")
            continue
        if twin := records.get(record.id):
            record = record._replace(
                own=record.own | twin.own,
                under=record.under | twin.under,
                stale=record.stale | twin.stale,
            )
        records[record.id] = record
    return Note(in_order(records.values()), faults)


def in_order(records: Iterable[Record]) -> list[Record]:
    return sorted(records, key=lambda record: (record.apply, record.step, record.path, record.id))


def _read_line(line: bytes) -> Record:
    try:
        fields = json.loads(line)
    except (ValueError, RecursionError):
        raise ValueError("is not JSON") from None
    record = from_fields(fields)
    if record.id != _seal(fields):
        raise ValueError("was edited: its id does not match its content")
    return record


def _seal(fields: dict[str, Any]) -> str:
    content = {key: value for key, value in fields.items() if key not in _UNSEALED}
    return hashlib.sha256(_canonical.encode(content).encode()).hexdigest()[:20]


def _change(fields: Any) -> Change:
    change = Change(*(fields[key] for key in Change._fields))
    cited = [(int(offset), str(digest)) for offset, digest in change.cited]
    lines = change.before + change.old + change.new + change.after
    joined = "".join(lines)
    if (
        not isinstance(change.line, int)
        or not isinstance(lines, list)
        or not isinstance(change.anchors, list)
        or not (change.old or change.new)
        or len(joined) != _DIGEST_LENGTH * len(lines)
        or not _DIGESTS.fullmatch(joined)
    ):
        raise TypeError
    return change._replace(anchors=list(map(str, change.anchors)), cited=cited)
