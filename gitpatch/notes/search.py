"""Find notes by what they mention, without parsing those that do not.

All notes are scanned once, for their paths. A path's notes are indexed when it is first asked for.
"""

import json
from collections.abc import Container, Iterator
from functools import cached_property

from gitpatch.lazy import regex
from gitpatch.notes.format import read_note
from gitpatch.notes.record import Record
from gitpatch.notes.store import Notes
from gitpatch.repo import history
from gitpatch.repo.interface import Repository

_STRING = rb'"[^"\\\n]*+(?:\\.[^"\\\n]*+)*+"'
_PATH = regex(rb'"path": ?(%s)' % _STRING)
_OLD_PATH = regex(rb'"from": ?(%s)' % _STRING)
_HASH = regex(rb'"([0-9a-f]{16}|[0-9a-f]{40}|[0-9a-f]{64})"')
_RECORD_ID = regex(rb'"id": ?"([0-9a-f]+)"')
_ACCOUNT_TIME = regex(rb'"(?:account|apply)": ?"([0-9a-f]{16})')


class NoteSearch:
    """The distinct notes of one commit of the notes ref, by number."""

    def __init__(
        self, repository: Repository, notes: Notes, among: Container[str] | None = None
    ) -> None:
        """With `among`, only the notes of those commits are read."""
        self._repository = repository
        self._annotated: dict[str, list[str]] = {}
        for commit, blob in notes.blobs():
            if among is None or commit in among:
                self._annotated.setdefault(blob, []).append(commit)
        self._blobs = list(self._annotated)
        self._by_path: dict[bytes, list[int]] = {}
        self._renaming: dict[bytes, list[int]] = {}
        self._by_hash: dict[str, dict[bytes, list[int]]] = {}
        self._records: dict[int, list[Record]] = {}
        self._times: dict[int, int] = {}
        for number, text in enumerate(repository.read_many(self._blobs)):
            paths = set(_PATH.findall(text))
            if b'"from"' in text:
                paths.update(_OLD_PATH.findall(text))
                for path in paths:
                    self._renaming.setdefault(path, []).append(number)
            for path in paths:
                self._by_path.setdefault(path, []).append(number)

    def commits(self, note: int) -> list[str]:
        """Return the commits that have this note."""
        return self._annotated[self._blobs[note]]

    def is_apart(self, note: int, commit: str) -> bool:
        """Whether no commit with this note is an ancestor or a descendant of `commit`."""
        present = self._repository.present(self.commits(note))
        return all(
            history.merge_base(self._repository, c, commit) not in (c, commit) for c in present
        )

    def text(self, note: int) -> bytes:
        return self._repository.require(self._blobs[note])

    def records(self, note: int) -> list[Record]:
        """Return a note's records. One with a fault has none."""
        if note not in self._records:
            parsed = read_note(self.text(note))
            self._records[note] = [] if parsed.faults else parsed.records
        return self._records[note]

    def time(self, note: int) -> int:
        """Return when the note's latest account was written, in nanoseconds."""
        if note not in self._times:
            self._times[note] = int(max(_ACCOUNT_TIME.findall(self.text(note)), default=b"0"), 16)
        return self._times[note]

    def of_path(self, path: str) -> list[int]:
        return self._by_path.get(json.dumps(path).encode(), [])

    def with_hash(self, path: str, value: str) -> list[int]:
        """Return the notes that name a path, and hold a line's digest or a blob id."""
        if path not in self._by_hash:
            index = self._by_hash[path] = {}
            quoted = json.dumps(path).encode()
            for note in self.of_path(path):
                lines = b"".join(line for line in self.text(note).split(b"\n") if quoted in line)
                for found in set(_HASH.findall(lines)):
                    index.setdefault(found, []).append(note)
        return self._by_hash[path].get(value.encode(), [])

    def other_names(self, path: str) -> Iterator[str]:
        """Yield the names that a record has renamed this path from or to."""
        for note in self._renaming.get(json.dumps(path).encode(), ()):
            for record in self.records(note):
                if record.old_path and path in (record.old_path, record.path):
                    yield from (record.old_path, record.path)

    def with_record(self, record_id: str) -> list[int]:
        return self._by_record.get(record_id.encode(), [])

    @cached_property
    def _by_record(self) -> dict[bytes, list[int]]:
        index: dict[bytes, list[int]] = {}
        for number, text in enumerate(self._repository.read_many(self._blobs)):
            for name in _RECORD_ID.findall(text):
                index.setdefault(name, []).append(number)
        return index
