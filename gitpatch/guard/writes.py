"""Judge an edit tool's call before it runs, and log it afterwards."""

from typing import TYPE_CHECKING

from gitpatch.clients import events
from gitpatch.errors import Notice
from gitpatch.guard.places import locate, real_path
from gitpatch.guard.visit import Visit
from gitpatch.log.calls import save_call
from gitpatch.log.catch_up import catch_up, end_call
from gitpatch.log.conversation import Conversation
from gitpatch.log.store import Log

if TYPE_CHECKING:
    from gitpatch.guard.edits import Guard, LocatedEdit


def begin_write(visit: Visit, writing: events.Writing) -> None:
    from gitpatch.guard.edits import LocatedEdit

    for conversation in visit.conversations(edit.path for edit in writing.edits):
        log = conversation.log
        located = [
            LocatedEdit(edit, path, _locate(visit, log, getattr(edit, "moved_to", None)))
            for edit in writing.edits
            if (path := _locate(visit, log, edit.path))
        ]
        guard = _checked(visit, conversation, located)
        if not guard.conflicts:
            call = visit.new_call(conversation, "edit")
            with log.locked(), log.database.transaction():
                call.may_write, call.planned = False, guard.plan()
                call.may_format = writing.may_format
                call.written = {f.path for f in call.planned if call.may_format or not f.is_certain}
                save_call(log, call)


def end_write(visit: Visit, wrote: events.Wrote) -> None:
    for conversation in visit.conversations(wrote.paths):
        if call := visit.running_call(conversation.log):
            end_call(conversation.log, call, has_run=not wrote.has_failed)
        visit.report_losses(conversation)


def _checked(visit: Visit, conversation: Conversation, edits: "list[LocatedEdit]") -> "Guard":
    from gitpatch.guard.edits import Guard

    with visit.going_on():
        catch_up(conversation.log, [path for e in edits for path in (e.path, e.moved_to) if path])
        visit.take_in(conversation)
    guard = Guard(conversation)
    with visit.going_on():
        guard.check(edits)
    visit.verdict.conflicts += guard.conflicts
    for path in guard.unguarded:
        visit.verdict.notices.append(
            Notice("unrecorded", f"{path} is too large to guard, or unreadable")
        )
    return guard


def _locate(visit: Visit, log: Log, name: str | None) -> str | None:
    found = locate(log.workspace.location.top, [real_path(visit.folder, name)] if name else [])
    return found[0] if found else None
