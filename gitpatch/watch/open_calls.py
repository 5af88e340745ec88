"""Journal what an agent's own edit tool wrote, from what was expected before it ran.

Invariant: only a change that the call asked for is journalled as the agent's. Another writer's, or
that of a parallel call, may be in the file as well.

A call stays open until its end is reported or its result appears, so that a missing report loses no
record. The caller of each function holds the worktree's lock.
"""

import time
from dataclasses import asdict, dataclass, field

from gitpatch.journal.copies import Copies, Copy, item_path, stored_items, write_json
from gitpatch.journal.draft import DiskChange, record_change
from gitpatch.lines.seen import holds_change, merged
from gitpatch.repo import disk
from gitpatch.repo.workspace import Workspace
from gitpatch.watch.conversation import Conversation
from gitpatch.watch.running import CALL_LIFETIME, move_copies_forward

_FOLDER = "calls"


@dataclass
class PlannedFile:
    """What a call is expected to do to one file."""

    path: str
    before: Copy | None
    expected: Copy | None = None
    known: Copy | None = None
    """`expected`, without the changes that its author has not seen."""
    is_certain: bool = True
    is_whole: bool = False
    is_blind: bool = False
    """It replaces every match, also in lines that its author has not seen."""
    was_overtaken: bool = False
    """Another call has written the file since this one was checked."""


@dataclass
class OpenCall:
    id: str
    agent: str
    conversation: str
    may_format: bool
    files: list[PlannedFile]
    began: float = field(default_factory=time.time)

    def save(self, workspace: Workspace) -> None:
        if self.files:
            write_json(item_path(workspace, _FOLDER, self.id), asdict(self))
        else:
            self.forget(workspace)

    def forget(self, workspace: Workspace) -> None:
        disk.remove(item_path(workspace, _FOLDER, self.id))


def open_calls(workspace: Workspace) -> list[OpenCall]:
    """Return the open calls, oldest first."""
    calls = []
    for item in stored_items(workspace, _FOLDER, CALL_LIFETIME):
        files = [
            PlannedFile(
                **f | {key: f[key] and Copy(*f[key]) for key in ("before", "expected", "known")}
            )
            for f in item["files"]
        ]
        calls.append(OpenCall(**item | {"files": files}))
    return calls


def settle_calls(workspace: Workspace, ended: str | None = None, has_failed: bool = False) -> None:
    """Journal the call that has ended, and each other one whose result has appeared."""
    calls = sorted(open_calls(workspace), key=lambda call: call.id != ended)
    for call in calls:
        conversation = Conversation(workspace, call.conversation)
        changes = {}
        for file in call.files:
            if change := _written(
                conversation.copies, call, file, call.id == ended and not has_failed
            ):
                changes[file.path] = change
                _take_in(conversation, file, change)
        if changes:
            conversation.save()
            _journal(workspace, call, changes)
            for other in (other for other in calls if other is not call):
                _rebase(workspace, other, changes)
        if changes or call.id == ended:
            call.files = [f for f in call.files if f.path not in changes and call.id != ended]
            call.save(workspace)


def _written(
    copies: Copies, call: OpenCall, file: PlannedFile, has_succeeded: bool
) -> DiskChange | None:
    """Return the call's own change of a file, if it has been made."""
    live = copies.take(file.path)
    try:
        before, expected, actual = map(copies.content, (file.before, file.expected, live))
    except LookupError:
        return None
    if not file.is_certain or (call.may_format and has_succeeded):
        after = actual if has_succeeded else before
    elif _without_whitespace(actual) == _without_whitespace(expected):
        # Clients differ in what they do with line endings and trailing spaces.
        is_only_whitespace = _without_whitespace(before) == _without_whitespace(expected)
        after = actual if has_succeeded or actual == expected or not is_only_whitespace else before
    elif actual is None or expected is None or actual == before:
        after = before
    else:
        after = (
            expected if has_succeeded or holds_change(before or b"", expected, actual) else before
        )
    if after == before:
        return None
    old = file.before and copies.get(file.before)
    return old, None if after is None or live is None else disk.DiskFile(after, live.mode)


def _take_in(conversation: Conversation, file: PlannedFile, change: DiskChange) -> None:
    """Advance what the conversation has seen, and note what the guard could not foresee."""
    before, after = (side and side.data for side in change)
    if file.was_overtaken or not file.is_certain:
        from gitpatch.watch.aftermath import note_losses

        seen = conversation.version_seen(file.path, before)
        note_losses(conversation, file.path, seen, before, after, is_named=True)
    if file.is_whole and file.known:
        known, expected = (
            conversation.copies.get(c) if c else None for c in (file.known, file.expected)
        )
        conversation.saw(file.path, known and known.data)
        before = expected and expected.data
    conversation.changed(file.path, before, after, is_blind=file.is_blind)


def _journal(workspace: Workspace, call: OpenCall, changes: dict[str, DiskChange]) -> None:
    repository = workspace.require_repository()
    ignored = repository.ignored(changes)
    if noted := {path: change for path, change in changes.items() if path not in ignored}:
        record_change(workspace, "edit", call.agent, noted, repository.read_ref("HEAD"))
    move_copies_forward(workspace, changes)


def _rebase(workspace: Workspace, call: OpenCall, changes: dict[str, DiskChange]) -> None:
    """Let an open call start from what another one has written."""
    copies = Copies(workspace)
    for file in (file for file in call.files if file.path in changes):
        after = changes[file.path][1]
        base, expected = (copy and copies.get(copy) for copy in (file.before, file.expected))
        if base and expected and after and not file.is_whole:
            file.expected = copies.put_content(merged(base.data, expected.data, after.data))
        file.before, file.was_overtaken = after and copies.put(after), True
        call.save(workspace)


def _without_whitespace(data: bytes | None) -> bytes | None:
    return data and b"".join(data.split())
