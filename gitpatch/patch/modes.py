"""The modes that git gives a file, and the ids that it gives an empty one."""

REGULAR = 0o100644
EXECUTABLE = 0o100755
SYMLINK = 0o120000
GITLINK = 0o160000

_EMPTY_BLOBS = (
    "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391",
    "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813",
)


def is_empty_blob(abbreviation: str) -> bool:
    """Whether an id from an `index` line names the empty file. Git writes four digits or more."""
    return len(abbreviation) >= 4 and any(known.startswith(abbreviation) for known in _EMPTY_BLOBS)
