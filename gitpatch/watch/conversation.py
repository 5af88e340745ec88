"""Remember, for one conversation with an agent, the version of each file that it last saw.

The caller holds the worktree's lock.
"""

import os
import stat
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from gitpatch.engine.files import is_binary, is_regular
from gitpatch.journal.copies import (
    LIFETIME,
    Copies,
    Copy,
    as_snapshot,
    item_path,
    private_folder,
    read_json,
    write_json,
)
from gitpatch.lines.seen import with_own_change, with_shown_lines
from gitpatch.repo import disk
from gitpatch.repo.sources import TreeSource
from gitpatch.repo.status import worktree_status
from gitpatch.repo.workspace import Workspace
from gitpatch.repo.worktree import Worktree

_FOLDER = "conversations"
_MAX_CONVERSATIONS = 200
_MAX_COMMANDS = 200
# The clock that stamps files may lag by this many seconds.
_CLOCK_TICK = 0.01


class Conversation:
    """One conversation in one worktree. Opening it for the first time begins it."""

    def __init__(self, workspace: Workspace, conversation_id: str) -> None:
        self.id = conversation_id
        self.workspace = workspace
        self.copies = Copies(workspace)
        self._file = item_path(workspace, _FOLDER, conversation_id)
        stored = read_json(self._file) or self._begin()
        self._began: float = stored["began"]
        self._head: str | None = stored["head"]
        self._seen = as_snapshot(stored["seen"])
        self._credited = as_snapshot(stored["credited"])
        self._without_stash = as_snapshot(stored.get("without_stash", {}))
        self._busy: list[list[float]] = stored.get("busy", [])
        self._denied: dict[str, list[str]] = stored["denied"]

    def save(self) -> None:
        times = {"began": self._began, "head": self._head, "busy": self._busy}
        versions = {"seen": self._seen, "credited": self._credited, "denied": self._denied}
        write_json(self._file, {**times, **versions, "without_stash": self._without_stash})

    def version_seen(self, path: str, current: bytes | None) -> bytes | None:
        """Return what the agent takes a file to hold, now that it holds `current`."""
        if path in self._without_stash and self._content(self._without_stash[path]) == current:
            return current
        if path not in self._seen:
            return self._at_the_beginning(path, current)
        copy = self._seen[path]
        if copy and not copy.name:
            # It was too large to keep, or one of too many.
            return current
        return self._content(copy)

    def version_credited(self, path: str, current: bytes | None) -> bytes | None:
        """Return the version seen, with all that changed while the agent's commands ran.

        The journal credits those changes to the agent, so a command of its own may take them back.
        """
        file = (copy := self._credited.get(path)) and self.copies.get(copy)
        return file.data if file else self.version_seen(path, current)

    def unseen_ignored(self, paths: Iterable[str]) -> set[str]:
        """Return the ignored files that the agent never saw. Its commands may have built those."""
        unseen = [path for path in paths if path not in self._seen]
        return self.workspace.require_repository().ignored(unseen)

    def ran_command(self, began: float) -> None:
        """Note that a command has run until now. It may have brought a stash back."""
        for path, copy in list(self._without_stash.items()):
            if self._content(copy) != self._content(self.copies.take(path)):
                del self._without_stash[path]
        self._busy.append([began - _CLOCK_TICK, time.time()])
        if len(self._busy) > _MAX_COMMANDS:
            self._busy[:2] = [[self._busy[0][0], self._busy[1][1]]]

    def watch_ignored(self, paths: Iterable[str]) -> None:
        """Guard those unseen ignored files that changed while no command of the agent's ran."""
        for path in self.unseen_ignored(paths):
            found = disk.status(os.path.join(self.workspace.location.top, path))
            if found and stat.S_ISREG(found.st_mode) and found.st_ctime >= self._began:
                if not any(start <= found.st_ctime <= end for start, end in self._busy):
                    self.saw(path, None)
                    self.save()

    def saw(self, path: str, data: bytes | None) -> None:
        self._seen[path] = self.copies.put_content(data)
        self._credited.pop(path, None)
        self._without_stash.pop(path, None)
        self._denied.pop(path, None)

    def stashed(self, path: str, before: bytes | None, after: bytes | None) -> None:
        """Note that the agent has put a change aside. It knows the file with and without that."""
        if self.version_seen(path, before) == before:
            self.saw(path, before)
            self._without_stash[path] = self.copies.put_content(after)

    def was_shown(self, path: str, current: bytes, is_shown: Callable[[int], bool]) -> None:
        """Note that some lines of a file were shown, by their indexes."""
        seen = self.version_seen(path, current)
        if seen == current or is_binary(current):
            self.saw(path, current)
        else:
            self._advance(
                path, current, lambda known, _: with_shown_lines(known, current, is_shown)
            )

    def changed(
        self,
        path: str,
        before: bytes | None,
        after: bytes | None,
        only_formatting: bool = False,
        is_blind: bool = False,
    ) -> None:
        """Note a change that the agent made. For the flags, see `with_own_change`."""
        if before is None or after is None:
            self.saw(path, after)
        else:
            self._advance(
                path,
                before,
                lambda known, is_credited: with_own_change(
                    known, before, after, only_formatting and not is_credited, is_blind
                ),
            )

    def was_denied(self, path: str, current: bytes, result: bytes) -> None:
        """Note a whole-file write that was denied, with the lines of `current` that it lacked."""
        self._denied[path] = [self.copies.put(disk.private(d)).name for d in (current, result)]

    def denied_result(self, path: str, current: bytes) -> bytes | None:
        """Return the write that was denied last, if the file is as that denial showed it."""
        files = [self.copies.get(Copy(name, 0)) for name in self._denied.get(path, ())]
        told, result = (file and file.data for file in files or (None, None))
        return result if told == current else None

    def _content(self, copy: Copy | None) -> bytes | None:
        file = copy and self.copies.get(copy)
        return file and file.data

    def _advance(self, path: str, live: bytes, step: Callable[[bytes, bool], bytes]) -> None:
        """Take a step from the version seen, and from the one credited."""
        seen, credited = (
            self.version_seen(path, live) or b"",
            self.version_credited(path, live) or b"",
        )
        advanced = step(seen, False), step(credited, True)
        if advanced != (seen, credited):
            self.saw(path, advanced[0])
            if advanced[1] != advanced[0]:
                self._credited[path] = self.copies.put_content(advanced[1])

    def _at_the_beginning(self, path: str, current: bytes | None) -> bytes | None:
        """Return a file that `git status` did not list then: a clean or ignored one, or none."""
        repository = self.workspace.require_repository()
        head = self._head if self._head and repository.read(self._head) else None
        stored = TreeSource.of_commit(repository, head).read(path)
        if stored is None or not is_regular(stored.mode):
            found = disk.status(os.path.join(self.workspace.location.top, path))
            return current if found and found.st_ctime < self._began else None
        if stored.data == current:
            return current
        worktree = Worktree(self.workspace)
        if (
            current is not None
            and worktree.stored_form(path, disk.private(current)).id == stored.id
        ):
            return current
        return worktree.checked_out(path, stored, None).data

    def _begin(self) -> dict[str, Any]:
        self._drop_old_conversations()
        began = time.time()
        now = worktree_status(self.workspace.require_repository())
        seen = self.copies.take_all(now.paths)
        stored = {"began": began, "head": now.head, "seen": seen, "credited": {}, "denied": {}}
        write_json(self._file, stored)
        return stored

    def _drop_old_conversations(self) -> None:
        with suppress(FileNotFoundError):
            files = os.scandir(private_folder(self.workspace, _FOLDER))
            used = sorted(((file.stat().st_mtime, file.path) for file in files), reverse=True)
            for number, (last_use, path) in enumerate(used, 1):
                if number >= _MAX_CONVERSATIONS or time.time() - last_use > LIFETIME:
                    disk.remove(path)
