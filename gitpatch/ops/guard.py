"""`hook CLIENT`: guard and record one use of an agent's own tools."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from xxhash import xxh3_128_hexdigest

from gitpatch.anchors import split_lines, to_bytes
from gitpatch.clients import events
from gitpatch.clients.events import Event
from gitpatch.engine.linemap import Block
from gitpatch.errors import Problem
from gitpatch.journal.copies import private_folder
from gitpatch.ops.hooks.dispatcher import has_hooks
from gitpatch.repo import disk
from gitpatch.repo.exclusive import exclusive
from gitpatch.repo.workspace import open_workspace
from gitpatch.watch import shell
from gitpatch.watch.conversation import Conversation
from gitpatch.watch.open_calls import OpenCall, open_calls, settle_calls
from gitpatch.watch.running import RunningCommand, running_commands

if TYPE_CHECKING:
    from gitpatch.journal.losses import Loss
    from gitpatch.watch.guard import Conflict

_RECENT_ENTRIES = 8


class NewLoss(NamedTuple):
    """A loss that the model has not been told of."""

    loss: "Loss"
    blocks: list[Block]
    copy: str | None
    """Where the file lies as it was."""
    is_ignored: bool


class Verdict(NamedTuple):
    conflicts: "list[Conflict]"
    """If there is one, the tool must not run."""
    losses: list[NewLoss]
    rejections: list[Problem]
    """Why the commit that the command would make must not be made."""


def handle(client: str, event: Event) -> Verdict:
    """Do what an event calls for, in each worktree that it is about."""
    handler = _Handler(client, event)
    match event.what:
        case events.Turn() as turn:
            handler.pass_turn(turn)
        case events.Reading() as reading:
            handler.note_reading(reading)
        case events.OwnTool() as answer:
            handler.note_own_tool(answer)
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
    def __init__(self, client: str, event: Event) -> None:
        self._client = client
        self._folder = event.folder
        self._conversation = xxh3_128_hexdigest(to_bytes(f"{client} {event.conversation}"))
        self._call = xxh3_128_hexdigest(to_bytes(f"{self._conversation} {event.call}"))
        self.verdict = Verdict([], [], [])

    def pass_turn(self, turn: events.Turn) -> None:
        for conversation in self._conversations([self._folder]):
            workspace = conversation.workspace
            calls: list[OpenCall | RunningCommand]
            calls = [*open_calls(workspace), *running_commands(workspace)]
            # What changed since such a call began may be anyone's work.
            for call in calls if turn.is_idle else ():
                if call.conversation == conversation.id:
                    call.forget(workspace)

    def note_reading(self, reading: events.Reading) -> None:
        for conversation in self._conversations([reading.path]):
            for path, data in self._contents(conversation, [reading.path]):
                shown = reading.lines
                if shown is None or (shown.start == 0 and shown.stop >= len(split_lines(data))):
                    conversation.saw(path, data)
                else:
                    conversation.was_shown(path, data, shown.__contains__)
            conversation.save()

    def note_own_tool(self, answer: events.OwnTool) -> None:
        """Take in what our MCP server wrote and showed. It names each new version by its base."""
        bases = tuple(re.findall(r" \(base ([0-9a-f]+)\)$", answer.output, re.MULTILINE))
        for conversation in self._conversations(
            shell.paths_in_output(answer.output, [self._folder]) or [self._folder]
        ):
            if re.search(r"^(?:Created|Modified|Renamed|Copied) ", answer.output, re.MULTILINE):
                _take_in_apply(conversation, bases)
            self._note_output(
                conversation, [], [conversation.workspace.location.top], answer.output
            )

    def guard(self, writing: events.Writing) -> None:
        from gitpatch.watch.guard import Guard, LocatedEdit

        for conversation in self._conversations(edit.path for edit in writing.edits):
            located = [
                LocatedEdit(edit, path, self._locate(conversation, getattr(edit, "moved_to", None)))
                for edit in writing.edits
                if (path := self._locate(conversation, edit.path))
            ]
            guard = Guard(conversation)
            files = guard.check(located)
            self.verdict.conflicts.extend(guard.conflicts)
            if guard.conflicts:
                conversation.save()
            else:
                call = OpenCall(
                    self._call, self._client, conversation.id, writing.may_format, files
                )
                call.save(conversation.workspace)

    def record(self, wrote: events.Wrote) -> None:
        for conversation in self._conversations(wrote.paths, self._call, wrote.has_failed):
            self._report_losses(conversation)

    def begin_command(self, running: events.Running) -> None:
        from gitpatch.watch.commands import begin_command, git_words

        folders = shell.folders_of(running.line, self._folder)
        names = shell.named_paths(running.line, folders)
        removed = shell.removed_paths(running.line, self._folder)
        for conversation in self._conversations(folders):
            if conflicts := self._removal_conflicts(conversation, removed):
                self.verdict.conflicts.extend(conflicts)
                return
            workspace = conversation.workspace
            if running.skips_git_hooks and shell.runs_git_commit(running.line):
                from gitpatch.ops.hooks.stand_in import problems_of_next_commit

                if problems := problems_of_next_commit(workspace, shell.may_stage(running.line)):
                    self.verdict.rejections.extend(problems)
                    return
            command = RunningCommand(
                self._call,
                self._client,
                running.marker,
                git_words(running.line),
                conversation=conversation.id,
                named=self._locate_all(conversation, names),
                skips_git_hooks=running.skips_git_hooks,
            )
            begin_command(workspace, command)
            conversation.watch_ignored(command.files.keys() & command.named)

    def end_command(self, finished: events.Finished) -> None:
        from gitpatch.watch.commands import end_command

        folders = shell.folders_of(finished.line, self._folder)
        # The command may have left the worktree in which it began.
        for begun in self._conversations([*folders, finished.project]):
            command = next(
                (c for c in running_commands(begun.workspace) if c.id == self._call), None
            )
            observed = end_command(begun.workspace, self._call)
            conversation = Conversation(begun.workspace, begun.id)
            if command:
                conversation.ran_command(command.began)
            printed = shell.printed_paths(finished.line, self._folder)
            # A file that has changed since the command began may have been printed before that.
            unchanged = (p for p in printed if not command or os.stat(p).st_ctime < command.began)
            for path, data in self._contents(conversation, unchanged):
                if shell.is_printed_whole(to_bytes(finished.output), data):
                    conversation.saw(path, data)
            named = shell.named_paths(finished.line, folders)
            self._note_output(
                conversation, named, [*folders, begun.workspace.location.top], finished.output
            )
            self._report_losses(conversation)
            if command and observed.unhooked:
                from gitpatch.ops.hooks.stand_in import record_commits

                record_commits(begun.workspace, observed.unhooked, command.stopped_at)

    def _removal_conflicts(self, conversation: Conversation, names: list[str]) -> "list[Conflict]":
        paths = self._locate_all(conversation, names)
        if not paths:
            return []
        from gitpatch.clients.edits import WholeFile
        from gitpatch.watch.guard import Guard, LocatedEdit

        unguarded = conversation.unseen_ignored(paths)
        guard = Guard(conversation)
        guard.check([LocatedEdit(WholeFile(p, None), p, None) for p in paths if p not in unguarded])
        return guard.conflicts

    def _note_output(
        self, conversation: Conversation, named: list[str], folders: list[str], output: str
    ) -> None:
        """Count as seen the lines of the named files that the output holds."""
        printed = to_bytes(output)
        names = dict.fromkeys([*named, *shell.paths_in_output(output, folders)]) if output else {}
        for path, data in self._contents(conversation, names):
            conversation.was_shown(path, data, shell.shown_in(printed, data))
        conversation.save()

    def _report_losses(self, conversation: Conversation) -> None:
        workspace = conversation.workspace
        if not os.path.isdir(private_folder(workspace, "losses")):
            return
        from gitpatch.journal.losses import read_losses

        for loss in read_losses(workspace):
            blocks = loss.missing_from_worktree(workspace)
            is_ignored = False
            if blocks and not loss.is_told and loss.conversation == conversation.id:
                is_ignored = bool(workspace.require_repository().ignored([loss.path]))
                self.verdict.losses.append(
                    NewLoss(loss, blocks, loss.saved_copy(workspace), is_ignored)
                )
                loss.is_told = True
            loss.is_restored = not blocks
            (loss.forget if is_ignored else loss.save)(workspace)

    def _conversations(
        self, names: Iterable[str], ended: str | None = None, has_failed: bool = False
    ) -> Iterator[Conversation]:
        """Yield the conversation in each worktree that holds one of these, under its lock."""
        for top in dict.fromkeys(_worktree_around(self._real(name)) for name in names):
            if top is not None:
                with open_workspace(top, is_brief=True) as workspace:
                    if workspace.repository and workspace.has_worktree and has_hooks(workspace):
                        with exclusive(workspace):
                            settle_calls(workspace, ended, has_failed)
                            yield Conversation(workspace, self._conversation)

    def _contents(
        self, conversation: Conversation, names: Iterable[str]
    ) -> Iterator[tuple[str, bytes]]:
        """Yield the path and content of each of these that is a file of the worktree."""
        for path in self._locate_all(conversation, names):
            copy = conversation.copies.take(path)
            if copy and (file := conversation.copies.get(copy)):
                yield path, file.data

    def _locate_all(self, conversation: Conversation, names: Iterable[str]) -> list[str]:
        return [path for name in names if (path := self._locate(conversation, name))]

    def _locate(self, conversation: Conversation, name: str | None) -> str | None:
        """Return a path from the top of the conversation's worktree, if it lies in there."""
        top = conversation.workspace.location.top
        if name is None or _worktree_around(real := self._real(name)) != top:
            return None
        path = os.path.relpath(real, top).replace(os.sep, "/")
        return None if f"{path}/".startswith(".git/") else path

    def _real(self, name: str) -> str:
        # The clients write through symlinks.
        return os.path.realpath(os.path.join(self._folder, os.path.expanduser(name)))


def _worktree_around(path: str) -> str | None:
    while not os.path.lexists(os.path.join(path, ".git")):
        path, name = os.path.split(path)
        if not name:
            return None
    return path


def _take_in_apply(conversation: Conversation, bases: tuple[str, ...]) -> None:
    """Count as the conversation's own the recent apply that left these versions."""
    from gitpatch.journal.store import Journal

    journal = Journal(conversation.workspace)
    for entry in islice(journal.newest_first(), _RECENT_ENTRIES):
        if any(edit.after and edit.after.id.startswith(bases) for edit in entry.edits):
            for revert in (revert for revert in entry.reverts if revert.worktree):
                file = disk.read(os.path.join(conversation.workspace.location.top, revert.path))
                if revert.worktree and revert.worktree[1] == (file and file.fingerprint):
                    before = journal.content(revert.version) if revert.version else None
                    conversation.changed(revert.path, before, file and file.data)
            return
