"""The largest input that is accepted."""

from typing import NamedTuple

from gitpatch.errors import failure


class Limits(NamedTuple):
    """Sizes are in bytes."""

    patch_size: int = 256 << 20
    file_size: int = 1 << 30
    json_depth: int = 32


def check_size(size: int, max_size: int, path: str) -> None:
    """Raise `too-large` if a file would be larger than the limit."""
    if size > max_size:
        raise failure(
            "too-large",
            f"would take {size} bytes, and the limit is {max_size}",
            "raise applyTagged.maxFileSize",
            path=path,
        )
