"""Take a lock that the operating system releases when its holder dies."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from gitpatch.errors import failure
from gitpatch.repo import disk
from gitpatch.repo.sharing import Sharing

LOCK_NAME = "mutex"
_LENT = "GIT_APPLY_TAGGED_LOCK"
_PRIVATE = Sharing()
_FAR_BYTE = 1 << 30


class Lock:
    """A lock that is held, by this process or by the one that lent it."""

    def __init__(self, descriptor: int, is_borrowed: bool = False) -> None:
        self._descriptor = descriptor
        self.is_borrowed = is_borrowed

    def lend(self) -> dict[str, str]:
        """Return the environment in which a child, such as a hook, may act under this lock."""
        token = os.urandom(8).hex()
        disk.write_all(self._descriptor, token.encode())
        return {_LENT: token}


@contextmanager
def hold(folder: str, timeout: float, sharing: Sharing = _PRIVATE) -> Iterator[Lock]:
    """Wait for the lock in `folder`. Afterwards, neither it nor an empty folder is left."""
    path = os.path.join(folder, LOCK_NAME)
    if is_lent(folder):
        with open(path, "ab", buffering=0) as borrowed:
            yield Lock(borrowed.fileno(), is_borrowed=True)
        return
    for _ in waiting(timeout):
        if (descriptor := _try_lock(folder, path, sharing)) is not None:
            break
    else:
        span = f"over {timeout:g} s" if timeout else "too long"
        raise failure(
            "locked",
            f"another git apply-tagged has been at work here for {span}",
            "wait for it to finish, or raise applyTagged.lockTimeout",
        )
    try:
        yield Lock(descriptor)
    finally:
        # Windows deletes no file that is open, which also keeps it from the next holder's hands.
        closes_first = sys.platform == "win32"
        if closes_first:
            os.close(descriptor)
        with suppress(OSError):
            os.unlink(path)
            os.rmdir(folder)
        if not closes_first:
            os.close(descriptor)


def waiting(timeout: float) -> Iterator[None]:
    """Yield at once, then after each of a series of pauses, until the time is up."""
    deadline = time.monotonic() + timeout
    pause = 0.001
    yield
    while time.monotonic() < deadline:
        time.sleep(pause)
        pause = min(pause * 1.5, 0.03)
        yield


def is_lent(folder: str) -> bool:
    """Whether this process runs under a command of ours that holds the lock."""
    if token := os.environ.get(_LENT):
        with suppress(FileNotFoundError):
            return token.encode() in disk.read_bytes(os.path.join(folder, LOCK_NAME))
    return False


def _try_lock(folder: str, path: str, sharing: Sharing) -> int | None:
    while True:
        try:
            descriptor = _open(path, sharing)
        except FileNotFoundError:
            sharing.make_folder(folder)
            if os.path.islink(folder) or os.path.islink(path):
                raise
            continue
        sharing.share(folder)
        sharing.share(path)
        if not _lock(descriptor):
            os.close(descriptor)
            return None
        # The last holder unlinks the file, and a lock on an unlinked file excludes nobody.
        named = disk.status(path)
        if named and os.path.samestat(named, os.fstat(descriptor)):
            return descriptor
        os.close(descriptor)
        if os.path.islink(path):
            raise FileExistsError(0, "a symlink stands where the lock belongs", path)


def _open(path: str, sharing: Sharing) -> int:
    if sharing.granted:
        # Another user may have just made the file or its folder, and not yet opened it to us.
        for _ in waiting(0.5):
            with suppress(PermissionError):
                return os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
    return os.open(path, os.O_RDWR | os.O_CREAT, 0o666)


def _lock(descriptor: int) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            # Nobody can read a locked byte there, and a borrower must read the token.
            os.lseek(descriptor, _FAR_BYTE, os.SEEK_SET)
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
            os.lseek(descriptor, 0, os.SEEK_SET)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True
