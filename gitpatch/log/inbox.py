"""Read and write the steps that wait, as files, to be appended to the log.

A transaction writes its step here, so that the two stand or fall together. A sandbox can write
nowhere else. The folder is that of the released journal, which is where installed hooks look.
"""

import json
import os
import stat
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from gitpatch.errors import GitPatchError, Notice
from gitpatch.log.model import Change, Step, given_fields, read_change
from gitpatch.repo import disk
from gitpatch.repo.disk import DiskFile
from gitpatch.repo.workspace import SAVED, Workspace

FOLDER = "journal"
SIGNAL = f"{FOLDER}/pending.json"
"""It is there while a commit needs our hooks. They start Python only then."""
FORMAT = 3


class Waiting(NamedTuple):
    """A step from a file."""

    step: Step
    changes: list[Change]
    contents: list[bytes]
    """Those that the log may lack."""
    files: list[str]
    """What to remove once it is appended, from the state folder."""


def encode(
    workspace: Workspace, step: Step, changes: list[Change], contents: Mapping[str, bytes]
) -> dict[str, DiskFile]:
    """Return the state files of a step, in the order in which to write them."""
    fields = {
        "v": FORMAT,
        "step": given_fields(step),
        "changes": [given_fields(change) for change in changes],
        "sizes": list(map(len, contents.values())),
    }
    pack = {f"{SAVED}/{step.uid}.contents": disk.private(b"".join(contents.values()))}
    mode = stat.S_IFREG | 0o600 | workspace.sharing.granted
    entry = DiskFile(json.dumps(fields, check_circular=False).encode(), mode)
    return (pack if contents else {}) | {f"{FOLDER}/{step.uid}.json": entry}


def names_in(state: str) -> list[str]:
    """Return the waiting steps' files, oldest first."""
    with suppress(FileNotFoundError, NotADirectoryError):
        names = (f"{FOLDER}/{name}" for name in sorted(os.listdir(os.path.join(state, FOLDER))))
        return [name for name in names if name.endswith(".json") and name != SIGNAL]
    return []


def released_guard_state(state: str) -> list[str]:
    """Return this user's folders and files from the released guard."""
    user = f"-{os.getuid()}" if hasattr(os, "getuid") else ""
    kinds = ("calls{}", "commands{}", "conversations{}", "copies{}", "losses{}", "readings{}.json")
    names = {kind.format(suffix) for kind in kinds for suffix in ("", user)}
    return sorted(names.intersection(os.listdir(state)))


class Inbox:
    """The waiting steps of one state folder. Read them oldest first."""

    def __init__(self, workspace: Workspace, state: str, notices: list[Notice]) -> None:
        self._workspace, self._state, self._notices = workspace, state, notices
        self._journal: Any = None

    def read(self, name: str) -> Waiting | None:
        """Return one step. A file that cannot be read is reported, and left alone."""
        try:
            fields = json.loads(disk.read_bytes(os.path.join(self._state, name)))
            waiting = self._decode(fields, name)
            # A sandbox may have written it, and its paths are read and restored.
            for change in waiting.changes:
                for path in filter(None, (change.path, change.old_path)):
                    self._workspace.location.locate(path, from_top=True)
        except (FileNotFoundError, PermissionError):
            # Another user's entry is as private as the files that it is about.
            return None
        except (ValueError, TypeError, LookupError, GitPatchError):
            path = os.path.join(self._state, name)
            message = f"{path} is damaged, or from a later version, and is ignored"
            self._notices.append(Notice("journal", message))
            return None
        return waiting

    def _decode(self, fields: Any, name: str) -> Waiting:
        if fields["v"] != FORMAT:
            from gitpatch.log.released import ReleasedJournal

            self._journal = self._journal or ReleasedJournal(self._workspace, self._state)
            waiting: Waiting = self._journal.convert(fields, name)
            return waiting
        pack = f"{SAVED}/{os.path.basename(name).removesuffix('.json')}.contents"
        contents = []
        offset = 0
        for size in fields["sizes"]:
            contents.append(disk.read_part(os.path.join(self._state, pack), offset, size))
            offset += size
        changes = list(map(read_change, fields["changes"]))
        return Waiting(Step(**fields["step"]), changes, contents, [pack, name])
