"""Find what a squash by `git reset --soft UPSTREAM` takes back of what upstream has gained.

The files are still those of the branch, which never had those commits.
"""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from gitpatch.lines.subtraction import digests
from gitpatch.notes.record import Record
from gitpatch.records.account import FileAccount, FileDiff
from gitpatch.records.arrivals import Arrivals, Finding
from gitpatch.records.check import load_diff
from gitpatch.records.parts import listed_tokens, telling_tokens
from gitpatch.records.pending import PendingChange
from gitpatch.records.resets import Resets
from gitpatch.repo import history
from gitpatch.repo.history import Commit, HeadMove
from gitpatch.repo.interface import Repository
from gitpatch.repo.sources import TreeSource

_COMMITS_BEHIND = 20


def taken_back_by_squash(change: PendingChange) -> Iterator[Finding]:
    """Yield the overwrites that the reflog shows, in the files that have no pending edit.

    It does not say whether a reset was hard. The sign is that the branch's work is still there.
    """
    repository, log = change.repository, change.log
    resets = Resets(log, change.head)
    for move in history.resets_before(repository, change.head):
        fork = move.old and history.merge_base(repository, move.old, move.new)
        if not fork or fork in (move.old, move.new) or not _holds_own_work(change, move, fork):
            continue
        arrivals = Arrivals(repository, fork, move.old, change.head)
        for delta in change.deltas:
            path, edited = delta.old_path, change.edited.get(delta)
            is_as_reset = log.tree(move.new).entry(path) == delta.old
            if is_as_reset and arrivals.concern(delta) and resets.may_have_left(move, path):
                if not (edited and edited.present):
                    found = arrivals.overwritten(change.diff(delta), arrivals.own_version(path))
                    yield from (finding._replace(squashed=move) for finding in found)


def _holds_own_work(change: PendingChange, move: HeadMove, fork: str) -> bool:
    """Whether a change of the undone commits has been staged or committed again since the reset."""
    repository, tree = change.repository, change.log.tree
    if set(change.deltas) == set(history.tree_deltas(repository, change.head, str(move.old))):
        # Upstream may have all of that work already.
        return True
    staged = {path: delta for delta in change.deltas for path in delta[:2]}
    for delta in history.tree_deltas(repository, fork, str(move.old), finds_renames=False):
        path, own = delta.new_path, load_diff(repository, delta)
        now = tree(change.head).read(path)
        if path in staged:
            now = change.diff(staged[path]).new if staged[path].new_path == path else None
        again = FileDiff(path, path, tree(move.new).read(path), now)
        lines = [telling_tokens(diff, *diff.changed_lines) for diff in (own, again)]
        if lines[0] & lines[1] or (now == own.new != again.old and again.old == own.old):
            return True
    return False


def mark_unhooked_squash(
    repository: Repository, commit: Commit, records: Sequence[Record], files: Sequence[FileAccount]
) -> None:
    """Mark others' commits right beneath this one that it takes back whole, with no record.

    `records` were found by content, so the commit was made from others where no hook ran.
    """
    if "revert" in commit.message.lower() or not any(None in file.authors for file in files):
        return
    by_path = {file.diff.old_path: file for file in files if file.diff.old_path == file.diff.path}
    listed = listed_tokens(records)
    unlisted = {t for f in files for t in telling_tokens(f.diff, *f.diff.changed_lines)} - listed
    earlier = history.first_parents(repository, commit.first_parent, _COMMITS_BEHIND)
    above, is_own = commit.first_parent, True
    for fork in takewhile(repository.read, earlier):
        is_own = is_own and history.read_commit(repository, str(above)).author == commit.author
        above = fork
        then = TreeSource.of_commit(repository, fork)
        back = [
            FileDiff(path, path, file.diff.old, then.read(path)) for path, file in by_path.items()
        ]
        back = [diff for diff in back if diff.old != diff.new]
        tokens = {token for diff in back for token in telling_tokens(diff, *diff.changed_lines)}
        if not tokens or not tokens <= unlisted:
            return
        deltas = history.tree_deltas(
            repository, fork, str(commit.first_parent), finds_renames=False
        )
        if not history.changed_paths(deltas) <= by_path.keys():
            return
        for diff in back if not is_own else ():
            file, (removed, added) = by_path[diff.path], diff.changed_lines
            file.stale |= file.diff.as_marks(digests(removed or added)) - file.accepted
