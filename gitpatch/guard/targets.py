"""Log the worktree as a shell command will find it, and open the command's call."""

import os
from itertools import chain, islice

from gitpatch.guard.places import locate
from gitpatch.guard.shell import actions
from gitpatch.guard.shell.effects import Effects
from gitpatch.log.calls import Call, save_call
from gitpatch.log.catch_up import catch_up
from gitpatch.log.scanner import status_of
from gitpatch.log.store import Log
from gitpatch.repo import disk
from gitpatch.repo.pathspecs import ignored_within
from gitpatch.repo.stashes import list_stashes

# Ignored files are kept within a budget that `.env` meets and `node_modules` does not.
_IGNORED_FILES = 100
_IGNORED_SIZE = 1 << 20
_NAMED_FILES = 1000


def prepare(log: Log, call: Call, effects: Effects) -> None:
    """Fill in the call's targets, and log the worktree unless the command only reads."""
    top, repository = log.workspace.location.top, log.repository
    # `sed -i` and `mv` replace a symlink, and a redirection writes through it.
    call.written = frozenset(locate(top, effects.written) + locate(top, effects.written, False))
    call.runs_us = effects.runs_us
    call.may_write = call.writes_all or bool(call.written) or not effects.only_reads
    if not call.may_write:
        return
    call.removed = frozenset(locate(top, effects.removed, follows_links=False))
    call.restored = frozenset(locate(top, effects.restored, follows_links=False))
    call.checks_out, call.pops_stash = effects.checks_out, effects.pops_stash
    if call.checks_out or log.has_stashed(call.writer):
        call.stashes = list_stashes(repository)
    if call.skips_git_hooks and repository.is_in_progress("REBASE_HEAD"):
        call.stopped_at = repository.read_ref("REBASE_HEAD")
    named = (
        _few_files(log, path, may_be_folder=False) for path in sorted(call.written | call.removed)
    )
    catch_up(log, list(islice(chain.from_iterable(named), _NAMED_FILES)), is_whole=True)
    call.head = log.head


def open_call(log: Log, call: Call, effects: Effects, cleans_ignored: bool = False) -> None:
    """Keep the ignored files in the folders that the command deletes, and open its call."""
    top = log.workspace.location.top
    folders = [place for place in call.removed if disk.is_folder(os.path.join(top, place))]
    cleaned = (
        # Git expands a quoted glob itself.
        path if os.path.lexists(path := os.path.join(action.scope.folder, name)) else top
        for action in effects.actions
        if isinstance(action, actions.Clean) and (cleans_ignored or action.takes_ignored)
        for name in action.scope.pathspecs
    )
    ignored = ignored_within(log.repository, [*folders[:_IGNORED_FILES], *locate(top, cleaned)])
    call.removed |= set(ignored)
    doomed = chain.from_iterable(_few_files(log, place, may_be_folder=True) for place in ignored)
    if named := list(islice(doomed, _NAMED_FILES)):
        catch_up(log, named)
    with log.locked():
        save_call(log, call)


def _few_files(log: Log, place: str, may_be_folder: bool) -> list[str]:
    """Return the small files at a place, unless there are many."""
    top = log.workspace.location.top
    inside = (
        os.path.relpath(os.path.join(folder, name), top).replace(os.sep, "/")
        for folder, _, names in (os.walk(os.path.join(top, place)) if may_be_folder else ())
        for name in names
    )
    paths = [place, *islice(inside, _IGNORED_FILES)]
    sizes = {path: found.st_size for path in paths if (found := status_of(log, path))}
    small = [path for path in sizes if sizes[path] <= _IGNORED_SIZE and "/.git/" not in f"/{path}"]
    return small if len(paths) <= _IGNORED_FILES else []
