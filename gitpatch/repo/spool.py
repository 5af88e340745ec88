"""Keep the state in the worktree while git's folder is read-only, and move it home later.

A sandboxed program can write the spool. So only plain files with plain names are taken from it.
"""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from gitpatch.repo import disk
from gitpatch.repo.lock import LOCK_NAME
from gitpatch.repo.workspace import SAVED, Workspace

_IGNORE = ".gitignore"
# An entry goes last, after the files that it names.
_FOLDERS = (SAVED, "rescued", "journal")


def has_spool(workspace: Workspace) -> bool:
    """Whether a spool waits to be moved to git's folder."""
    return workspace.spool not in (None, workspace.state) and disk.is_folder(str(workspace.spool))


@contextmanager
def hidden_from_git(workspace: Workspace) -> Iterator[None]:
    """Have git ignore the spool for as long as it holds anything. The caller holds its lock."""
    if not workspace.uses_spool:
        yield
        return
    ignore = os.path.join(workspace.state, _IGNORE)
    disk.replace(ignore, disk.plain(b"*\n"))
    try:
        yield
    finally:
        for folder in _FOLDERS:
            with suppress(OSError):
                os.rmdir(os.path.join(workspace.state, folder))
        with suppress(OSError):
            if set(os.listdir(workspace.state)) <= {_IGNORE, LOCK_NAME}:
                os.unlink(ignore)


def move_home(spooled: Workspace, workspace: Workspace) -> None:
    """Move the spool's waiting steps to the state folder. The caller holds both locks."""
    for folder in _FOLDERS:
        source, target = (os.path.join(each.state, folder) for each in (spooled, workspace))
        for name in sorted(os.listdir(source)) if disk.is_folder(source) else ():
            path = os.path.join(source, name)
            file = None if os.path.islink(path) else disk.read(path)
            if file and re.fullmatch(r"\w[\w.-]*", name):
                workspace.sharing.make_folder(target, 0o700)
                disk.replace(os.path.join(target, name), file)
            disk.remove(path)
    disk.remove(os.path.join(spooled.state, "undo-floor"))
