"""Read from the reflog which commit a file of the worktree may still be at.

A `git reset` moves HEAD and, unless it is hard, leaves the files. The reflog does not say which.
"""

from functools import cache, cached_property, partial
from itertools import dropwhile, pairwise
from typing import NamedTuple

from gitpatch.repo import history
from gitpatch.repo.history import Delta
from gitpatch.repo.index import TreeEntry
from gitpatch.repo.interface import Repository
from gitpatch.repo.sources import TreeSource

_RECENT_MOVES = 200


class _Move(NamedTuple):
    """One entry of HEAD's reflog."""

    origin: str
    target: str
    reason: str

    @property
    def is_reset(self) -> bool:
        """Whether the files may have stayed as they were. `git update-ref` gives no reason."""
        return not self.reason or self.reason.startswith("reset:")


class Resets:
    """The resets on HEAD's way to the commit `head`."""

    def __init__(self, repository: Repository, head: str | None) -> None:
        self._repository = repository
        self._head = head
        self._tree = cache(partial(TreeSource.of_commit, repository))

    def before_last(self, start: str | None, path: str) -> str | None:
        """Return the commit that a reset left, if only commits of other files led on to `start`."""
        earlier = dropwhile(lambda move: move.target != start, self._moves)
        move = next((move for move in earlier if not move.reason.startswith("commit")), None)
        if move and move.is_reset and self._entry(move.target, path) == self._entry(start, path):
            return move.origin
        return None

    def left_behind_at(self, delta: Delta) -> str | None:
        """Return the commit that has the new version, if only resets have changed it since."""
        if not delta.old or not delta.new:
            return None
        path = delta.old_path
        for at, move in enumerate(self._moves):
            if move.is_reset and self._entry(move.origin, path) == delta.new:
                checkouts = (later for later in self._moves[:at] if not later.is_reset)
                return None if any(self._changes(m, path) for m in checkouts) else move.origin
        return None

    def _changes(self, move: _Move, path: str) -> bool:
        return self._entry(move.origin, path) != self._entry(move.target, path)

    def _entry(self, commit: str | None, path: str) -> TreeEntry | None:
        return self._tree(commit).entry(path)

    @cached_property
    def _moves(self) -> list[_Move]:
        """Newest first."""
        reflog = pairwise(history.head_moves(self._repository, _RECENT_MOVES))
        moves = (_Move(old, new, reason) for (new, reason), (old, _) in reflog if old != new)
        return list(dropwhile(lambda move: move.target != self._head, moves))
