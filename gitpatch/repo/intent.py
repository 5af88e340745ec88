"""The note that a transaction leaves before it writes, and how to settle one.

A failed write and a killed process are settled by the same code, from the intent and the disk.
"""

import json
import os
from contextlib import suppress
from typing import NamedTuple

from gitpatch.engine.files import parents
from gitpatch.errors import failure
from gitpatch.repo import disk
from gitpatch.repo.workspace import Workspace

INTENT_NAME = "intent"
SAVED = "saved"
_VERSION = 1


class FileIntent(NamedTuple):
    path: str
    staging_folder: str
    """Where its new content waits: the deepest folder on its way that exists."""
    existed: bool
    new: str | None
    """The fingerprint of its new content."""


class Intent(NamedTuple):
    """Paths start at the top, or at the state folder, so a moved repository still recovers."""

    id: str
    index_file: str | None = None
    """The index file that is locked, from the git folder."""
    files: tuple[FileIntent, ...] = ()
    made_folders: tuple[str, ...] = ()
    removed_folders: tuple[tuple[str, int], ...] = ()
    state_files: tuple[str, ...] = ()
    afterwards: tuple[str, ...] = ()
    """State files to remove once the transaction stands."""
    emptied: tuple[str, ...] = ()
    """Folders to remove afterwards, with their parents, if they are empty."""
    writes_index: bool = False
    ready: bool = False
    """Everything is written, but for the index's rename."""


def encode(**fields: object) -> bytes:
    """One line of the intent file. Later lines add to earlier ones."""
    return json.dumps({"v": _VERSION, **fields}, separators=(",", ":")).encode() + b"\n"


def load(workspace: Workspace) -> Intent | None:
    path = os.path.join(workspace.state, INTENT_NAME)
    try:
        # The last piece is empty, or a line that the writer did not live to finish.
        lines = disk.read_bytes(path).split(b"\n")[:-1]
    except FileNotFoundError:
        return None
    try:
        fields = {"v": _VERSION, "id": "0"}
        for line in lines:
            fields |= json.loads(line)
        if fields.pop("v") != _VERSION:
            raise ValueError
        intent = Intent(**fields)  # type: ignore[arg-type]
        intent = intent._replace(files=tuple(FileIntent(*file) for file in intent.files))
        _check_paths(intent, workspace)
    except (ValueError, TypeError, AttributeError):
        hint = "settle it with the version that wrote it, or check your files and delete it"
        message = "the record of an interrupted apply is unreadable"
        raise failure("io", message, hint, path=path) from None
    return intent


def _check_paths(intent: Intent, workspace: Workspace) -> None:
    """Outside a repository the state folder is just a folder, and may have come in an archive."""
    paths = [intent.id, *intent.made_folders, *intent.state_files, *intent.afterwards]
    paths += [*intent.emptied, *(folder for folder, _ in intent.removed_folders)]
    paths += [part for file in intent.files for part in file[:2] if part]
    if any(os.path.isabs(path) or ".." in path.split("/") for path in paths) or (
        workspace.repository is None and (intent.index_file or intent.state_files)
    ):
        raise ValueError


class Places:
    """The absolute paths that an intent stands for."""

    def __init__(self, workspace: Workspace, transaction_id: str) -> None:
        self.top = os.path.join(workspace.place.top, "")
        self.state = os.path.join(workspace.state, "")
        self.lock_text = f"held by git apply-tagged, transaction {transaction_id}\n".encode()
        self._git_dir = workspace.repository.layout.git_dir if workspace.repository else ""
        self._id = transaction_id

    def staged(self, number: int, file: FileIntent) -> str:
        folder = file.staging_folder and file.staging_folder + "/"
        return f"{self.top}{folder}.apply-tagged-{self._id}-{number}"

    def backup(self, number: int) -> str:
        return self.state + backup_name(self._id, number)

    def index(self, name: str) -> tuple[str, str, str]:
        """The index, git's lock on it, and the copy that will replace it."""
        index = os.path.normpath(os.path.join(self._git_dir, name))
        return index, index + ".lock", index + ".apply-tagged"


