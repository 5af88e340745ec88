"""Journal what a command changes, by comparing the worktree before and after it.

Invariant: each change is journalled once. Whoever journals a file first, a hook or an apply inside
the command included, moves every running command's copy of that file forward.

The caller of each function holds the worktree's lock.
"""

import os
import re
from collections.abc import Collection, Iterable
from itertools import takewhile
from typing import NamedTuple

from gitpatch.engine.files import File, same_version
from gitpatch.errors import GitPatchError
from gitpatch.journal.copies import Copies
from gitpatch.journal.draft import DiskChange, record_change
from gitpatch.journal.store import Journal
from gitpatch.lines.words import has_conflict
from gitpatch.patch.model import GITLINK
from gitpatch.repo import disk
from gitpatch.repo.disk import DiskFile
from gitpatch.repo.history import HeadMove
from gitpatch.repo.sources import TreeSource
from gitpatch.repo.status import worktree_status
from gitpatch.repo.workspace import Workspace
from gitpatch.repo.worktree import Worktree
from gitpatch.watch.aftermath import take_in_command
from gitpatch.watch.checkouts import Checkouts, is_merging
from gitpatch.watch.conversation import Conversation
from gitpatch.watch.running import (
    RunningCommand,
    enclosing_commands,
    move_copies_forward,
    running_commands,
)

_REVISION_WORD = re.compile(r"(?a)[\w./@{}^~-]+")
_MAX_WORDS = 100


class Observed(NamedTuple):
    """What a command has changed."""

    changes: dict[str, DiskChange]
    unknown: list[str]
    """Files that it may have changed, and that are too large to have been kept."""
    unnoted: dict[str, DiskChange]
    """Ignored files that it has changed, and changed files that git has replaced."""
    unhooked: list[HeadMove]
    """How it has moved HEAD, if git ran no hook for that."""


def git_words(command_line: str) -> list[str] | None:
    """Return the words that may name a revision, if the command line runs git."""
    words = list(dict.fromkeys(_REVISION_WORD.findall(command_line)))
    return words[:_MAX_WORDS] if "git" in map(os.path.basename, words) else None


def begin_command(workspace: Workspace, command: RunningCommand) -> None:
    """Note the worktree as it is before the command."""
    repository = workspace.require_repository()
    if command.conversation is None:
        record_enclosing_commands(workspace)
        for outer in enclosing_commands(workspace)[:1]:
            command.conversation, command.named = outer.conversation, outer.named
    now = worktree_status(repository)
    command.head, command.staged, command.unmerged = now.head, now.staged, now.unmerged
    unlisted = set(command.named).difference(now.paths)
    top = workspace.location.top
    ignored = repository.ignored([p for p in unlisted if os.path.isfile(os.path.join(top, p))])
    command.files = Copies(workspace).take_all([*sorted(ignored), *now.paths])
    command.was_merging = is_merging(repository)
    if "stash" in (command.git_words or ()):
        command.stashes = repository.git.line("stash", "list", "--format=%H").split()
    if command.skips_git_hooks and repository.is_in_progress("REBASE_HEAD"):
        command.stopped_at = repository.read_ref("REBASE_HEAD")
    command.save(workspace)


def end_command(workspace: Workspace, command_id: str) -> Observed:
    """Journal what is left of a command's changes."""
    for command in running_commands(workspace):
        if command.id == command_id:
            try:
                return _record(workspace, command, None)
            finally:
                command.forget(workspace)
    return Observed({}, [], {}, [])


def record_enclosing_commands(workspace: Workspace, paths: Collection[str] | None = None) -> None:
    """Journal what the commands that started us have changed so far, in these files or in all."""
    for command_id in [each.id for each in enclosing_commands(workspace)]:
        # Recording one moves the copies of the others.
        for command in running_commands(workspace):
            if command.id == command_id:
                _record(workspace, command, paths)


