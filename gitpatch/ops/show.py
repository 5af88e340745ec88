"""Read files as numbered lines, with the base that a patch should name."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from gitpatch.anchors import split_lines, to_text, without_ending
from gitpatch.engine.files import File, is_binary
from gitpatch.engine.plan import beyond
from gitpatch.errors import GitPatchError, RefusedError, failure
from gitpatch.ops.options import compile_pattern
from gitpatch.patch.model import GITLINK, SYMLINK
from gitpatch.repo.index import Index
from gitpatch.repo.sources import IndexSource, StoredSource, TreeSource
from gitpatch.repo.workspace import Workspace
from gitpatch.repo.worktree import Worktree


class Query(NamedTuple):
    ranges: Sequence[tuple[int, int | None]] = ()
    """From 1, both ends included. None is the end of the file."""
    patterns: Sequence[str] = ()
    context: int = 0
    cached: bool = False
    revision: str | None = None
    files_only: bool = False
    """Whether to refuse a folder, rather than show its tracked files."""


class Shown(NamedTuple):
    path: str
    base: str
    lines: list[tuple[int, bytes]]
    total: int
    """How many lines the file has."""
    binary: bool


def show(workspace: Workspace, names: Sequence[str], query: Query) -> list[Shown]:
    if not names and not query.patterns:
        raise failure("usage", "there is nothing to show", "name a file, or search with -e REGEX")
    patterns = [compile_pattern(pattern, "-e") for pattern in query.patterns]
    source = _source(workspace, query)
    shown = []
    versions = {}
    for path, file, was_named in _files(workspace, source, names, query.files_only):
        binary = is_binary(file.data)
        lines = [] if binary else split_lines(file.data)
        numbers = _select(lines, query, patterns)
        if query.ranges and was_named and lines and not numbers and not patterns:
            message = f"has only {len(lines)} line{'s' * (len(lines) != 1)}"
            raise failure("usage", message, "ask for lines that it has", path=path)
        if numbers or not patterns:
            picked = [(number, lines[number - 1]) for number in numbers]
            shown.append(Shown(path, file.id, picked, len(lines), binary))
            versions[path] = file.data
    if isinstance(source, Worktree) and workspace.repository:
        # Reading must also work in a repository that we may not write to.
        with suppress(GitPatchError):
            ignored = workspace.repository.ignored(versions)
            workspace.repository.store_blobs([v for p, v in versions.items() if p not in ignored])
    return shown


def _source(workspace: Workspace, query: Query) -> Worktree | StoredSource:
    if query.cached and query.revision is not None:
        raise failure("usage", "--cached and --rev exclude each other", "pass one of them")
    if not query.cached and query.revision is None:
        return Worktree(workspace)
    repository = workspace.require_repository()
    if query.revision is None:
        return IndexSource(repository, Index(repository))
    return TreeSource(repository, repository.resolve(query.revision, "tree"))


def _files(
    workspace: Workspace, source: Worktree | StoredSource, names: Sequence[str], files_only: bool
) -> Iterator[tuple[str, File, bool]]:
    """Each file, and whether it was named itself rather than through its folder."""
    for path in [workspace.place.locate(name) for name in names] or ["."]:
        file = None if path == "." else source.read(path)
        if file:
            yield path, file, True
            continue
        inside = [] if files_only else _tracked(workspace, source, path)
        if not inside and (files_only or path != "."):
            raise _not_there(source, path)
        if isinstance(source, Worktree):
            source.expect(inside)
        for inner in inside:
            try:
                file = source.read(inner)
            except GitPatchError:
                # One huge or unmerged file must not end a search.
                continue
            if file and file.mode != GITLINK:
                yield inner, file, False


def _tracked(workspace: Workspace, source: Worktree | StoredSource, folder: str) -> list[str]:
    if isinstance(source, StoredSource):
        return list(source.contents(folder))
    if workspace.repository is None:
        return [path.removeprefix("./") for path in source.contents(folder)]
    return list(IndexSource(workspace.repository, Index(workspace.repository)).contents(folder))


def _not_there(source: Worktree | StoredSource, path: str) -> GitPatchError:
    for parent, mode in source.obstacles(path):
        if mode in (SYMLINK, GITLINK):
            return RefusedError(beyond(path, parent, mode))
    message = "is a folder, not a file" if any(source.contents(path)) else "does not exist"
    return failure("missing", message, "name a file, from the current directory", path=path)


def _select(lines: list[bytes], query: Query, patterns: list[re.Pattern[str]]) -> Sequence[int]:
    total = len(lines)
    numbers: Sequence[int] = range(1, total + 1)
    if query.ranges:
        spans = (range(first, min(last or total, total) + 1) for first, last in query.ranges)
        numbers = sorted({number for span in spans for number in span})
    if not patterns:
        return numbers
    picked: list[int] = []
    for number in numbers:
        text = to_text(without_ending(lines[number - 1]))
        if any(pattern.search(text) for pattern in patterns):
            first = max(number - query.context, picked[-1] + 1 if picked else 1)
            picked += range(first, min(number + query.context, total) + 1)
    return picked
