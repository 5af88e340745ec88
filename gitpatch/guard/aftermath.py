"""Tell a conversation of its own logged steps, and note what they overwrote."""

import os
from contextlib import suppress

from gitpatch.anchors import split_lines
from gitpatch.engine.linemap import Block
from gitpatch.log.conversation import Conversation
from gitpatch.log.hunks import removed_by
from gitpatch.log.model import GIT, Change
from gitpatch.log.writers import Writers


def take_in_own_steps(conversation: Conversation) -> None:
    """Advance the versions seen, by the conversation's steps since its last call."""
    log = conversation.log
    for step in reversed(list(log.steps("conversation = ? AND NOT is_seen", conversation.id))):
        # Of two hooks that run at once, one takes it.
        take = "UPDATE steps SET is_seen = 1 WHERE number = ? AND NOT is_seen RETURNING 1"
        changes = log.changes_of(step) if log.database.rows(take, step.number) else []
        conversation.worktree.expect(change.path for change in changes)
        for change in sorted(changes, key=lambda change: change.old_path is None):
            # Nothing can be said of a file whose contents were not kept.
            with suppress(LookupError):
                _take_in(conversation, change)


def _take_in(conversation: Conversation, change: Change) -> None:
    step = change.step
    if change.is_clean or change.is_stashing or not change.in_worktree:
        return
    if change.old_path:
        rename = "UPDATE losses SET path = ? WHERE path = ?"
        conversation.log.database.rows(rename, *map(os.fsencode, (change.path, change.old_path)))
    if conversation.has_seen_past(change):
        return
    is_spelled_out = step.source in ("patch", "edit", "undo", "restore")
    is_merged = step.source in ("stash", "merge")
    if (not is_spelled_out or change.is_unchecked) and change.start and not change.moved_to:
        _note_loss(conversation, change)
    if not is_merged and not (change.is_presumed and change.start is None):
        is_blind = change.is_blind or not is_spelled_out
        conversation.took_part_in(change, is_blind, only_layout=change.is_presumed)


def _note_loss(conversation: Conversation, change: Change) -> None:
    """Keep what a write that is done has overwritten, unless that was the session's own."""
    path = change.old_path or change.path
    before, after = (
        conversation.content(path, change.start),
        conversation.content(change.path, change.after),
    )
    seen = conversation.version_seen(path, before, change.id)
    if seen == before or (not conversation.has_read(path) and conversation.log.ignored([path])):
        return
    from gitpatch.lines.losses import lost_to_command
    from gitpatch.log.losses import Loss

    blocks = lost_to_command(seen, before, after, is_certain=not change.is_presumed)
    if blocks := blocks and _of_others(conversation, change, seen, before, blocks):
        Loss(change, change.path, seen, before, after, blocks).save(conversation.log)


def _of_others(
    conversation: Conversation,
    change: Change,
    seen: bytes | None,
    before: bytes | None,
    blocks: list[Block],
) -> list[Block]:
    """Return the blocks that hold another writer's work.

    Git can give back what is committed, so for its steps only uncommitted lines count.
    """
    writers = Writers(conversation.log)
    writers.up_to(change.path, None)
    writers.save()
    own: set[bytes] = set()
    others: set[bytes] = set()
    for hunk in removed_by(conversation.log.database, change.id):
        is_own = writers.change(hunk.lines[0].change or 0).writer in (conversation.writer, GIT)
        (own if is_own else others).update(map(bytes.strip, hunk.texts))
    old, new = split_lines(seen or b""), split_lines(before or b"")

    has_lines = bool(writers.texts_of(change.path, change.start)[0])

    def is_others(block: Block) -> bool:
        texts = {line.strip() for line in new[slice(*block[2:])] or old[slice(*block[:2])]}
        texts = texts if has_lines else set()
        if change.step.writer == GIT:
            return bool(texts & others if texts else others)
        return not texts <= own if texts else bool(others or not own)

    return list(filter(is_others, blocks))
