"""`prepare-commit-msg` and `commit-msg`: name the commit's records in trailers."""

import os
from contextlib import suppress

from gitpatch.log.store import Log
from gitpatch.notes.trailers import with_trailers
from gitpatch.ops.hooks.pre_commit import staged_change
from gitpatch.repo import disk
from gitpatch.repo.interface import Repository
from gitpatch.repo.workspace import Workspace

_SCISSORS = b" ------------------------ >8 ------------------------"
# The dispatcher copies the message here if git took it from a template.
_TEMPLATE = "template"


def add_trailers(workspace: Workspace, message_file: str) -> None:
    """Add to the message a trailer for each record that the commit will get."""
    repository = workspace.require_repository()
    message = disk.read_bytes(message_file)
    # A trailer would keep git from aborting on an empty message or an unedited template.
    if _own_text(workspace, message) in (b"", _own_text(workspace, _template(workspace))):
        return
    if not repository.is_in_progress("MERGE_HEAD", "CHERRY_PICK_HEAD"):
        extended = with_trailers(
            repository.git, message, staged_record_ids(Log(workspace), repository)
        )
        if extended != message:
            disk.replace(os.path.abspath(message_file), disk.plain(extended))


def staged_record_ids(log: Log, repository: Repository) -> list[str]:
    """Return the ids of the records that committing the index would write."""
    return [name for file in staged_change(log, repository).edited.values() for name in file.held]


def _template(workspace: Workspace) -> bytes:
    configured = os.path.expanduser(workspace.config.get("commit.template") or "")
    for path in (
        os.path.join(workspace.state, _TEMPLATE),
        os.path.join(workspace.location.top, configured),
    ):
        with suppress(OSError):
            return disk.read_bytes(path)
    return b""


def _own_text(workspace: Workspace, message: bytes) -> bytes:
    """Return a message without what git puts there: comments, the diff and a sign-off."""
    text = message.partition(_SCISSORS)[0]
    if text and os.environ.get("GIT_EDITOR") != ":":
        text = workspace.require_repository().git.run("stripspace", "-s", stdin=text)
    lines = (line for line in text.split(b"\n") if not line.startswith(b"Signed-off-by: "))
    return b" ".join(b" ".join(lines).split())
