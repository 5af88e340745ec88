"""Keep private copies of worktree files, to compare with later. They are bounded, and expire."""

import json
import os
import stat
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple

from xxhash import xxh3_128_hexdigest

from gitpatch.repo import disk
from gitpatch.repo.disk import DiskFile
from gitpatch.repo.workspace import Workspace

LIFETIME = 7 * 24 * 3600
_MAX_FILE = 32 << 20
_MAX_TOTAL = 512 << 20
_MAX_COPIES = 20_000
_BETWEEN_SWEEPS = 3600
# A file that changed this recently may change again without a new time stamp.
_SETTLING_NS = 2 * 10**9


class Copy(NamedTuple):
    """A file as it lay on disk."""

    name: str
    """A hash of its bytes. It is "" if the file was too large to keep, or unreadable."""
    mode: int


Snapshot = dict[str, Copy | None]
"""Files by path. None where there was none."""


def private_folder(workspace: Workspace, name: str) -> str:
    """Return a folder of the state that only this user can enter."""
    if workspace.sharing.granted and hasattr(os, "getuid"):
        name = f"{name}-{os.getuid()}"
    return os.path.join(workspace.state, name)


def read_json(path: str) -> Any:
    """Return what a file of ours holds. None if it is gone or damaged."""
    try:
        return json.loads(disk.read_bytes(path))
    except (FileNotFoundError, ValueError):
        return None


def write_json(path: str, value: Any) -> None:
    os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
    disk.replace(path, disk.private(json.dumps(value).encode()))


def stored_items(workspace: Workspace, name: str, lifetime: float) -> list[Any]:
    """Return what the files of a private folder hold, oldest first. Remove the expired ones.

    Each is an object with the time at which it `began`.
    """
    folder = private_folder(workspace, name)
    items = []
    with suppress(FileNotFoundError):
        for file in (file for file in os.listdir(folder) if file.endswith(".json")):
            item = read_json(os.path.join(folder, file))
            if item and time.time() - item["began"] < lifetime:
                items.append(item)
            else:
                disk.remove(os.path.join(folder, file))
    return sorted(items, key=lambda item: item["began"])


def item_path(workspace: Workspace, folder: str, item_id: str) -> str:
    return os.path.join(private_folder(workspace, folder), item_id + ".json")


def as_snapshot(stored: dict[str, Any]) -> Snapshot:
    return {path: copy and Copy(*copy) for path, copy in stored.items()}


class Copies:
    """The copies of one worktree. The caller holds its lock to add one."""

    def __init__(self, workspace: Workspace) -> None:
        self._top = workspace.location.top
        self._folder = private_folder(workspace, "copies")
        self._room = _MAX_TOTAL // 2

    def get(self, copy: Copy) -> DiskFile | None:
        """Return the file. None if it was not kept, or has expired."""
        with suppress(FileNotFoundError):
            data = disk.read_bytes(os.path.join(self._folder, copy.name or "none"))
            return DiskFile(data, copy.mode) if xxh3_128_hexdigest(data) == copy.name else None
        return None

    def require(self, copy: Copy | None) -> DiskFile | None:
        """Return a file, or None for no file. Raise LookupError if it was not kept."""
        file = copy and self.get(copy)
        if copy and not file:
            raise LookupError(copy)
        return file

    def content(self, copy: Copy | None) -> bytes | None:
        """Return the bytes of the file that `require` gives."""
        file = self.require(copy)
        return file and file.data

    def put_content(self, data: bytes | None) -> Copy | None:
        """Keep bytes whose permissions do not matter."""
        return None if data is None else self.put(disk.private(data))

    def path_of(self, copy: Copy) -> str:
        return os.path.join(self._folder, copy.name)

    def put(self, file: DiskFile) -> Copy:
        if len(file.data) > min(_MAX_FILE, self._room):
            return Copy("", file.mode)
        name = xxh3_128_hexdigest(file.data)
        path = os.path.join(self._folder, name)
        try:
            os.utime(path)
        except FileNotFoundError:
            self._room -= len(file.data)
            self._sweep(len(file.data))
            disk.replace(path, disk.private(file.data))
        return Copy(name, file.mode)

    def take(self, path: str) -> Copy | None:
        """Copy one file of the worktree."""
        found = self._status(path)
        if found and found.st_size <= _MAX_FILE:
            with suppress(PermissionError, FileNotFoundError):
                file = disk.read(os.path.join(self._top, path), found)
                return file and self.put(file)
        return found and Copy("", found.st_mode)

    def take_all(self, paths: Iterable[str]) -> Snapshot:
        """Copy many files. One whose size and times are as at the last call is not read again."""
        index = os.path.join(self._folder, "taken.json")
        earlier = read_json(index) or {}
        taken = {}
        snapshot: Snapshot = {}
        now = time.time_ns()
        for number, path in enumerate(paths):
            found = self._status(path)
            if found is None or number >= _MAX_COPIES // 4:
                snapshot[path] = found and Copy("", found.st_mode)
                continue
            stamp = [found.st_size, found.st_mtime_ns, found.st_ctime_ns, found.st_ino]
            known = earlier.get(path)
            copy = Copy(known[1], found.st_mode) if known and known[0] == stamp else self.take(path)
            snapshot[path] = copy
            if copy and copy.name and now - found.st_ctime_ns > _SETTLING_NS:
                taken[path] = [stamp, copy.name]
        if taken != earlier:
            write_json(index, taken)
        return snapshot

    def _status(self, path: str) -> os.stat_result | None:
        found = disk.status(os.path.join(self._top, path))
        is_file = found and (stat.S_ISREG(found.st_mode) or stat.S_ISLNK(found.st_mode))
        return found if is_file and disk.is_reachable(self._top, path) else None

    def _sweep(self, size: int) -> None:
        """Drop old copies: once an hour, and whenever a tenth of the room has been added."""
        os.makedirs(self._folder, 0o700, exist_ok=True)
        marker = os.path.join(self._folder, "swept.json")
        now = time.time()
        last, added = read_json(marker) or (0, 0)
        added += max(size, _MAX_TOTAL // _MAX_COPIES)
        if now - last > _BETWEEN_SWEEPS or added > _MAX_TOTAL // 10:
            last, added, total = now, 0, 0
            copies = [(e.stat(), e.path) for e in os.scandir(self._folder) if "." not in e.name]
            for found, path in sorted(copies, key=lambda copy: -copy[0].st_mtime):
                total += max(found.st_size, _MAX_TOTAL // _MAX_COPIES)
                if total > _MAX_TOTAL or now - found.st_mtime > LIFETIME:
                    disk.remove(path)
                    disk.remove(os.path.join(self._folder, "taken.json"))
        write_json(marker, (last, added))
