"""Keep the uncommitted lines that a file has lost, so that they are known when they come back."""

import json
import os
from collections.abc import Iterable, Sequence
from itertools import count
from typing import Any

from xxhash import xxh3_64_hexdigest

from gitpatch.lines.uncommitted import Line
from gitpatch.lines.writers import RemovedHunk
from gitpatch.log.database import Database

LINES, FACTS, COMMITTED = "lines", "facts", "committed"
"""The kinds: removed lines, removed facts about the file, and lines that a commit has taken."""
_unsaved_ids = count(-1, -1)


class Hunks:
    """One file's hunks of one kind. What changes is stored only by `save`."""

    def __init__(self, database: Database, path: str, kind: str) -> None:
        self._database, self._place = database, (os.fsencode(path), kind)
        self._added: dict[int, RemovedHunk] = {}
        self._dropped: set[int] = set()

    def find(self, keys: set[bytes] | None) -> list[RemovedHunk]:
        """Return those with these keys, or all. The newest come first."""
        query = "SELECT id, removed_by, detail FROM hunks WHERE path = ? AND kind = ?"
        sought = [] if keys is None else [json.dumps(list(map(xxh3_64_hexdigest, keys)))]
        query += " AND key IN (SELECT value FROM json_each(?))" * len(sought)
        rows = sorted(self._database.rows(query, *self._place, *sought), reverse=True)
        stored = (read_hunk(*row) for row in rows if row[0] not in self._dropped)
        added = reversed(self._added.values())
        return [*(hunk for hunk in added if keys is None or hunk.key in keys), *stored]

    def add(self, hunks: Iterable[RemovedHunk], removed_by: int) -> None:
        for hunk in hunks:
            name = next(_unsaved_ids)
            self._added[name] = hunk._replace(id=name, removed_by=removed_by)

    def drop(self, name: int) -> None:
        if not self._added.pop(name, None) and name > 0:
            self._dropped.add(name)

    def save(self) -> None:
        if self._dropped:
            self._database.many("DELETE FROM hunks WHERE id = ?", ([n] for n in self._dropped))
        for hunk in self._added.values():
            detail = json.dumps(
                [encode(hunk.lines), [n.decode("latin-1") for n in hunk.neighbours]]
            )
            row = (*self._place, xxh3_64_hexdigest(hunk.key), hunk.removed_by, detail)
            self._database.rows("INSERT INTO hunks VALUES (NULL, ?, ?, ?, ?, ?)", *row)
        self._added, self._dropped = {}, set()


def removed_by(database: Database, change: int, kind: str) -> list[RemovedHunk]:
    """Return the hunks that a change removed, and that have not come back."""
    query = "SELECT id, removed_by, detail FROM hunks WHERE removed_by = ? AND kind = ?"
    return [read_hunk(*row) for row in database.rows(query, change, kind)]


def read_hunk(name: int, change: int, detail: str) -> RemovedHunk:
    lines, (above, below) = json.loads(detail)
    neighbours = above.encode("latin-1"), below.encode("latin-1")
    return RemovedHunk(decode(lines), neighbours, name, change)


def encode(lines: Iterable[Line]) -> list[Any]:
    return [[line.text.decode("latin-1"), line.change, *encode(line.under)] for line in lines]


def decode(items: Sequence[Any]) -> tuple[Line, ...]:
    return tuple(Line(text.encode("latin-1"), n, decode(under)) for text, n, *under in items)
