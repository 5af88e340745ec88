"""Turn one event of a client into one verdict."""

from gitpatch.clients import events
from gitpatch.clients.events import Event
from gitpatch.guard import readings, writes
from gitpatch.guard.verdict import Verdict
from gitpatch.guard.visit import CommitHooks, Visit


def handle(client: str, event: Event, hooks: CommitHooks) -> Verdict:
    """Each use of a tool waits for this, so only a shell command loads the shell's grammar."""
    visit = Visit(client, event, hooks)
    with visit.going_on():
        match what := event.what:
            case events.Turn() | events.End() | events.Delegating():
                from gitpatch.guard import turns

                if isinstance(what, events.End):
                    turns.note_end(visit)
                elif isinstance(what, events.Delegating):
                    turns.note_delegation(visit, what)
                else:
                    turns.pass_turn(visit, what)
            case events.Reading():
                readings.note_reading(visit, what)
            case events.Showing():
                readings.note_showing(visit, what)
            case events.Writing():
                writes.begin_write(visit, what)
            case events.Wrote():
                writes.end_write(visit, what)
            case events.Running():
                from gitpatch.guard.commands import begin_command

                begin_command(visit, what)
            case events.Finished():
                from gitpatch.guard.commands import end_command

                end_command(visit, what)
    return visit.verdict
