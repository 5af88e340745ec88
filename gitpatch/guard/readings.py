"""Note what a conversation is shown."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice

from gitpatch import clients
from gitpatch.anchors import split_lines, to_bytes
from gitpatch.clients import events
from gitpatch.guard.places import locate, real_path
from gitpatch.guard.shell.output import Output, paths_in_output
from gitpatch.guard.visit import Visit
from gitpatch.log.calls import open_calls
from gitpatch.log.conversation import Conversation

_RECENT_STEPS = 8


def note_reading(visit: Visit, reading: events.Reading) -> None:
    for conversation in visit.conversations([reading.path]):
        read(visit, conversation, reading)


def read(visit: Visit, conversation: Conversation, reading: events.Reading) -> None:
    for path, data in contents(conversation, [real_path(visit.folder, reading.path)]):
        shown = reading.lines
        if shown is None or (shown.start == 0 and shown.stop >= len(split_lines(data))):
            conversation.saw(path, data)
        else:
            conversation.was_shown(path, data, shown.__contains__)


def note_showing(visit: Visit, showing: events.Showing) -> None:
    named = [real_path(visit.folder, path) for path in showing.paths]
    folders = [visit.folder, *filter(os.path.isdir, named)]
    paths = [*named, *paths_in_output(showing.output, folders)]
    for conversation in visit.conversations(paths or [visit.folder]):
        if showing.is_our_tool:
            _claim_apply(visit, conversation, showing.output)
        top = conversation.log.workspace.location.top
        note_output(conversation, paths, [top], showing.output)


def note_output(
    conversation: Conversation,
    named: list[str],
    folders: list[str],
    printed: str,
    whole: Sequence[str] = (),
) -> None:
    """Count as seen the lines of the named files that the output holds.

    `whole` names those that were printed from end to end, unless the client has cut that.
    """
    output = Output(to_bytes(printed))
    for path, data in contents(conversation, whole):
        if output.has_whole(data):
            note = (
                conversation.saw
                if conversation.may_keep(path)
                else conversation.saw_without_keeping
            )
            note(path, data)
    names = [*named, *paths_in_output(printed, folders)] if printed else []
    for path, data in contents(conversation, names):
        is_news = not conversation.glimpse(path).is_whole
        is_news = is_news or conversation.version_seen(path, data) != data
        if is_news and conversation.may_keep(path):
            conversation.was_shown(path, data, output.shows(data))


def contents(conversation: Conversation, paths: Iterable[str]) -> Iterator[tuple[str, bytes]]:
    """Yield the path and content of each of these that is a file of the worktree."""
    log = conversation.log
    located = locate(log.workspace.location.top, filter(os.path.isfile, paths))
    if located and any(c.may_write and c.conversation == conversation.id for c in open_calls(log)):
        from gitpatch.log.catch_up import catch_up

        # What its running command has written must come before this reading.
        catch_up(log, located, keeps_all=False)
    for path in located:
        with suppress(LookupError):
            if (data := conversation.live(path)) is not None:
                yield path, data


def _claim_apply(visit: Visit, conversation: Conversation, output: str) -> None:
    """Give the session the apply that our MCP server has just reported."""
    written = re.findall(r"(?m)^(?:Created|Modified|Renamed|Copied|Deleted|Changed) .*", output)
    bases = tuple(re.findall(r"(?m) \(base ([0-9a-f]+)\)$", output))
    log = conversation.log
    for step in islice(log.steps("source = 'patch'"), _RECENT_STEPS if written else 0):
        changes = log.changes_of(step)
        is_reported = any(
            c.after.id.startswith(bases) if c.after else c.path in written[0] for c in changes
        )
        if is_reported and step.conversation is None:
            update = (
                "UPDATE steps SET writer = ?, conversation = ?, agent = ?,"
                " detail = json_set(detail, '$.model', ?) WHERE number = ?"
            )
            # Two clients may start the server from one settings file.
            agent = visit.client if step.agent in (None, *clients.NAMES) else step.agent
            names = (conversation.writer, conversation.id, agent, visit.event.model)
            log.database.rows(update, *names, step.number)
            visit.take_in(conversation)
            return
