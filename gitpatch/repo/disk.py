"""Read and write single files on disk. Nothing here follows a symlink."""

import errno
import os
import stat
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from xxhash import xxh3_128_hexdigest

from gitpatch.engine.files import parents

BINARY = getattr(os, "O_BINARY", 0)
_CREATE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | BINARY
_AT_FDCWD = -100
_RENAME_EXCHANGE = _RENAME_SWAP = 2
# The access control list and the extended attributes, not of a symlink's target.
_COPYFILE_METADATA = 1 << 0 | 1 << 2 | 1 << 18


class DiskFile(NamedTuple):
    """A file's bytes and permissions, as they lie on disk."""

    data: bytes
    """For a symlink, its target."""
    mode: int
    """The type and permission bits of `st_mode`."""
    owner: tuple[int, int] | None = None
    """None for a file that never existed, whose permissions the umask decides."""

    @property
    def fingerprint(self) -> str:
        return ("link:" if stat.S_ISLNK(self.mode) else "file:") + xxh3_128_hexdigest(self.data)


def status(path: str) -> os.stat_result | None:
    """Return what `lstat` says, or None if nothing is there."""
    try:
        return os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None


def changed_ns(found: os.stat_result) -> int:
    """Return when a file last changed. On Windows, `ctime` is when it was made."""
    is_creation = sys.platform == "win32"
    return max(found.st_ctime_ns, found.st_mtime_ns) if is_creation else found.st_ctime_ns


def changed_at(found: os.stat_result) -> float:
    return changed_ns(found) / 1e9


def read(path: str, found: os.stat_result | None = None) -> DiskFile | None:
    """Read a file or a symlink. None if there is neither."""
    found = found or status(path)
    if found is None:
        return None
    if stat.S_ISLNK(found.st_mode):
        data = os.fsencode(os.readlink(path))
    elif stat.S_ISREG(found.st_mode):
        data = read_bytes(path, found.st_size)
    else:
        return None
    return DiskFile(data, found.st_mode, (found.st_uid, found.st_gid))


def read_bytes(path: str, expected_size: int = 1 << 16) -> bytes:
    descriptor = os.open(path, os.O_RDONLY | BINARY)
    try:
        parts = []
        while part := os.read(descriptor, max(expected_size, 1 << 12)):
            parts.append(part)
        return b"".join(parts)
    finally:
        os.close(descriptor)


def read_part(path: str, offset: int, length: int) -> bytes:
    """Read a range of one of our own files. One that is gone gives no bytes."""
    try:
        if os.path.islink(path):
            return os.fsencode(os.readlink(path))
        with open(path, "rb") as file:
            file.seek(offset)
            return file.read(length)
    except FileNotFoundError:
        return b""


def create(path: str, file: DiskFile, attributes_from: str | None = None) -> None:
    """Create a file that does not exist. It gets the extended attributes of `attributes_from`."""
    if stat.S_ISLNK(file.mode):
        os.symlink(file.data, os.fsencode(path))
        return
    descriptor = os.open(path, _CREATE, stat.S_IMODE(file.mode))
    try:
        write_all(descriptor, file.data)
        if file.owner and os.name == "posix":
            _keep_permissions(descriptor, file, attributes_from)
            if (
                attributes_from
                and not hasattr(os, "listxattr")
                and (copy := _system_call("copyfile"))
            ):
                copy(os.fsencode(attributes_from), os.fsencode(path), None, _COPYFILE_METADATA)
    finally:
        os.close(descriptor)


def plain(data: bytes) -> DiskFile:
    """Return a new regular file, whose permissions the umask decides."""
    return DiskFile(data, stat.S_IFREG | 0o666)


def private(data: bytes) -> DiskFile:
    """Return a new regular file that only its owner may read."""
    return DiskFile(data, stat.S_IFREG | 0o600)


def replace(path: str, file: DiskFile) -> None:
    """Write one of our own files so that a reader sees all of it or none."""
    folder, name = os.path.split(path)
    temporary = os.path.join(folder, f".{name}.new")
    remove(temporary)
    try:
        create(temporary, file)
        os.replace(temporary, path)
    finally:
        remove(temporary)


def write_all(descriptor: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]


def duplicate(source: str, target: str) -> None:
    """Give a file a second name, which takes no space. Failing that, copy it."""
    try:
        os.link(source, target, follow_symlinks=False)
    except (FileExistsError, FileNotFoundError):
        raise
    except (OSError, NotImplementedError):
        import shutil

        partial = target + ".part"
        try:
            shutil.copy2(source, partial, follow_symlinks=False)
            os.replace(partial, target)
        finally:
            remove(partial)


def move_to_free_name(source: str, target: str) -> None:
    """Rename a file, but raise FileExistsError rather than overwrite."""
    try:
        os.link(source, target, follow_symlinks=False)
    except FileExistsError:
        raise
    except (OSError, NotImplementedError):
        if os.path.lexists(target):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), target) from None
        os.replace(source, target)
    else:
        os.unlink(source)


def exchange(first: str, second: str) -> bool:
    """Swap two names in one step. Return False where the system or the disk cannot."""
    old, new = os.fsencode(first), os.fsencode(second)
    call, arguments = _system_call("renameat2"), [_AT_FDCWD, old, _AT_FDCWD, new, _RENAME_EXCHANGE]
    if call is None:
        call, arguments = _system_call("renamex_np"), [old, new, _RENAME_SWAP]
    if call is None:
        return False
    sys.audit("os.rename", first, second, -1, -1)
    # Any real failure comes again from the plain rename, as a proper OSError.
    return call(*arguments) == 0


@cache
def _system_call(name: str) -> Callable[..., int] | None:
    """Return a function of the C library that Python does not offer: of Linux, or of macOS."""
    import ctypes

    return getattr(ctypes.CDLL(None), name, None) if os.name == "posix" else None


def remove(path: str) -> None:
    """Remove a file if it is there."""
    with suppress(FileNotFoundError, NotADirectoryError):
        os.unlink(path)


def is_folder(path: str) -> bool:
    found = status(path)
    return found is not None and stat.S_ISDIR(found.st_mode)


def is_reachable(top: str, path: str) -> bool:
    """Whether only real folders lead to `path`."""
    return all(is_folder(os.path.join(top, parent)) for parent in parents(path))


def _keep_permissions(descriptor: int, file: DiskFile, attributes_from: str | None) -> None:
    made = os.fstat(descriptor)
    if file.owner and file.owner != (made.st_uid, made.st_gid):
        with suppress(OSError):
            os.fchown(descriptor, -1, file.owner[1])
            os.fchown(descriptor, file.owner[0], -1)
    if attributes_from and hasattr(os, "listxattr"):
        # Access control lists live in extended attributes.
        with suppress(OSError):
            for name in os.listxattr(attributes_from, follow_symlinks=False):
                os.setxattr(descriptor, name, os.getxattr(attributes_from, name))
                made = os.fstat(descriptor)
    if made.st_mode != file.mode or file.mode & (stat.S_ISUID | stat.S_ISGID):
        os.fchmod(descriptor, stat.S_IMODE(file.mode))
