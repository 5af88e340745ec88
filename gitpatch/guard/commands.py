"""Log the worktree as a shell command will find it, and open the command's call."""

import os
from collections.abc import Iterator
from itertools import islice

from gitpatch.guard.places import locate
from gitpatch.guard.shell.effects import Effects
from gitpatch.log.calls import Call, save_call
from gitpatch.log.catch_up import catch_up
from gitpatch.log.scanner import status_of
from gitpatch.log.store import Log
from gitpatch.repo import disk
from gitpatch.repo.git import nul_split
from gitpatch.repo.stashes import list_stashes

# Ignored files are kept within a budget that `.env` meets and `node_modules` does not.
_IGNORED_FILES = 100
_IGNORED_SIZE = 1 << 20


def begin_command(log: Log, call: Call, effects: Effects) -> None:
    """Fill in the call's targets, and open it. A command that only reads needs no comparison."""
    top = log.workspace.location.top
    # `sed -i` and `mv` replace a symlink, and a redirection writes through it.
    call.written = {*locate(top, effects.written), *locate(top, effects.written, False)}
    call.runs_us = effects.runs_us
    call.may_write = call.writes_all or bool(call.written) or not effects.only_reads
    if call.may_write:
        _prepare_for_writes(log, call, effects)
    with log.locked():
        save_call(log, call)


def _prepare_for_writes(log: Log, call: Call, effects: Effects) -> None:
    top, repository = log.workspace.location.top, log.repository
    call.removed = set(locate(top, effects.removed, follows_links=False))
    call.restored = set(locate(top, effects.restored, follows_links=False))
    call.checks_out, call.pops_stash = effects.checks_out, effects.pops_stash
    call.stashes = list_stashes(repository) if call.checks_out else []
    if call.skips_git_hooks and repository.is_in_progress("REBASE_HEAD"):
        call.stopped_at = repository.read_ref("REBASE_HEAD")
    folders = [place for place in call.removed if disk.is_folder(os.path.join(top, place))]
    ignored = list(_ignored_in(log, [*folders[:_IGNORED_FILES], *locate(top, effects.cleaned)]))
    files = sorted((call.written | call.removed).difference(folders))
    doomed = (
        path
        for place in (*files, *ignored)
        for path in _few_files(log, place, place not in call.written)
    )
    named = list(islice(doomed, 10 * _IGNORED_FILES))
    call.removed.update(ignored)
    catch_up(log, named, is_whole=True)
    call.head = log.head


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


def _ignored_in(log: Log, places: list[str]) -> Iterator[str]:
    if places:
        query = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
        listed = log.repository.git.attempt("--literal-pathspecs", *query, "--", *places).stdout
        for path in (path.rstrip("/") for path in nul_split(listed)):
            # Git lists the outermost ignored folder, also if only a part of it is named.
            yield from [place for place in places if place.startswith(f"{path}/")] or [path]
