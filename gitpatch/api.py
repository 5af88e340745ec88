"""The typed form of `git apply-tagged apply`."""

import os
import re
from collections.abc import Sequence

from gitpatch.anchors import to_bytes
from gitpatch.ops.apply import apply_patches
from gitpatch.ops.batch import Input
from gitpatch.ops.options import Options, Pattern
from gitpatch.ops.results import ApplyResult
from gitpatch.repo.workspace import open_workspace


def apply(
    patch: str | bytes | Sequence[str | bytes],
    repo: str | os.PathLike[str] = ".",
    *,
    index: bool = False,
    cached: bool = False,
    check: bool = False,
    reverse: bool = False,
    strip: int | None = None,
    directory: str | None = None,
    allow: Pattern | Sequence[Pattern] | None = None,
    relocate: bool | None = None,
    strict: bool | None = None,
    recount: bool | None = None,
    unidiff_zero: bool | None = None,
    keep_empty: bool | None = None,
    literal: bool | None = None,
    message: str | None = None,
    agent: str | None = None,
) -> ApplyResult:
    """Apply a patch, or several as one batch, as if the command ran in the folder `repo`.

    The options are the command's: `strip` is `-p` and `message` is `-m`. One left at None takes
    its value from git's config. A `GitPatchError` means that nothing was written.
    """
    patches = [patch] if isinstance(patch, str | bytes) else patch
    options = Options(
        index,
        cached,
        check,
        reverse,
        strip,
        directory,
        [allow] if isinstance(allow, str | re.Pattern) else allow or (),
        relocate,
        strict,
        recount,
        unidiff_zero,
        keep_empty,
        literal,
        message,
        agent,
    )
    with open_workspace(repo) as workspace:
        return apply_patches(workspace, [Input(to_bytes(text)) for text in patches], options)
