"""Do what one event of a client calls for, in each worktree that it is about."""

import os
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import TYPE_CHECKING, Protocol

from xxhash import xxh3_128_hexdigest

from gitpatch.anchors import split_lines, to_bytes
from gitpatch.clients import events
from gitpatch.clients.events import Event
from gitpatch.errors import GitPatchError, Notice, Problem, io_failure
from gitpatch.guard.aftermath import take_in_own_steps
from gitpatch.guard.places import locate, real_path, worktree_around
from gitpatch.guard.shell.output import Output, paths_in_output
from gitpatch.guard.verdict import Verdict
from gitpatch.log.calls import Call, close_call, open_calls, save_call
from gitpatch.log.catch_up import catch_up, end_call
from gitpatch.log.conversation import Conversation, Knows, conversation_id
from gitpatch.log.model import Version
from gitpatch.log.scanner import status_of
from gitpatch.log.sessions import end_session, note_call
from gitpatch.log.store import Log
from gitpatch.repo import disk
from gitpatch.repo.workspace import Workspace, open_workspace

if TYPE_CHECKING:
    from gitpatch.guard.edits import Guard, LocatedEdit

_RECENT_STEPS = 8


class CommitHooks(Protocol):
    """Git's hooks, for a client that turns them off in its shell."""

    def are_set_up(self, workspace: Workspace) -> bool: ...

    def before(
        self, log: Log, session: str, files: dict[str, Version | None], may_stage: bool
    ) -> list[Problem]: ...

    def after(self, log: Log, call: Call) -> None: ...


def handle(client: str, event: Event, hooks: CommitHooks) -> Verdict:
    handler = _Handler(client, event, hooks)
    with handler.going_on():
        match event.what:
            case events.Turn() as turn:
                handler.pass_turn(turn)
            case events.End():
                handler.end_session()
            case events.Reading() as reading:
                handler.note_reading(reading)
            case events.Showing() as showing:
                handler.note_showing(showing)
            case events.Writing() as writing:
                handler.guard(writing)
            case events.Wrote() as wrote:
                handler.record(wrote)
            case events.Running() as running:
                handler.begin_command(running)
            case events.Finished() as finished:
                handler.end_command(finished)
    return handler.verdict


