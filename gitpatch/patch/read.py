"""Read a patch: detect its dialect, and call that dialect's reader."""

import re

from gitpatch.errors import GitPatchError, failure
from gitpatch.lazy import regex
from gitpatch.patch.cursor import BLOCK_START, Cursor
from gitpatch.patch.limits import Limits
from gitpatch.patch.model import Patch
from gitpatch.patch.unified import read_unified
from gitpatch.patch.unwrap import unwrap

_FIRST_STRUCTURE = regex(
    rb"^(?:([ \t]*+\*\*\* Begin Patch(?: \*\*\*)?\s*?$)|(%s)"
    rb"|diff --|diff -r \w|--- \S|@@|Binary files |Index: .*\n====|\*\*\* \w+ File:)" % BLOCK_START,
    re.MULTILINE,
)


def read_patch(
    data: bytes, limits: Limits, recount: bool = False, allow_empty: bool = False
) -> Patch:
    """Read one input. With `allow_empty`, one that announces no change gives an empty patch."""
    if len(data) > limits.patch_size:
        raise patch_too_large(limits)
    data = unwrap(data)
    patch = _read_dialect(data, limits, recount)
    if patch.diffs:
        return patch
    if allow_empty:
        return read_unified(Cursor(data), recount)
    if not data or data.isspace():
        raise failure("empty", "the patch is empty", "pass a patch file, or pipe one in")
    raise failure(
        "parse",
        "the input holds no patch",
        "send a unified diff, JSON edits, SEARCH/REPLACE blocks or a '*** Begin Patch' envelope",
    )


def patch_too_large(limits: Limits) -> GitPatchError:
    return failure(
        "too-large",
        f"the patch is larger than {limits.patch_size} bytes",
        "split it, or raise applyTagged.maxPatchSize",
    )


def _read_dialect(data: bytes, limits: Limits, recount: bool) -> Patch:
    first = _FIRST_STRUCTURE.search(data)
    # The rarer readers are imported on demand, to keep start-up short.
    if first is None:
        from gitpatch.patch.json_edits import read_json

        return read_json(data, limits.json_depth)
    if first[1]:
        from gitpatch.patch.envelope import read_envelope

        return read_envelope(Cursor(data))
    if first[2]:
        from gitpatch.patch.search_replace import read_blocks

        return read_blocks(Cursor(data))
    return read_unified(Cursor(data), recount)
