"""`commit`: commit one writer's uncommitted lines, and no others. No file is written."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

from gitpatch.errors import failure
from gitpatch.log.catch_up import catch_up
from gitpatch.log.model import entry_of
from gitpatch.log.store import Log
from gitpatch.log.writers import Writers
from gitpatch.ops.commit.making import Entries, NewCommit
from gitpatch.ops.commit.selection import OwnFiles, Picked
from gitpatch.ops.commit.staging import Staging
from gitpatch.ops.who import OwnChanges, left_notices
from gitpatch.repo.index_lock import locked_index


class Committed(NamedTuple):
    commit: str
    paths: list[str]
    shared: list[str]
    """Those of them that still have uncommitted lines."""
    left: list[str]
    """The changed files of which the commit has nothing."""


def commit_own(log: Log, who: str, names: Sequence[str], message: str) -> Committed:
    """Commit a writer's lines in these files and folders, or in all."""
    _require_a_plain_commit(log)
    catch_up(log, is_whole=True)
    is_named, own = log.workspace.location.matcher(names), OwnChanges(log, who, names)
    # The slow part is done once here, so that under the lock it is only looked up.
    OwnFiles(writers := Writers(log), is_named, own.is_taken)
    writers.save()
    with log.locked() as lock, ExitStack() as index_lock:
        index_lock.enter_context(locked_index(log.workspace))
        _require_a_plain_commit(log)
        catch_up(log, is_whole=True)
        selection = OwnFiles(writers, is_named, own.is_taken)
        try:
            picked = selection.picked()
        finally:
            log.notices += left_notices(own.left, "To commit that too, name the file")
        if not picked:
            raise own.nothing_there()
        entries = _stored_entries(log, picked)
        staging = Staging(log, writers, own, selection, picked)
        paths = [each.file.path for each in picked]
        whole = {p.file.path for p in picked if p.entry == entry_of(p.file.version)}
        new = NewCommit(log, lock, log.head)
        commit = new.make(entries, message, partial(staging.write, entries), may_hold_others=True)
        log.notices += new.conclude(commit, index_lock.close)
    left = sorted({file.path for file in selection.files}.difference(paths))
    return Committed(commit, paths, [path for path in paths if path not in whole], left)


def _require_a_plain_commit(log: Log) -> None:
    repository = log.repository
    if log.workspace.uses_spool:
        hint = "ask for this command to run outside the sandbox, or leave the commit to the user"
        raise failure("io", "git's folder is read-only, so no commit can be made", hint)
    is_merging = repository.is_in_progress("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD")
    if is_merging or repository.is_rebasing():
        hint = "conclude it or abort it first; `git status` says how"
        raise failure("denied", "a merge, rebase, cherry-pick or revert is in progress", hint)


def _stored_entries(log: Log, picked: list[Picked]) -> Entries:
    """Put the files into git's objects. Return their entries, and none for an old name."""
    entries: Entries = {each.old_path: None for each in picked}
    for file, _, entry, data in picked:
        if entry and data is None and (data := log.contents.get(entry.id)) is None:
            # The log has not kept it. It has no lines, so only all of it can be meant.
            if entry.id != (file.version and file.version.id):
                message = "the log lacks the version to commit"
                raise failure("io", message, "commit it with git", path=file.path)
            name = log.repository.git.line("hash-object", "-w", "--", file.path)
            entry = entry._replace(id=name)
        elif entry and data is not None:
            log.repository.store("blob", data)
        entries[file.path] = entry
    return entries
