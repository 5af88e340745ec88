"""Write the dispatcher: the shell script that every hook calls, and that starts us if needed."""

import os
import re
import shlex
import stat
from contextlib import suppress

from gitpatch.repo import disk
from gitpatch.repo.workspace import Workspace

DISPATCHER = "apply-tagged/hook"
"""The script that every hook calls, from git's common folder."""
_VERSION = b"# Dispatcher version 5."


def write_dispatcher(workspace: Workspace, program: str) -> None:
    """Write it with `program`, our absolute path. GUI clients do not have us on their PATH."""
    path = dispatcher_path(workspace)
    workspace.sharing.make_folder(os.path.dirname(path))
    write_script(
        path, template("dispatch").replace(b"@PROGRAM@", os.fsencode(shlex.quote(program)))
    )
    workspace.sharing.share(path)


def refresh_dispatcher(workspace: Workspace) -> None:
    """Replace an older dispatcher, which may let a commit or a rewrite pass without us."""
    if not has_current_dispatcher(workspace):
        with suppress(OSError):
            if program := installed_program(workspace):
                write_dispatcher(workspace, program)


def has_current_dispatcher(workspace: Workspace) -> bool:
    return _VERSION in read_script(dispatcher_path(workspace))


def installed_program(workspace: Workspace) -> str | None:
    """Return the path at which the dispatcher looks for us."""
    found = re.search(rb"(?m)^program=(.+)", read_script(dispatcher_path(workspace)))
    with suppress(ValueError):
        return shlex.split(os.fsdecode(found[1]))[0] if found else None
    return None


def has_hooks(workspace: Workspace) -> bool:
    """Whether our hooks were set up here: by `install`, or in the pre-commit framework's config."""
    if os.path.exists(dispatcher_path(workspace)):
        return True
    with suppress(OSError):
        return b"apply-tagged" in disk.read_bytes(
            f"{workspace.location.top}/.pre-commit-config.yaml"
        )
    return False


def dispatcher_path(workspace: Workspace) -> str:
    return os.path.join(workspace.require_repository().layout.common_dir, DISPATCHER)


def should_mention_install(workspace: Workspace) -> bool:
    """Whether to tell the user about `install`. That is so at most once in each repository."""
    if workspace.repository is None or has_hooks(workspace):
        return False
    with suppress(OSError):
        marker = dispatcher_path(workspace) + "-mentioned"
        workspace.sharing.make_folder(os.path.dirname(marker))
        disk.create(marker, disk.plain(b""))
        return True
    return False


def read_script(path: str) -> bytes:
    """Return a file's bytes, or none if it is not there."""
    try:
        return disk.read_bytes(path)
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return b""


def write_script(path: str, text: bytes) -> None:
    """Write an executable file."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    disk.replace(path, disk.DiskFile(text, stat.S_IFREG | 0o777))


def template(name: str) -> bytes:
    """Return one of the scripts in `hooks/`."""
    from importlib.resources import files

    package = str(files("gitpatch"))
    # A wheel has the scripts inside the package, and a checkout beside it.
    inside = os.path.join(package, "hooks", name)
    return read_script(inside) or disk.read_bytes(os.path.join(package, os.pardir, "hooks", name))
