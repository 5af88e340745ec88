"""Decide whose step it is, when a file is found changed and no edit or apply accounts for that."""

import os
from collections.abc import Callable, Iterable, Iterator
from itertools import takewhile
from typing import NamedTuple

from gitpatch.anchors import split_lines
from gitpatch.engine.files import lies_in
from gitpatch.log.calls import Call
from gitpatch.log.model import GIT, OUTSIDE, Change, as_version, entry_of
from gitpatch.log.store import Log
from gitpatch.log.survey import Survey
from gitpatch.repo import disk, history


class Author(NamedTuple):
    """What the changes of one step share."""

    writer: str = OUTSIDE
    source: str = "other"
    call: str | None = None
    """The call that made them, or during which they were made."""
    is_claimed: bool = False


class Authors:
    """Applies the rules, in their order: git's versions, a command's targets, then a guess."""

    def __init__(self, log: Log, survey: Survey, calls: list[Call], running: list[Call]) -> None:
        """`running` holds those of the open calls that are known to have started."""
        self._log, self._survey = log, survey
        self._calls = running + [call for call in calls if call not in running and call.is_at_work]

    @property
    def has_commands(self) -> bool:
        """Whether a command that may write is running."""
        return any(call.may_write for call in self._calls)

    def stager(self) -> str:
        """Return who has staged a version that the log never saw in the worktree."""
        call = self._sole(lambda call: call.may_write)
        return call.writer if call else OUTSIDE

    def git_call(self) -> str | None:
        """Return the id of the call that has had git write to the worktree, if that is known."""
        call = self._sole(lambda call: call.checks_out)
        return call.id if call else None

    def of(self, change: Change, is_unignored: bool) -> tuple[Author, Change]:
        """Return the author, and the change with what was found out about it."""
        path, old_path = change.path, change.old_path or change.path

        def aims(call: Call) -> bool:
            moves = change.old_path is not None and call.has_target(old_path, is_deleted=True)
            return moves or call.has_target(path, change.after is None)

        aiming = [call for call in self._calls if aims(call)]
        gits = [call for call in aiming or self._calls if call.checks_out]
        if (gits or not aiming) and (source := self._gits_source(change, gits, bool(aiming))):
            call = _sole(gits) if gits else self._sole(lambda call: call.may_write)
            found = change._replace(is_presumed=self.has_commands and not (call and gits))
            return Author(GIT, source, call.id if call else None), found
        if aiming := aiming or [call for call in self._calls if call.writes_all]:
            call = _sole(aiming)
            return Author(call=call.id if call else None, is_claimed=call is not None), change
        call = self._sole(lambda call: call.may_write)
        if call is None:
            return Author(), change._replace(is_presumed=self.has_commands)
        if is_unignored and self._is_older(path, call):
            return Author(), change
        is_shared = bool(self._others_in(old_path, call)) if change.start else False
        return Author(call=call.id, is_claimed=not is_shared), change._replace(is_presumed=True)

    def _gits_source(self, change: Change, gits: list[Call], is_target: bool) -> str | None:
        """Return how git made the new version, if it did."""
        survey, path, after = self._survey, change.path, change.after
        is_heads = entry_of(after) == entry_of(survey.committed(path, survey.head))
        # What a command has committed is HEAD's version too.
        is_committed = survey.is_committed(path)
        if is_heads and not is_committed and not change.old_path:
            if after or (gits and not is_target):
                return "checkout"
        if after and any(lies_in(path, call.restored) for call in gits):
            if self._log.repository.find_blob(after.id) is not None:
                return "checkout"
        if any(self._may_be_popped(path, call, is_target) for call in gits):
            return "stash"
        if is_target:
            return None
        if self.has_commands and self._was_popped(change):
            return "stash"
        if survey.is_merged(path) or (gits and path in survey.status.unmerged):
            return "merge"
        # Git has carried uncommitted lines over to another commit.
        return "stash" if path in survey.moved and not is_committed else None

    def is_stashed(self, change: Change) -> bool:
        """Whether a stash has taken a file's uncommitted change away."""
        survey, path = self._survey, change.path
        if gits := [call for call in self._calls if call.checks_out]:
            known = {stash for call in gits for stash in call.stashes}
            is_new = not any(c.is_stashing for call in gits for c in self._made_in(call, path))
            if is_new and survey.is_stashed(path, [s for s in survey.stashes if s not in known]):
                return True
        is_clean = entry_of(change.after) == entry_of(survey.committed(path, survey.head))
        return is_clean and (survey.holds(path, change.before) or self._is_newly_stashed(path))

    def _is_newly_stashed(self, path: str) -> bool:
        """Whether someone has stashed a file while a command ran, perhaps after changing it."""
        newest = self._survey.stashes[:1] if self.has_commands else []
        if not self._survey.is_stashed(path, newest):
            return False
        last = next(self._log.history(path), None)
        since = max(last.step.time if last else 0, int(min(call.began for call in self._calls)))
        return history.commit_time(self._log.repository, newest[0]) >= since

    def _was_popped(self, change: Change) -> bool:
        """Whether the stash that last took a file's change is gone, and that change is back."""
        path, survey = change.old_path or change.path, self._survey
        last = next(self._log.history(path), None)
        if last is None or not last.is_stashing:
            return False
        if entry_of(last.before) in (survey.files_of(s).get(path, False) for s in survey.stashes):
            return False
        if last.before is None:
            return change.after is None or change.old_path is not None
        had, clean, now = (
            set(split_lines((version and self._log.contents.get(version.id)) or b""))
            for version in (last.before, last.after, change.after)
        )
        return not (had - clean).isdisjoint(now) if had - clean else (clean - had).isdisjoint(now)

    def stashed_unseen(self) -> Iterator[Change]:
        """Yield the changes that a running command has made and stashed, with no look between."""
        survey = self._survey
        gits = [call for call in self._calls if call.checks_out]
        known = {stash for call in gits for stash in call.stashes}
        newest = [stash for stash in survey.stashes[:1] if stash not in known] if gits else []
        for path, entry in (item for s in newest for item in survey.files_of(s).items()):
            is_logged = any(c.is_stashing for call in gits for c in self._made_in(call, path))
            last = self._log.last_version(path)
            if entry != entry_of(last) and not is_logged and path not in survey.moved:
                yield Change(path, last, as_version(entry), survey.head)

    def _may_be_popped(self, path: str, call: Call, is_target: bool) -> bool:
        """Whether git may have written what it had put aside. A target's own write comes first."""
        made = self._made_in(call, path)
        if is_target and not (call.pops_stash and any(c.state for c in made)):
            return False
        if not call.pops_stash:
            survey = self._survey
            # A rebase pops its autostash, and `--keep-index` leaves what is staged.
            is_kept = any(c.is_stashing for c in made[:1]) and path in survey.status.staged
            new = [stash for stash in survey.stashes if stash not in call.stashes]
            gone = [stash for stash in call.stashes if stash not in survey.stashes]
            is_put_aside = any(c.is_stashing for c in made) or survey.is_stashed(path, gone)
            return is_kept or (is_put_aside and not survey.is_stashed(path, new))
        return any(c.is_stashing for c in made) or self._survey.is_stashed(path, call.stashes)

    def _made_in(self, call: Call, path: str) -> list[Change]:
        return list(takewhile(lambda change: change.step.call == call.id, self._log.history(path)))

    def _is_older(self, path: str, call: Call) -> bool:
        found = disk.status(os.path.join(self._log.workspace.location.top, path))
        return found is not None and disk.changed_at(found) < call.began

    def _others_in(self, path: str, call: Call) -> list[Change]:
        """Return the changes of other writers that have uncommitted lines in a file."""
        writers = self._survey.writers
        writers.expect(numbers := writers.of(path, self._survey.earlier).counts())
        changes = map(writers.change, numbers)
        return [
            change
            for change in changes
            if change.writer not in (call.writer, GIT)
            and not (change.step.is_claimed and change.step.call == call.id)
        ]

    def _sole(self, test: Callable[[Call], bool]) -> Call | None:
        return _sole(filter(test, self._calls))


def _sole(calls: Iterable[Call]) -> Call | None:
    """Return the first call, if all are one writer's."""
    listed = list(calls)
    return listed[0] if len({call.writer for call in listed}) == 1 else None
