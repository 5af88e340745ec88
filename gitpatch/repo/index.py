"""Read and write the index, always through git. libgit2 would drop flags and extensions."""

import os
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from gitpatch.errors import failure
from gitpatch.patch.modes import is_empty_blob
from gitpatch.repo.git import Git, git_failure, nul_joined, nul_split
from gitpatch.repo.interface import Repository


class TreeEntry(NamedTuple):
    """What a tree or the index holds at one path."""

    mode: int
    id: str


class Index:
    """The index as it was when it was first asked."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository

    @cached_property
    def _listing(self) -> dict[str, str]:
        """`flag mode id stage` for each path, in git's order."""
        records = nul_split(self._repository.git.run("ls-files", "-z", "--stage", "-v"))
        return {path: fields for fields, _, path in (line.partition("\t") for line in records)}

    @cached_property
    def paths(self) -> list[str]:
        return sorted(self._listing)

    @cached_property
    def _only_announced(self) -> set[str]:
        """The paths of `git add -N`, which hold no content yet."""
        query = ("diff-files", "-z", "--name-only", "--diff-filter=A")
        return set(nul_split(self._repository.git.attempt(*query).stdout))

    def get(self, path: str) -> TreeEntry | None:
        """Return a path's entry. A path of `git add -N` has none."""
        fields = self._listing.get(path)
        if fields is None:
            return None
        _, mode, object_id, _ = fields.split()
        if is_empty_blob(object_id) and path in self._only_announced:
            return None
        return TreeEntry(int(mode, 8), object_id)

    def is_intent_to_add(self, path: str) -> bool:
        return path in self._listing and self.get(path) is None

    def is_unmerged(self, path: str) -> bool:
        return not self._listing.get(path, "0").endswith("0")

    def require_merged(self, path: str) -> None:
        """Raise `index-mismatch` if the path is in conflict."""
        if self.is_unmerged(path):
            hint = "resolve the conflict in the worktree and `git add` the file first"
            raise failure("index-mismatch", "is unmerged", hint, path=path)

    def skips_worktree(self, path: str) -> bool:
        return self._listing.get(path, "").startswith(("S", "s"))

    def beneath(self, folder: str) -> Iterator[str]:
        """Yield the paths in a folder and its subfolders."""
        at = bisect_left(self.paths, folder + "/")
        while at < len(self.paths) and self.paths[at].startswith(folder + "/"):
            yield self.paths[at]
            at += 1

    def write_changes(
        self,
        file: str,
        changes: Mapping[str, TreeEntry | None],
        skipped: Iterable[str],
        refresh: bool,
    ) -> None:
        """Apply `changes` to `file`, a copy of this index. Changed entries keep their flags."""
        git = self._repository.git.with_env(GIT_INDEX_FILE=file)
        set_entries(git, changes, self._repository.layout.algorithm)
        kept = [path for path, entry in changes.items() if entry and path in self._listing]
        for option, flagged in (
            ("--skip-worktree", [*skipped, *filter(self.skips_worktree, kept)]),
            ("--assume-unchanged", [path for path in kept if self._listing[path][0].islower()]),
        ):
            if flagged:
                git.run("update-index", option, "-z", "--stdin", stdin=nul_joined(flagged))
        if self._repository.config.flag("index.sparse"):
            git.run("update-index", "--force-write-index")
        if refresh:
            # Without fresh stat data, git's plumbing takes the new files for modified.
            args = ("update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh")
            outcome = git.attempt(*args)
            if outcome.status not in (0, 1):
                raise git_failure(args, outcome)
            # A refresh joins a split index, unless the config asks for one.
            if self._is_split():
                git.run("update-index", "--split-index")

    def _is_split(self) -> bool:
        names = os.listdir(self._repository.layout.git_dir)
        return any(name.startswith("sharedindex.") for name in names) and bool(
            self._repository.git.line("rev-parse", "--shared-index-path")
        )


def conflicted_paths(repository: Repository) -> set[str]:
    """Return the paths that the last merge, pick or pop left in conflict, resolved or not."""
    queries = (("ls-files", "-z", option) for option in ("--unmerged", "--resolve-undo"))
    lines = (line for query in queries for line in nul_split(repository.git.run(*query)))
    return {line.partition("\t")[2] for line in lines}


def set_entries(git: Git, changes: Mapping[str, TreeEntry | None], algorithm: str) -> None:
    """Set or remove entries in the index that `git` uses."""
    absent = TreeEntry(0, "0" * (64 if algorithm == "sha256" else 40))
    # Removals go first, so that a file and a folder can trade places.
    ordered = sorted(((entry or absent, path) for path, entry in changes.items()), key=_stays)
    stdin = b"".join(
        b"%o %s\t%s\0" % (entry.mode, entry.id.encode(), os.fsencode(path))
        for entry, path in ordered
    )
    # In a sparse index, git would add an entry beside the collapsed folder that holds it.
    args = ("-c", "index.sparse=false", "update-index", "-z", "--index-info")
    outcome = git.attempt(*args, stdin=stdin)
    # Git skips a path that it does not accept, and still reports success.
    if outcome.status or "Ignoring path" in outcome.stderr:
        raise git_failure(args, outcome)


def _stays(change: tuple[TreeEntry, str]) -> bool:
    return change[0].mode != 0
