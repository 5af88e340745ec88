"""Add our hooks and MCP server to the project's settings for a client, or take them out."""

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from gitpatch.anchors import to_bytes, to_text
from gitpatch.clients.settings import SERVER, SettingsFile, settings_files
from gitpatch.engine.files import parents
from gitpatch.errors import failure
from gitpatch.ops.hooks.dispatcher import template
from gitpatch.repo import disk
from gitpatch.repo.disk import DiskFile
from gitpatch.repo.workspace import Workspace


class SettingsChange(NamedTuple):
    path: str
    """From the top, with symlinks followed."""
    new: DiskFile | None


def files_of(client: str) -> list[SettingsFile]:
    return settings_files(client, to_text(template("opencode.js")))


def plan_settings(
    workspace: Workspace, clients: Iterable[str], wanted: bool
) -> list[SettingsChange]:
    """Return the files to write. Raise if one cannot be parsed, before anything is written."""
    changes = []
    top = workspace.location.top
    for file in (file for client in dict.fromkeys(clients) for file in files_of(client)):
        real = os.path.realpath(os.path.join(top, file.path))
        old = disk.read(real)
        text = to_text(old.data) if old else ""
        if not wanted and SERVER not in text:
            continue
        workspace.require_worktree()
        try:
            new = file.edit(text, wanted)
        except ValueError as error:
            hint = "mend it, or move it away, and run this again; JSON must have no comments"
            raise failure("parse", f"cannot be changed: {error}", hint, path=file.path) from None
        if new != text:
            # A symlink that came with a clone must not lead us to the user's own settings.
            path = workspace.location.locate(real)
            is_kept = bool(new) or path != file.path
            data = to_bytes(new or ("{}\n" if path.endswith(".json") else ""))
            written = old._replace(data=data) if old else disk.plain(data)
            changes.append(SettingsChange(path, written if is_kept else None))
    return changes


def write_settings(workspace: Workspace, changes: Iterable[SettingsChange]) -> None:
    top = workspace.location.top
    for path, new in changes:
        if new:
            os.makedirs(os.path.dirname(os.path.join(top, path)), exist_ok=True)
            disk.replace(os.path.join(top, path), new)
        else:
            disk.remove(os.path.join(top, path))
            with suppress(OSError):
                for folder in reversed(parents(path)):
                    os.rmdir(os.path.join(top, folder))
