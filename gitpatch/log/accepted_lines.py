"""Keep which of others' lines `accept` lets a session discard or commit.

Invariant: an acceptance covers the lines that were there when it was given, and no later ones.
"""

import os
import time
from collections.abc import Iterable
from contextlib import suppress

from gitpatch.engine.files import lies_in
from gitpatch.errors import GitPatchError
from gitpatch.log.database import Database


class AcceptedLines:
    """One session's acceptances."""

    def __init__(self, database: Database, session: str) -> None:
        query = "SELECT place, upto, time FROM accepted WHERE session = ? AND upto NOTNULL"
        rows = database.rows(query, session)
        self._rows = [(os.fsdecode(place), int(upto), float(when)) for place, upto, when in rows]

    def covers_change(self, path: str, change: int) -> bool:
        return any(change <= upto and lies_in(path, {place}) for place, upto, _ in self._rows)

    def covers_file(self, path: str, changed_at: float) -> bool:
        """Whether it covers an ignored or only staged file, which the log may not have."""
        return any(changed_at <= when and lies_in(path, {place}) for place, _, when in self._rows)


def note_denial(database: Database, session: str, paths: Iterable[str]) -> None:
    """Note what a session was denied, so that a person's `accept` knows whom it is for."""
    rows = ((session, os.fsencode(path), time.time()) for path in paths)
    # The denial stands, also if the log cannot be written.
    with suppress(GitPatchError):
        database.many("INSERT INTO accepted VALUES (?, ?, NULL, ?)", rows)


def denied_sessions(database: Database, place: str) -> set[str]:
    """Return the sessions that were denied something at a place."""
    rows = database.rows("SELECT session, place FROM accepted WHERE upto IS NULL")
    denials = ((session, os.fsdecode(path)) for session, path in rows)
    return {s for s, path in denials if lies_in(path, {place}) or lies_in(place, {path})}


def add_acceptance(database: Database, session: str, place: str) -> None:
    """Accept for a session the present lines at a place, and its losses there."""
    name = os.fsencode(place)
    with database.transaction():
        database.rows("DELETE FROM accepted WHERE session = ? AND place = ?", session, name)
        last = "SELECT ifnull(max(id), 0) FROM changes"
        database.rows(
            f"INSERT INTO accepted VALUES (?, ?, ({last}), ?)", session, name, time.time()
        )
        for change, path in database.rows("SELECT change, path FROM losses"):
            if lies_in(os.fsdecode(path), {place}):
                accepted = "json_set(detail, '$.is_accepted', json('true'))"
                database.rows(f"UPDATE losses SET detail = {accepted} WHERE change = ?", change)
