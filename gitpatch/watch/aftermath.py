"""Tell a conversation what its shell command has changed, and note what that overwrote."""

import posixpath
from collections.abc import Collection, Mapping

from gitpatch.engine.linemap import LineMap
from gitpatch.journal.draft import DiskChange
from gitpatch.lines.seen import with_shown_lines
from gitpatch.repo.sources import TreeSource
from gitpatch.repo.workspace import Workspace
from gitpatch.watch.conversation import Conversation
from gitpatch.watch.running import RunningCommand


def take_in_command(
    conversation: Conversation,
    command: RunningCommand,
    changes: Mapping[str, DiskChange],
    own: Collection[str],
    merged: Collection[str],
) -> None:
    """Advance the versions seen.

    Someone else may have edited a file while the command ran. So only its formatting counts as
    seen, unless the command names the file or the path is in `own`. Nothing of `merged` does.
    """
    contents = {
        path: [side and side.data for side in changes[path]]
        for path in changes.keys() - conversation.unseen_ignored(changes)
    }
    moves = _moves(contents)
    carried = {new: conversation.version_seen(old, contents[old][0]) for old, new in moves.items()}
    if moves:
        _move_losses(conversation.workspace, moves)
    for path, (before, after) in contents.items():
        seen, new_path = conversation.version_credited(path, before), moves.get(path, path)
        if path in merged and seen != before:
            seen = _with_committed_lines(conversation.workspace, command, path, seen, before)
        if path not in own:
            note_losses(
                conversation, new_path, seen, before, contents[new_path][1], command.names(path)
            )
        if path not in merged:
            is_aimed_at = path in own or command.names(path)
            conversation.changed(path, before, after, not is_aimed_at, is_blind=path not in own)
    for old, new in moves.items():
        conversation.saw(new, carried[new])
        conversation.changed(new, contents[old][0], contents[new][1], is_blind=True)
    conversation.save()


def _with_committed_lines(
    workspace: Workspace, command: RunningCommand, path: str, seen: bytes | None, live: bytes | None
) -> bytes | None:
    """Count as seen what was committed before git replaced the file. That cannot be lost."""
    committed = TreeSource.of_commit(workspace.require_repository(), command.head).read(path)
    if committed is None or live is None:
        return seen
    in_head = LineMap(live, committed.data)
    return with_shown_lines(seen or b"", live, lambda at: in_head.line(at) is not None)


def _move_losses(workspace: Workspace, moves: Mapping[str, str]) -> None:
    from gitpatch.journal.losses import read_losses

    for loss in read_losses(workspace):
        loss.path = moves.get(loss.path, loss.path)
        loss.save(workspace)


def _moves(contents: Mapping[str, list[bytes | None]]) -> dict[str, str]:
    """Pair each deleted file with a created one of the same content, or else of the same name."""
    created = {path: after for path, (before, after) in contents.items() if before is None}
    deleted = {path: before for path, (before, after) in contents.items() if after is None}
    by_content = {data: path for path, data in created.items()}
    by_name = {posixpath.basename(path): path for path in created}
    found = {
        old: by_content.get(data) or by_name.get(posixpath.basename(old))
        for old, data in deleted.items()
    }
    return {old: new for old, new in found.items() if new}


def note_losses(
    conversation: Conversation,
    path: str,
    seen: bytes | None,
    before: bytes | None,
    after: bytes | None,
    is_named: bool,
) -> None:
    """Keep what a write that is done has overwritten."""
    if seen != before:
        from gitpatch.journal.losses import Loss
        from gitpatch.lines.losses import lost_to_command

        if blocks := lost_to_command(seen, before, after, is_named):
            Loss(path, conversation.id, seen, before, after, blocks).save(conversation.workspace)
