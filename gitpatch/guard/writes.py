"""Judge an edit tool's call before it runs, and log it afterwards."""

from typing import TYPE_CHECKING

from gitpatch.clients import events
from gitpatch.errors import Notice
from gitpatch.guard.places import locate, real_path
from gitpatch.guard.visit import Visit
from gitpatch.log.calls import close_call, open_calls, save_call
from gitpatch.log.catch_up import catch_up, end_call
from gitpatch.log.conversation import Conversation
from gitpatch.log.store import Log

if TYPE_CHECKING:
    from gitpatch.clients.edits import Edit
    from gitpatch.guard.edits import Guard


def begin_write(visit: Visit, writing: events.Writing) -> None:
    for log in visit.logs([visit.folder] if writing.inside else ()):
        for shell in (c for c in open_calls(log) if c.key == visit.key_of(str(writing.inside))):
            close_call(log, shell)
    for conversation in visit.conversations(edit.path for edit in writing.edits):
        log = conversation.log
        guard = checked_edits(visit, conversation, visit.folder, writing.edits)
        if not (guard.conflicts or guard.placeholders):
            call = visit.new_call(conversation, "edit")
            with log.locked(), log.database.transaction():
                call.may_write, call.planned = False, guard.plan()
                call.may_format = writing.may_format
                call.written = frozenset(
                    f.path for f in call.planned if call.may_format or not f.is_certain
                )
                save_call(log, call)


def end_write(visit: Visit, wrote: events.Wrote) -> None:
    for conversation in visit.conversations(wrote.paths):
        if call := visit.running_call(conversation.log):
            end_call(conversation.log, call, has_run=not wrote.has_failed)
        visit.report_losses(conversation)


def checked_edits(
    visit: Visit, conversation: Conversation, folder: str, given: "list[Edit]"
) -> "Guard":
    """Add to the verdict what is wrong with the edits that lie in a conversation's worktree."""
    from gitpatch.guard.edits import Guard, LocatedEdit

    edits = [
        LocatedEdit(edit, path, _locate(conversation.log, folder, getattr(edit, "moved_to", None)))
        for edit in given
        if (path := _locate(conversation.log, folder, edit.path))
    ]
    with visit.going_on():
        catch_up(conversation.log, [path for e in edits for path in (e.path, e.moved_to) if path])
        visit.take_in(conversation)
    guard = Guard(conversation)
    with visit.going_on():
        guard.check(edits)
    visit.verdict.conflicts += guard.conflicts
    visit.verdict.placeholders += guard.placeholders
    for path in guard.unguarded:
        visit.verdict.notices.append(
            Notice("unrecorded", f"{path} is too large to guard, or unreadable")
        )
    return guard


def _locate(log: Log, folder: str, name: str | None) -> str | None:
    found = locate(log.workspace.location.top, [real_path(folder, name)] if name else [])
    return found[0] if found else None
