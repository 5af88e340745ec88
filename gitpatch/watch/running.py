"""Keep, for each command that is running, the worktree as it was when the command began."""

import os
import time
from collections.abc import Collection
from dataclasses import dataclass, field

from gitpatch.journal.copies import (
    Copies,
    Snapshot,
    as_snapshot,
    item_path,
    stored_items,
    write_json,
)
from gitpatch.repo import disk
from gitpatch.repo.workspace import Workspace

CALL_LIFETIME = 24 * 3600
"""A call whose end nobody reported is forgotten after this many seconds."""
_FOLDER = "commands"


@dataclass
class RunningCommand:
    """What is known from before a command, or from the last time that its changes were recorded."""

    id: str
    agent: str | None
    marker: dict[str, str]
    """Variables by which a process knows that it descends from the command."""
    git_words: list[str] | None
    """If its command line names git: the words of it that may name a revision."""
    conversation: str | None = None
    named: list[str] = field(default_factory=list)
    """The files and folders on its command line."""
    skips_git_hooks: bool = False
    head: str | None = None
    files: Snapshot = field(default_factory=dict)
    """Those that differed from `head`, and the ignored ones that it names."""
    staged: dict[str, str] = field(default_factory=dict)
    unmerged: dict[str, list[str]] = field(default_factory=dict)
    was_merging: bool = False
    stashes: list[str] = field(default_factory=list)
    own_stashes: list[str] = field(default_factory=list)
    """Those that it had made when its changes were last recorded."""
    stopped_at: str | None = None
    """The commit at which a rebase had stopped."""
    began: float = field(default_factory=time.time)

    @property
    def is_our_ancestor(self) -> bool:
        return bool(self.marker) and self.marker.items() <= os.environ.items()

    def names(self, path: str) -> bool:
        return any(name == "." or f"{path}/".startswith(f"{name}/") for name in self.named)

    def save(self, workspace: Workspace) -> None:
        write_json(item_path(workspace, _FOLDER, self.id), vars(self))

    def forget(self, workspace: Workspace) -> None:
        disk.remove(item_path(workspace, _FOLDER, self.id))


def running_commands(workspace: Workspace) -> list[RunningCommand]:
    """Return the commands that have begun and not ended, the newest first."""
    items = reversed(stored_items(workspace, _FOLDER, CALL_LIFETIME))
    return [RunningCommand(**item | {"files": as_snapshot(item["files"])}) for item in items]


def enclosing_commands(workspace: Workspace) -> list[RunningCommand]:
    """Return the commands that started us, the innermost first.

    Of those with one marker, only the newest counts. An older one may have ended unreported.
    """
    newest: dict[str, RunningCommand] = {}
    for command in running_commands(workspace):
        if command.is_our_ancestor:
            newest.setdefault(repr(command.marker), command)
    return list(newest.values())


def move_copies_forward(workspace: Workspace, paths: Collection[str]) -> None:
    """Tell the running commands that these files, as they are now, are accounted for."""
    if commands := running_commands(workspace) if paths else []:
        copies = Copies(workspace)
        taken = {path: copies.take(path) for path in paths}
        for command in commands:
            command.files |= taken
            command.save(workspace)