def backup_name(transaction_id: str, number: int) -> str:
    return f"{SAVED}/{transaction_id}.{number}"


def stands(intent: Intent, places: Places) -> bool:
    """Whether the transaction passed its point of no return."""
    if intent.ready and intent.index_file and intent.writes_index:
        return not os.path.lexists(places.index(intent.index_file)[2])
    return intent.ready


def complete(intent: Intent, places: Places, keep_folder: str) -> None:
    for name in intent.afterwards:
        disk.remove(places.state + name)
    for folder in intent.emptied:
        if disk.is_reachable(places.top, folder):
            with suppress(OSError):
                for path in (folder, *reversed(parents(folder))):
                    # As in git: a shell would be left in a folder that is gone.
                    if path == keep_folder:
                        break
                    os.rmdir(places.top + path)
    _release(intent, places)


def roll_back(intent: Intent, places: Places) -> list[tuple[str, str | None]]:
    """Return the files left as someone edited them, each with the copy of its earlier content."""
    if intent.ready:
        with open(places.state + INTENT_NAME, "ab", buffering=0) as file:
            file.write(encode(ready=False))
    for name in intent.state_files:
        disk.remove(places.state + name)
    edited: list[tuple[str, str | None]] = []
    for number, file_intent in enumerate(intent.files):
        disk.remove(places.staged(number, file_intent))
        if not file_intent.existed and not _remove_created(file_intent, places):
            edited.append((file_intent.path, None))
    for folder in reversed(intent.made_folders):
        if disk.is_reachable(places.top, folder):
            with suppress(OSError):
                os.rmdir(places.top + folder)
    for folder, mode in reversed(intent.removed_folders):
        if disk.is_reachable(places.top, folder) and not os.path.lexists(places.top + folder):
            os.mkdir(places.top + folder)
            os.chmod(places.top + folder, mode)
    for number, file_intent in enumerate(intent.files):
        if file_intent.existed and not _restore(number, file_intent, places):
            edited.append((file_intent.path, rescue(places.backup(number), places.state)))
    _release(intent, places)
    return edited


def rescue(backup: str, state: str) -> str:
    """Keep a saved file for its owner, out of the way of our clean-up."""
    folder = os.path.join(state, "rescued")
    os.makedirs(folder, exist_ok=True)
    rescued = os.path.join(folder, os.path.basename(backup))
    os.replace(backup, rescued)
    return rescued


def _remove_created(file: FileIntent, places: Places) -> bool:
    path = places.top + file.path
    current = disk.read(path) if disk.is_reachable(places.top, file.path) else None
    if current and current.fingerprint == file.new:
        os.unlink(path)
        return True
    return current is None


def _restore(number: int, file: FileIntent, places: Places) -> bool:
    path, backup = places.top + file.path, places.backup(number)
    disk.remove(backup + ".part")
    saved = disk.read(backup)
    if saved is None:
        return True
    if not disk.is_reachable(places.top, file.path):
        return False
    current = disk.read(path)
    if current is None or current[:2] != saved[:2]:
        ours = current.fingerprint == file.new if current else file.new is None
        if not ours or disk.is_folder(path):
            return False
        staged = places.staged(number, file)
        disk.remove(staged + ".part")
        disk.duplicate(backup, staged)
        os.replace(staged, path)
    os.unlink(backup)
    return True


def _release(intent: Intent, places: Places) -> None:
    if intent.index_file:
        _, lock, copy = places.index(intent.index_file)
        for path in copy, copy + ".lock", copy + ".part":
            disk.remove(path)
        # Someone may have removed our lock, and git may have taken its own since.
        held = disk.status(lock)
        if held and held.st_size == len(places.lock_text):
            if disk.read_bytes(lock) == places.lock_text:
                os.unlink(lock)
    if not intent.state_files or not intent.ready:
        with suppress(OSError):
            os.rmdir(places.state + SAVED)
    disk.remove(places.state + INTENT_NAME)
