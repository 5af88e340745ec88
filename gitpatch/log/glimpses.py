"""Keep which lines of a file a conversation has been shown, until it has seen the whole file.

The version that a conversation has seen starts as the file was when the conversation began. That
does not say what its model was never shown.
"""

import os
from collections.abc import Iterable

from xxhash import xxh32_digest

from gitpatch.anchors import has_letter_or_digit
from gitpatch.log.database import Database

_DIGEST_SIZE = 4


class Glimpse:
    """What one conversation was shown of one file. Only digests of the lines are stored."""

    def __init__(self, database: Database, conversation: str, path: str) -> None:
        self._database, self._place = database, (conversation, os.fsencode(path))
        query = "SELECT lines FROM glimpses WHERE conversation = ? AND path = ?"
        stored = next((lines for (lines,) in database.rows(query, *self._place)), b"")
        self.is_whole = stored is None
        starts = range(0, len(stored or b""), _DIGEST_SIZE)
        self._digests = {stored[at : at + _DIGEST_SIZE] for at in starts}

    @property
    def is_partial(self) -> bool:
        return bool(self._digests)

    def lacks(self, line: bytes) -> bool:
        """Whether a line was never shown. One without words is not worth telling apart."""
        is_shown = self.is_whole or xxh32_digest(line.strip()) in self._digests
        return has_letter_or_digit(line) and not is_shown

    def add(self, lines: Iterable[bytes]) -> None:
        if new := {xxh32_digest(line.strip()) for line in filter(self.lacks, lines)}:
            self._digests |= new
            self._store(b"".join(self._digests))

    def make_whole(self) -> None:
        if not self.is_whole:
            self.is_whole, self._digests = True, set()
            self._store(None)

    def move_to(self, path: str) -> None:
        self._place = (self._place[0], os.fsencode(path))
        self._store(None if self.is_whole else b"".join(self._digests))

    def _store(self, lines: bytes | None) -> None:
        self._database.rows("REPLACE INTO glimpses VALUES (?, ?, ?)", *self._place, lines)