class _Handler:
    def __init__(self, client: str, event: Event, hooks: CommitHooks) -> None:
        self._client, self._event, self._hooks = client, event, hooks
        self._folder = event.folder
        self._key = xxh3_128_hexdigest(to_bytes(repr((client, *event[:3]))))
        self.verdict = Verdict(event.folder, isinstance(event.what, events.Running))

    @contextmanager
    def going_on(self) -> Iterator[None]:
        """Note a failure, such as a full disk. What can be judged without that part still is."""
        try:
            yield
        except GitPatchError as error:
            self.verdict.faults.append(error)
        except OSError as error:
            self.verdict.faults.append(io_failure(error))

    def pass_turn(self, turn: events.Turn) -> None:
        knows = Knows.WORKTREE if turn.may_begin else Knows.HEAD
        for conversation in self._conversations([self._folder], knows, turn.is_new):
            log = conversation.log
            # What changed since such a call began may be anyone's work.
            ended = [call for call in open_calls(log) if call.conversation == conversation.id]
            if ended and turn.is_idle:
                catch_up(log, is_whole=True)
                with log.locked():
                    for call in ended:
                        close_call(log, call)
            for reading in turn.attached:
                self._read(conversation, reading)
            if turn.may_begin and (turn.is_idle or conversation.is_fresh):
                self._tell_of_company(conversation)
            elif turn.is_idle:
                self._tell_the_person(conversation)
            from gitpatch.log.expiry import expire_when_due

            expire_when_due(log)

    def end_session(self) -> None:
        for log in self._logs([self._folder]):
            end_session(log, conversation_id(self._client, self._event.session))

    def _tell_of_company(self, conversation: Conversation) -> None:
        from gitpatch.guard.company import present_work
        from gitpatch.log.others import Others

        if not conversation.is_fresh:
            catch_up(conversation.log, is_whole=True)
        self.verdict.company += present_work(Others(conversation.log, conversation.writer))

    def _tell_the_person(self, conversation: Conversation) -> None:
        log = conversation.log
        if log.database.value("SELECT 1 FROM losses") or log.has_stashed(conversation.writer):
            from gitpatch.guard.losses import unreported_losses
            from gitpatch.guard.stashes import left_in_stashes
            from gitpatch.log.others import Others

            self.verdict.missing += unreported_losses(conversation)
            self.verdict.stashed += left_in_stashes(Others(log, conversation.writer))

    def note_reading(self, reading: events.Reading) -> None:
        for conversation in self._conversations([reading.path]):
            self._read(conversation, reading)

    def _read(self, conversation: Conversation, reading: events.Reading) -> None:
        for path, data in self._contents(conversation, [real_path(self._folder, reading.path)]):
            shown = reading.lines
            if shown is None or (shown.start == 0 and shown.stop >= len(split_lines(data))):
                conversation.saw(path, data)
            else:
                conversation.was_shown(path, data, shown.__contains__)

    def note_showing(self, showing: events.Showing) -> None:
        named = [real_path(self._folder, path) for path in showing.paths]
        folders = [self._folder, *filter(os.path.isdir, named)]
        paths = [*named, *paths_in_output(showing.output, folders)]
        for conversation in self._conversations(paths or [self._folder]):
            if showing.is_our_tool:
                self._claim_apply(conversation, showing.output)
            top = conversation.log.workspace.location.top
            self._note_output(conversation, paths, [top], showing.output)

    def guard(self, writing: events.Writing) -> None:
        from gitpatch.guard.edits import LocatedEdit

        for conversation in self._conversations(edit.path for edit in writing.edits):
            log = conversation.log
            located = [
                LocatedEdit(edit, path, self._locate(log, getattr(edit, "moved_to", None)))
                for edit in writing.edits
                if (path := self._locate(log, edit.path))
            ]
            guard = self._checked(conversation, located)
            if not guard.conflicts:
                call = Call(self._key, conversation.writer, self._client, conversation.id, "edit")
                with log.locked(), log.database.transaction():
                    call.may_write, call.planned = False, guard.plan()
                    call.may_format = writing.may_format
                    call.written = {
                        f.path for f in call.planned if call.may_format or not f.is_certain
                    }
                    save_call(log, call)

    def _checked(self, conversation: Conversation, edits: "list[LocatedEdit]") -> "Guard":
        from gitpatch.guard.edits import Guard

        with self.going_on():
            catch_up(
                conversation.log, [path for e in edits for path in (e.path, e.moved_to) if path]
            )
            self._take_in(conversation)
        guard = Guard(conversation)
        with self.going_on():
            guard.check(edits)
        self.verdict.conflicts += guard.conflicts
        for path in guard.unguarded:
            self.verdict.notices.append(
                Notice("unrecorded", f"{path} is too large to guard, or unreadable")
            )
        return guard

    def record(self, wrote: events.Wrote) -> None:
        for conversation in self._conversations(wrote.paths):
            if call := self._open_call(conversation.log):
                end_call(conversation.log, call, has_run=not wrote.has_failed)
            self._report_losses(conversation)

    def begin_command(self, running: events.Running) -> None:
        from gitpatch.guard import commands
        from gitpatch.guard.shell.actions import Stage
        from gitpatch.guard.shell.effects import effects_of

        effects = effects_of(running.line, self._folder)
        opened = []
        for conversation in self._conversations(effects.places):
            log = conversation.log
            call = Call(self._key, conversation.writer, self._client, conversation.id)
            call.marker, call.skips_git_hooks = running.marker, running.skips_git_hooks
            with self.going_on():
                commands.prepare(log, call, effects)
                self._take_in(conversation)
            cleans_ignored = commands.judge(conversation, effects, self.verdict)
            if running.skips_git_hooks and "commit" in effects.git_verbs:
                files = commands.foreseen_commit(log, effects)
                may_stage = any(isinstance(action, Stage) for action in effects.actions)
                self.verdict.rejections += self._hooks.before(log, call.writer, files, may_stage)
            if not (self.verdict.is_denial or self.verdict.faults):
                commands.open_call(log, call, effects, cleans_ignored)
                opened.append(log.workspace.location.top)
        for log in self._logs(opened if self.verdict.is_denial else ()):
            if call_there := self._open_call(log):
                close_call(log, call_there)

    def end_command(self, finished: events.Finished) -> None:
        from gitpatch.guard.shell.effects import effects_of

        effects = effects_of(finished.line, self._folder)
        ended = None
        # The command may have left the worktree in which it began, also for one that it has added.
        for conversation in self._conversations([finished.project, *effects.places]):
            log = conversation.log
            if call := self._open_call(log) or (ended and _in_new_worktree(log, ended)):
                ended = call
                end_call(log, call)
                self._look_back(conversation, call, "commit" in effects.git_verbs)
            self._report_losses(conversation)
            output = Output(to_bytes(finished.output))
            for path, data in self._contents(conversation, effects.printed):
                if output.has_whole(data) and (call is None or _is_older(log, path, call)):
                    if conversation.may_keep(path):
                        conversation.saw(path, data)
                    else:
                        conversation.saw_without_keeping(path, data)
            folders = [*effects.folders, log.workspace.location.top]
            self._note_output(conversation, effects.named, folders, finished.output)
            if call and call.skips_git_hooks:
                self._hooks.after(log, call)

    def _look_back(self, conversation: Conversation, call: Call, commits: bool) -> None:
        """Note the stashes that a command has dropped, and others' lines that it has committed."""
        if call.stashes:
            from gitpatch.guard.losses import note_dropped_stashes

            self.verdict.dropped_stashes += note_dropped_stashes(conversation, call)
        if commits and call.head and call.head != conversation.log.head:
            from gitpatch.guard.company import committed_work
            from gitpatch.log.others import Others

            self.verdict.committed += committed_work(
                Others(conversation.log, call.writer), call.head
            )

    def _open_call(self, log: Log) -> Call | None:
        return next((call for call in open_calls(log) if call.key == self._key), None)

    def _claim_apply(self, conversation: Conversation, output: str) -> None:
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
                    "UPDATE steps SET writer = ?, conversation = ?, agent = ifnull(agent, ?)"
                    " WHERE number = ?"
                )
                log.database.rows(
                    update, conversation.writer, conversation.id, self._client, step.number
                )
                self._take_in(conversation)
                return

    def _note_output(
        self, conversation: Conversation, named: list[str], folders: list[str], printed: str
    ) -> None:
        """Count as seen the lines of the named files that the output holds."""
        output = Output(to_bytes(printed))
        names = [*named, *paths_in_output(printed, folders)] if printed else []
        for path, data in self._contents(conversation, names):
            is_news = not conversation.glimpse(path).is_whole
            is_news = is_news or conversation.version_seen(path, data) != data
            if is_news and conversation.may_keep(path):
                conversation.was_shown(path, data, output.shows(data))

    def _take_in(self, conversation: Conversation) -> None:
        self.verdict.dropped += take_in_own_steps(conversation)

    def _report_losses(self, conversation: Conversation) -> None:
        self._take_in(conversation)
        if conversation.log.database.value("SELECT 1 FROM losses"):
            from gitpatch.guard.losses import untold_losses

            self.verdict.losses += untold_losses(conversation)

    def _conversations(
        self, names: Iterable[str], knows: Knows = Knows.HEAD, is_new: bool = False
    ) -> Iterator[Conversation]:
        """Yield the conversation in each worktree that holds one of these."""
        session, subagent = self._event[:2]
        for log in self._logs(names):
            conversation = Conversation.open(log, self._client, session, subagent, knows, is_new)
            with self.going_on():
                note_call(log, conversation.writer)
                self._take_in(conversation)
            yield conversation

    def _logs(self, names: Iterable[str]) -> Iterator[Log]:
        tops = dict.fromkeys(worktree_around(real_path(self._folder, name)) for name in names)
        for top in filter(None, tops):
            with open_workspace(top, is_brief=True) as workspace:
                has_log = workspace.repository and workspace.has_worktree
                if has_log and self._hooks.are_set_up(workspace):
                    log = Log(workspace)
                    try:
                        yield log
                    finally:
                        self.verdict.notices += log.notices

    def _contents(
        self, conversation: Conversation, paths: Iterable[str]
    ) -> Iterator[tuple[str, bytes]]:
        """Yield the path and content of each of these that is a file of the worktree."""
        log = conversation.log
        located = locate(log.workspace.location.top, filter(os.path.isfile, paths))
        if located and any(
            c.may_write and c.conversation == conversation.id for c in open_calls(log)
        ):
            # What its running command has written must come before this reading.
            catch_up(log, located, keeps_all=False)
        for path in located:
            with suppress(LookupError):
                if (data := conversation.live(path)) is not None:
                    yield path, data

    def _locate(self, log: Log, name: str | None) -> str | None:
        found = locate(log.workspace.location.top, [real_path(self._folder, name)] if name else [])
        return found[0] if found else None


def _in_new_worktree(log: Log, call: Call) -> Call | None:
    """Open a command's call in a worktree that was added while it ran. Nobody else was there."""
    link = disk.status(os.path.join(log.workspace.location.top, ".git"))
    if log.head or not (link and stat.S_ISREG(link.st_mode) and link.st_ctime > call.began):
        return None
    there = Call(call.key, call.writer, call.agent, call.conversation, writes_all=True)
    with log.locked():
        save_call(log, there)
    return there


def _is_older(log: Log, path: str, call: Call) -> bool:
    """Whether a file is as the command found it. Else it may have been printed before that."""
    found = status_of(log, path)
    return found is not None and found.st_ctime < call.began


def _is_regular(path: str) -> bool:
    return os.path.isfile(path) and not os.path.islink(path)
