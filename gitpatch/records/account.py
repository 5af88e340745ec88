"""Define the account of one file's change, and turn accounts into a note's records."""

from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from xxhash import xxh3_128_hexdigest

from gitpatch.anchors import split_lines, to_bytes
from gitpatch.engine.files import File, is_binary
from gitpatch.engine.linemap import Block, diff_blocks
from gitpatch.lines.subtraction import digests
from gitpatch.notes.format import format_lines
from gitpatch.notes.record import OTHER, UNPROVED, WHOLE_FILE, Record
from gitpatch.repo.workspace import new_id

# A record with more lines than this names them by their numbers in its blobs alone.
_MAX_DIGESTS = 2000


class Origin(NamedTuple):
    """A recorded edit."""

    id: str
    source: str
    agent: str | None
    anchors: tuple[str, ...]
    is_unproved: bool = False
    """It rewrote a whole file, and nothing shows which version its author had read."""
    session: str | None = None
    model: str | None = None


@dataclass
class FileDiff:
    """One file before and after. For a creation or a deletion, both paths are the same."""

    old_path: str
    path: str
    old: File | None
    new: File | None

    @cached_property
    def texts(self) -> tuple[bytes, bytes]:
        """Both contents. A binary change has no lines, so then both are empty."""
        old, new = (file.data if file else b"" for file in (self.old, self.new))
        return (b"", b"") if is_binary(old) or is_binary(new) else (old, new)

    @cached_property
    def lines(self) -> tuple[list[bytes], list[bytes]]:
        return split_lines(self.texts[0]), split_lines(self.texts[1])

    @cached_property
    def blocks(self) -> list[Block]:
        return diff_blocks(*self.texts)

    @property
    def ids(self) -> tuple[str | None, str | None]:
        return self.old and self.old.id, self.new and self.new.id

    @property
    def other_changes(self) -> list[str]:
        """The changes that are not lines. Each counts as one."""
        old, new = self.old, self.new
        applies = {
            "rename": self.old_path != self.path,
            "mode": old and new and old.mode != new.mode,
            "content": self.ids[0] != self.ids[1] and self.texts[0] == self.texts[1],
        }
        return [name for name in applies if applies[name]]

    @cached_property
    def changed_lines(self) -> tuple[list[bytes], list[bytes]]:
        """The removed lines, and the added ones."""
        (old, new), blocks = self.lines, self.blocks
        return [old[at] for b in blocks for at in b.old], [new[at] for b in blocks for at in b.new]

    @cached_property
    def changed_digests(self) -> set[str]:
        return {WHOLE_FILE, *digests(line for side in self.changed_lines for line in side)}

    def marked(self, marks: Container[str]) -> tuple[list[int], list[int]]:
        """Return the indexes of the removed lines with these digests, and of the added ones."""
        (old, new), blocks = map(digests, self.lines), self.blocks
        return (
            [at for block in blocks for at in block.old if old[at] in marks],
            [at for block in blocks for at in block.new if new[at] in marks],
        )

    def as_marks(self, lines: Iterable[str]) -> set[str]:
        """Return those of the digests that this diff changes, or else the whole file's mark."""
        return self.changed_digests.intersection(lines) or {WHOLE_FILE}


@dataclass
class FileAccount:
    """Each changed line of a file, with the id of the edit that made it.

    None means that nothing recorded the line.
    """

    diff: FileDiff
    removed: dict[int, str | None]
    added: dict[int, str | None]
    also: dict[str, str | None]
    origins: dict[str, Origin] = field(default_factory=dict)
    stale: set[str] = field(default_factory=set)
    """The digests of the changed lines that overwrite someone's change."""
    accepted: set[str] = field(default_factory=set)
    reason: str = ""
    waives: set[str] = field(default_factory=set)
    overwritten_in: str | None = None
    """For a merge: the parent whose change it takes back."""

    @classmethod
    def wholly_by(cls, origin: Origin | None, diff: FileDiff) -> "FileAccount":
        author = origin and origin.id
        return cls(
            diff,
            {at: author for block in diff.blocks for at in block.old},
            {at: author for block in diff.blocks for at in block.new},
            dict.fromkeys(diff.other_changes, author),
            {origin.id: origin} if origin else {},
        )

    @property
    def authors(self) -> list[str | None]:
        """One for each changed line."""
        return [*self.removed.values(), *self.added.values(), *self.also.values()]

    @property
    def gaps(self) -> tuple[list[bytes], list[bytes]]:
        """The removed lines that nothing recorded, and the added ones."""
        old, new = self.diff.lines
        return (
            [old[at] for at, author in self.removed.items() if author is None],
            [new[at] for at, author in self.added.items() if author is None],
        )

    @property
    def is_worth_a_note(self) -> bool:
        return bool(self.origins or self.stale or self.accepted or self.waives)

    def accept(self) -> None:
        """Mark the file's overwrites as deliberate."""
        self.accepted |= self.stale
        self.stale = set()


def to_records(files: Iterable[FileAccount], replaces: Iterable[str] = ()) -> list[Record]:
    """Return the records of a new account, which stands in for the accounts in `replaces`."""
    account = new_id()
    records = [record for file in files for record in _file_records(file, account)]
    return [first._replace(replaces=sorted(replaces)) for first in records[:1]] + records[1:]


def record_id(*parts: str | None) -> str:
    """Return a record's id: a hash of what tells it from all others."""
    return xxh3_128_hexdigest(to_bytes(repr(parts)))[:20]


def _file_records(file: FileAccount, account: str) -> Iterator[Record]:
    diff = file.diff
    origins: dict[str | None, Origin] = dict(file.origins.items())
    if None in file.authors or not origins:
        origins[None] = Origin(record_id(account, diff.path), OTHER, None, ())
    removed, added = _by_author(file.removed), _by_author(file.added)
    for number, (author, origin) in enumerate(origins.items()):
        old, new = removed.get(author, []), added.get(author, [])
        is_listed = len(old) + len(new) <= _MAX_DIGESTS
        yield Record(
            id=origin.id,
            account=account,
            path=diff.path,
            source=origin.source,
            base=diff.ids[0],
            result=diff.ids[1],
            old_path=diff.old_path if diff.old_path != diff.path else None,
            agent=origin.agent,
            anchors=origin.anchors,
            removed=digests(diff.lines[0][at] for at in old) if is_listed else None,
            added=digests(diff.lines[1][at] for at in new) if is_listed else None,
            old_lines=format_lines(old),
            new_lines=format_lines(new),
            also=[name for name in file.also if file.also[name] == author],
            warning=UNPROVED if origin.is_unproved else "",
            stale=() if number else sorted(file.stale)[:_MAX_DIGESTS],
            accepted=() if number else sorted(file.accepted)[:_MAX_DIGESTS],
            session=origin.session,
            model=origin.model,
            reason="" if number or not (file.accepted or file.waives) else file.reason,
            waives=() if number else sorted(file.waives),
        )


def _by_author(authors: dict[int, str | None]) -> dict[str | None, list[int]]:
    indexes: dict[str | None, list[int]] = {}
    for at, author in authors.items():
        indexes.setdefault(author, []).append(at)
    return indexes
