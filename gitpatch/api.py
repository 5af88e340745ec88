"""The library's `apply` function."""

import os
import re
from collections.abc import Sequence

from gitpatch.anchors import to_bytes
from gitpatch.errors import Pattern
from gitpatch.ops.apply.batch import Input
from gitpatch.ops.apply.options import Options, PathRule
from gitpatch.ops.apply.pipeline import apply_patches
from gitpatch.ops.apply.results import ApplyResult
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
    include: str | Sequence[str] = (),
    exclude: str | Sequence[str] = (),
    whitespace: str = "nowarn",
    allow_empty: bool = False,
    follow: bool | None = None,
) -> ApplyResult:
    """Apply a patch, or several as one batch, as if the command ran in the folder `repo`.

    The options are the command's: `strip` is `-p` and `message` is `-m`. One left at None takes
    its value from git's config. `exclude` wins over `include`.

    A `GitPatchError` means that nothing was written.
    """
    patches = [patch] if isinstance(patch, str | bytes) else patch
    options = Options(
        with_index=index,
        cached=cached,
        check=check,
        reverse=reverse,
        strip=strip,
        directory=directory,
        allow=[allow] if isinstance(allow, str | re.Pattern) else allow or (),
        relocate=relocate,
        follow=follow,
        strict=strict,
        recount=recount,
        unidiff_zero=unidiff_zero,
        keep_empty=keep_empty,
        literal=literal,
        message=message,
        agent=agent,
        path_rules=[*_rules(False, exclude), *_rules(True, include)],
        whitespace=whitespace,
        allow_empty=allow_empty,
    )
    with open_workspace(repo) as workspace:
        return apply_patches(workspace, [Input(to_bytes(text)) for text in patches], options)


def _rules(includes: bool, globs: str | Sequence[str]) -> list[PathRule]:
    return [PathRule(includes, glob) for glob in ([globs] if isinstance(globs, str) else globs)]
