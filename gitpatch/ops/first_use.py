"""Whether to tell the user that, with no hooks, their commits get no notes."""

import os
from contextlib import suppress

from gitpatch.repo import disk
from gitpatch.repo.workspace import Workspace

DISPATCHER = "apply-tagged/hook"
"""The script that every hook calls, from git's common folder."""


def should_mention_install(workspace: Workspace) -> bool:
    """True at most once in each repository."""
    if workspace.repository is None:
        return False
    dispatcher = os.path.join(workspace.repository.layout.common_dir, DISPATCHER)
    marker = dispatcher + "-mentioned"
    if os.path.exists(dispatcher) or os.path.exists(marker):
        return False
    with suppress(OSError):
        if b"apply-tagged" in disk.read_bytes(f"{workspace.place.top}/.pre-commit-config.yaml"):
            return False
    with suppress(OSError):
        os.makedirs(os.path.dirname(marker), exist_ok=True)
        disk.create(marker, disk.plain(b""))
        return True
    return False
