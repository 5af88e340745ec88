"""Bytes in, model out: detect the dialect and call its reader."""

import re

from gitpatch.errors import GitPatchError, failure
from gitpatch.patch.cursor import Cursor
from gitpatch.patch.model import Limits, Patch
from gitpatch.patch.unified import read_unified
from gitpatch.patch.unwrap import unwrap

_FIRST_STRUCTURE = re.compile(
    rb"^(?:(\*\*\* Begin Patch\s*?$)|diff --|--- \S|@@|Binary files |\*\*\* \w+ File:)",
    re.MULTILINE,
)


def read_patch(data: bytes, limits: Limits, recount: bool = False) -> Patch:
    if len(data) > limits.patch_size:
        raise patch_too_large(limits)
    data = unwrap(data)
    if not data or data.isspace():
        raise failure("empty", "the patch is empty", "pass a patch file, or pipe one in")
    patch = _read_dialect(data, limits, recount)
    if not patch.diffs:
        raise failure(
            "parse",
            "the input holds no patch",
            "send a unified diff, JSON edits or a '*** Begin Patch' envelope",
        )
    return patch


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
    return read_unified(Cursor(data), recount)
