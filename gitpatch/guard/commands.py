"""Judge a shell command before it runs, and look at what it has done afterwards."""

import os
import stat

from gitpatch.anchors import to_bytes
from gitpatch.clients import events
from gitpatch.guard import targets
from gitpatch.guard.readings import contents, note_output
from gitpatch.guard.shell import actions
from gitpatch.guard.shell.effects import Effects, effects_of
from gitpatch.guard.shell.output import Output
from gitpatch.guard.verdict import Verdict
from gitpatch.guard.visit import Visit
from gitpatch.guard.writes import checked_edits
from gitpatch.log.calls import Call, close_call, save_call
from gitpatch.log.catch_up import end_call
from gitpatch.log.conversation import Conversation
from gitpatch.log.model import Version
from gitpatch.log.scanner import status_of
from gitpatch.log.sessions import backdate_session
from gitpatch.log.store import Log
from gitpatch.repo import disk


def begin_command(visit: Visit, running: events.Running) -> None:
    effects = effects_of(running.line, visit.folder)
    opened = []
    for conversation in visit.conversations(effects.places):
        log = conversation.log
        call = visit.new_call(conversation, "command")
        call.marker, call.skips_git_hooks = running.marker, running.skips_git_hooks
        with visit.going_on():
            targets.prepare(log, call, effects)
            visit.take_in(conversation)
        cleans_ignored = _judge(conversation, effects, visit.verdict)
        for folder, patch in effects.patches:
            from gitpatch.clients.envelope import envelope_edits

            checked_edits(visit, conversation, folder, envelope_edits(patch))
        if running.skips_git_hooks and "commit" in effects.git_verbs:
            files = _foreseen_commit(log, effects)
            may_stage = any(isinstance(action, actions.Stage) for action in effects.actions)
            visit.verdict.rejections += visit.hooks.before(log, call.writer, files, may_stage)
        if not (visit.verdict.is_denial or visit.verdict.faults):
            targets.open_call(log, call, effects, cleans_ignored)
            opened.append(log.workspace.location.top)
    for log in visit.logs(opened if visit.verdict.is_denial else ()):
        if call_there := visit.running_call(log):
            close_call(log, call_there)


def end_command(visit: Visit, finished: events.Finished) -> None:
    effects = effects_of(finished.line, visit.folder)
    ended = None
    # The command may have left the worktree in which it began, also for one that it has added.
    for conversation in visit.conversations([finished.project, *effects.places]):
        log = conversation.log
        if call := visit.running_call(log) or (ended and _in_new_worktree(log, ended)):
            ended = call
            end_call(log, call)
            _look_back(visit, conversation, call, "commit" in effects.git_verbs)
        visit.report_losses(conversation)
        output = Output(to_bytes(finished.output))
        for path, data in contents(conversation, effects.printed):
            if output.has_whole(data) and (call is None or _is_older(log, path, call)):
                if conversation.may_keep(path):
                    conversation.saw(path, data)
                else:
                    conversation.saw_without_keeping(path, data)
        folders = [*effects.folders, log.workspace.location.top]
        note_output(conversation, effects.named, folders, finished.output)
        if call and call.skips_git_hooks:
            visit.hooks.after(log, call)


def _judge(conversation: Conversation, effects: Effects, verdict: Verdict) -> bool:
    """Add to the verdict what the command would take from others.

    Return whether it has git delete ignored files.
    """
    if not any(isinstance(action, actions.Destructive) for action in effects.actions):
        return False
    from gitpatch.guard.edits import Guard
    from gitpatch.guard.forecast import Forecast
    from gitpatch.guard.threats import JUDGED_FILES, threat_of
    from gitpatch.log.others import Others

    log = conversation.log
    forecast, others = Forecast(log, effects.actions), Others(log, conversation.writer)
    threat = threat_of(others, forecast)
    verdict.threats += [threat] if threat else []
    replaced = [path for path in forecast.replaced if status_of(log, path)]
    judged = set(replaced) - log.ignored(replaced) - set(threat.paths if threat else ())
    guard = Guard(conversation)
    for path in sorted(judged)[:JUDGED_FILES]:
        guard.check_by_name(path, forecast.replaced[path])
    verdict.conflicts += guard.conflicts
    verdict.placeholders += guard.placeholders
    return bool(forecast.cleaned)


def _foreseen_commit(log: Log, effects: Effects) -> dict[str, Version | None]:
    """Return the files that the command would commit."""
    from gitpatch.guard.forecast import Forecast

    return Forecast(log, effects.actions, to_the_end=True).committed


def _look_back(visit: Visit, conversation: Conversation, call: Call, commits: bool) -> None:
    """Note the stashes that a command has dropped, and others' lines that it has committed."""
    if call.stashes:
        from gitpatch.guard.losses import note_dropped_stashes

        visit.verdict.dropped_stashes += note_dropped_stashes(conversation, call)
    if commits and call.head and call.head != conversation.log.head:
        from gitpatch.guard.company import committed_work
        from gitpatch.log.others import Others

        visit.verdict.committed += committed_work(Others(conversation.log, call.writer), call.head)


def _in_new_worktree(log: Log, call: Call) -> Call | None:
    """Open a command's call in a worktree that was added while it ran. Nobody else was there."""
    link = disk.status(os.path.join(log.workspace.location.top, ".git"))
    if log.head or not (link and stat.S_ISREG(link.st_mode) and disk.changed_at(link) > call.began):
        return None
    there = Call(
        call.key, call.writer, call.agent, call.conversation, writes_all=True, model=call.model
    )
    with log.locked():
        save_call(log, there)
        backdate_session(log, call.writer, call.began)
    return there


def _is_older(log: Log, path: str, call: Call) -> bool:
    """Whether a file is as the command found it. Else it may have been printed before that."""
    found = status_of(log, path)
    return found is not None and disk.changed_at(found) < call.began
