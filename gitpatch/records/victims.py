"""Name the commits whose change an overwrite takes back, and their authors."""

import os
from collections.abc import Sequence

from gitpatch.records.account import FileDiff
from gitpatch.repo import history
from gitpatch.repo.blame import git_blame
from gitpatch.repo.interface import Repository

_NAMED_COMMITS = 3
_SOUGHT_LINES = 200
_SOUGHT_BYTES = 1000


def taken_back(
    repository: Repository, parent: str, diff: FileDiff, lost: Sequence[int], back: Sequence[int]
) -> str:
    """Describe the change that `diff`, which starts at `parent`, takes back.

    It drops the `lost` lines of the old version, and has the lines `back` in the new one.
    """
    path = diff.old_path
    if lost:
        ranges = [f"-L{at + 1},{at + 1}" for at in lost[:_SOUGHT_LINES]]
        blamed = git_blame(repository, [*ranges, parent], path)
        commits = [line.change.commit for line in blamed if line.change.commit]
    else:
        lines = (diff.lines[1][at][:_SOUGHT_BYTES] for at in back[:1])
        commits = [c for line in lines for c in _last(repository, parent, path, line)]
    if commits:
        return f"a change of {_named(repository, commits)}"
    if commits := _last(repository, parent, path):
        return f"someone's change; the file's last one is {_named(repository, commits)}"
    return "someone's change"


def _last(repository: Repository, parent: str, path: str, text: bytes = b"") -> list[str]:
    """Return the last commit that changed a file, or the number of times that it has `text`."""
    pickaxe = ["-S" + os.fsdecode(text.partition(b"\0")[0])] if text else []
    query = ("--literal-pathspecs", "log", "-1", "--no-show-signature", "--format=%H", *pickaxe)
    return repository.git.attempt(*query, parent, "--", path).stdout.decode().split()


def _named(repository: Repository, commits: list[str]) -> str:
    distinct = list(dict.fromkeys(commits))
    names = [
        f"commit {commit[:12]} by {history.read_commit(repository, commit).author}"
        for commit in distinct[:_NAMED_COMMITS]
    ]
    rest = len(distinct) - len(names)
    return ", and ".join([*names, f"{rest} more"] if rest else names)
