"""Read gitattributes as a tree has them, whatever the worktree holds."""

import os
import posixpath
import tempfile
from collections.abc import Collection

from gitpatch.engine.files import is_regular, parents
from gitpatch.repo.git import nul_joined, nul_split
from gitpatch.repo.index import set_entries
from gitpatch.repo.sources import TreeSource


def stored_attributes(
    source: TreeSource, paths: Collection[str], *names: str
) -> dict[tuple[str, str], str]:
    """Return, by path and name, the attributes that are `set`, `unset` or have a value."""
    repository = source.repository
    folders = {folder for path in paths for folder in ("", *parents(path))}
    files = {
        name: entry
        for name in (posixpath.join(folder, ".gitattributes") for folder in folders)
        if (entry := source.entry(name)) and is_regular(entry.mode)
    }
    text = b"".join(repository.require(entry.id) for entry in files.values())
    if not any(name.encode() in text for name in names):
        return {}
    # `check-attr --source` came only with git 2.40, so they go into an index of their own.
    with tempfile.TemporaryDirectory(prefix="apply-tagged-") as folder:
        git = repository.git.with_env(GIT_INDEX_FILE=os.path.join(folder, "index"))
        set_entries(git, files, repository.layout.algorithm)
        query = ("check-attr", "--cached", "-z", "--stdin", *names)
        fields = iter(nul_split(git.run(*query, stdin=nul_joined(paths))))
    triples = zip(fields, fields, fields, strict=True)
    return {(path, name): value for path, name, value in triples if value != "unspecified"}
