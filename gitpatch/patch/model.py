"""The one model that every dialect is read into."""

from enum import Enum, auto
from typing import NamedTuple

from gitpatch.anchors import Anchor
from gitpatch.errors import Notice

REGULAR = 0o100644
EXECUTABLE = 0o100755
SYMLINK = 0o120000
GITLINK = 0o160000

PATCH_SUFFIXES = (".patch", ".diff")

_EMPTY_BLOBS = (
    "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391",
    "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813",
)


class Limits(NamedTuple):
    patch_size: int = 256 << 20
    file_size: int = 1 << 30
    json_depth: int = 32


class Form(Enum):
    """How a hunk says where it goes."""

    NUMBERED = auto()
    """It quotes its old lines, which start at `Hunk.start`."""
    SEARCH = auto()
    """It quotes its old lines, which must occur once."""
    REPLACE = auto()
    """It names the lines from `Hunk.start` to `Hunk.end` by anchor. A deletion adds none."""
    PREPEND = auto()
    APPEND = auto()


class Hunk(NamedTuple):
    form: Form
    signs: str
    """One of ` `, `-` and `+` for each of `texts`."""
    texts: tuple[bytes, ...]
    """Each with its line ending, unless the patch says that it has none."""
    start: int = 0
    """Lines before the hunk in the old file, that is, a 0-based index."""
    end: int = 0
    new_start: int | None = None
    """Like `start`, in the new file, if the patch says."""
    anchors: tuple[Anchor, ...] = ()
    below: tuple[bytes, ...] = ()
    """Lines that a search must pass first."""
    at_end: bool = False

    @property
    def old(self) -> list[bytes]:
        return [text for sign, text in zip(self.signs, self.texts, strict=True) if sign != "+"]

    @property
    def new(self) -> list[bytes]:
        return [text for sign, text in zip(self.signs, self.texts, strict=True) if sign != "-"]

    @property
    def quotes(self) -> bool:
        """Whether the hunk spells out its old lines rather than naming them by anchor."""
        return self.form is Form.NUMBERED or self.form is Form.SEARCH

    @property
    def old_length(self) -> int:
        return len(self.signs) - self.signs.count("+") if self.quotes else self.end - self.start

    @property
    def new_length(self) -> int:
        return len(self.signs) - self.signs.count("-")


class BinaryHunk(NamedTuple):
    is_delta: bool
    size: int
    """As declared, after inflating."""
    deflated: bytes


class Action(Enum):
    MODIFY = auto()
    CREATE = auto()
    DELETE = auto()
    RENAME = auto()
    COPY = auto()
    UNCOPY = auto()
    """A reversed copy: delete `old` if, with the hunks applied, it equals `new`."""


class Dialect(Enum):
    """It decides how a section's names become paths."""

    GIT = auto()
    PLAIN = auto()
    JSON = auto()
    ENVELOPE = auto()


class Section(NamedTuple):
    """What a patch does to one file."""

    dialect: Dialect
    action: Action
    old: str | None
    """The name as written, until `paths.resolve` makes it a path from the top."""
    new: str | None
    hunks: tuple[Hunk, ...] = ()
    base: str | None = None
    blob_ids: tuple[str, str] | None = None
    """The old and new blob ids of git's `index` line, perhaps abbreviated or invented."""
    old_mode: int | None = None
    new_mode: int | None = None
    binary: tuple[BinaryHunk, ...] = ()
    """The forward hunk, then the reverse one if the patch has it."""
    prefixed: bool = False
    """For git sections: whether the names start with a component to strip."""

    @property
    def path(self) -> str:
        return self.new or self.old or ""

    @property
    def old_id(self) -> str:
        """From the `index` line. Without one it is "", which names no blob."""
        return self.blob_ids[0] if self.blob_ids else ""

    @property
    def new_id(self) -> str:
        return self.blob_ids[1] if self.blob_ids else ""


Diff = tuple[Section, ...]
"""Sections written against one state of the tree, such as one mail of a series."""


class Patch(NamedTuple):
    diffs: tuple[Diff, ...]
    warnings: tuple[Notice, ...] = ()


def is_empty_blob(abbreviation: str) -> bool:
    """Whether an id from an `index` line names the empty file. Git writes four digits or more."""
    return len(abbreviation) >= 4 and any(known.startswith(abbreviation) for known in _EMPTY_BLOBS)