def _record(
    workspace: Workspace, command: RunningCommand, only: Collection[str] | None
) -> Observed:
    repository = workspace.require_repository()
    now = worktree_status(repository)
    git = Checkouts(repository, command, now)
    paths = {*now.paths, *command.files, *git.committed}
    paths = paths if only is None else paths.intersection(only)
    others = [
        c
        for c in running_commands(workspace)
        if c.conversation != command.conversation and c.began > command.began
    ]
    # Another conversation's command, which has begun since and names the file, will answer for it.
    # A commit cannot wait for that.
    if only is None:
        paths -= {path for other in others for path in other.named}.difference(command.named)
    observed = _Comparison(workspace, command, git).observe(paths)
    left = _left_by_applies(workspace, command, observed.changes)
    changes = {
        path: (left.get(path, old), new)
        for path, (old, new) in observed.changes.items()
        if path not in left or left[path] != new
    }
    if changes:
        is_committed = not changes.keys() <= set(now.paths)
        head = git.start if is_committed else now.head
        record_change(workspace, "command", command.agent, changes, head)
    if command.conversation and (every := observed.changes | observed.unnoted):
        conversation = Conversation(workspace, command.conversation)
        if git.new_stash:
            every = observed.changes
            for path in observed.unnoted.keys() - git.moved:
                conversation.stashed(path, *(side and side.data for side in observed.unnoted[path]))
        merged = set(filter(git.hides_earlier_version, observed.unnoted))
        take_in_command(conversation, command, every, left, merged)
    if git.new_stash:
        command.own_stashes.append(git.new_stash)
        command.save(workspace)
    move_copies_forward(workspace, [*observed.changes, *observed.unnoted])
    return observed


def _left_by_applies(
    workspace: Workspace, command: RunningCommand, changes: dict[str, DiskChange]
) -> dict[str, DiskFile | None]:
    """Return the files as applies inside the command left them, from the journal.

    An apply in a sandbox cannot update the command's copies itself.
    """
    if not changes:
        return {}
    journal, worktree = Journal(workspace), Worktree(workspace)
    since = takewhile(lambda entry: entry.time >= int(command.began), journal.newest_first())
    left: dict[str, DiskFile | None] = {}
    for entry in reversed([entry for entry in since if entry.source == "patch"]):
        stored = {edit.path: edit.after for edit in entry.edits}
        for revert in (revert for revert in entry.reverts if revert.path in changes):
            old, new = changes[revert.path]
            old = left.get(revert.path, old)
            if revert.worktree is None or revert.worktree[0] != (old and old.fingerprint):
                continue
            after = stored.get(revert.path)
            if revert.worktree[1] == (new and new.fingerprint):
                left[revert.path] = new
            elif after and (data := journal.content(after.id)) is not None:
                file = File(data, after.mode, after.id)
                left[revert.path] = worktree.checked_out(revert.path, file, new)
    return left


class _Comparison:
    def __init__(self, workspace: Workspace, command: RunningCommand, git: Checkouts) -> None:
        repository = workspace.require_repository()
        self._repository = repository
        self._command = command
        self._git = git
        self._copies = Copies(workspace)
        self._worktree = Worktree(workspace)
        self._start = TreeSource.of_commit(repository, git.start)

    def observe(self, paths: Iterable[str]) -> Observed:
        earlier = self._command.files
        taken = self._copies.take_all(sorted(paths))
        differing = [p for p, copy in taken.items() if p not in earlier or earlier[p] != copy]
        if any(os.path.basename(path) == ".gitignore" for path in differing):
            differing = [path for path in differing if not self._was_only_ignored(path)]
        # A file that the command has just made ignored was listed before it.
        ignored = self._repository.ignored([path for path in differing if path in earlier])
        self._worktree.expect(differing)
        observed = Observed({}, [], {}, self._git.reflog if self._command.skips_git_hooks else [])
        for path in differing:
            is_unnoted = path in ignored or self._git.hides_earlier_version(path)
            if is_unnoted and not (path in earlier and self._command.conversation):
                continue
            try:
                new = self._worktree.on_disk(path)
                if path in earlier:
                    old = self._copies.require(earlier[path])
                else:
                    old = self._clean(path, new)
            except (LookupError, GitPatchError, PermissionError):
                observed.unknown.append(path)
                continue
            before, after = (raw and self._worktree.stored_form(path, raw) for raw in (old, new))
            if same_version(before, after):
                continue
            if not is_unnoted and not self._git.explains(path, after):
                observed.changes[path] = old, new
            elif (
                path in earlier and self._command.conversation and not self._is_conflict(path, old)
            ):
                observed.unnoted[path] = old, new
        return observed

    def _is_conflict(self, path: str, file: DiskFile | None) -> bool:
        """Whether a file was as a merge had left it. Git can make that again."""
        return path in self._command.unmerged and has_conflict(file and file.data)

    def _was_only_ignored(self, path: str) -> bool:
        """Whether a file that was not listed before the command is older than it."""
        found = disk.status(os.path.join(str(self._repository.layout.top), path))
        is_older = found is not None and found.st_ctime < self._command.began
        return is_older and path not in self._command.files and self._start.entry(path) is None

    def _clean(self, path: str, now: DiskFile | None) -> DiskFile | None:
        """Return a file that had no change, as git had checked it out."""
        stored = self._start.read(path)
        if stored is None or stored.mode == GITLINK:
            return None
        return self._worktree.checked_out(path, stored, now)
