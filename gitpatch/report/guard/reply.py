"""Put the guard's answer together: a denial, words for the model, and words for the person."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from gitpatch.clients.events import Reply
from gitpatch.errors import GitPatchError
from gitpatch.escapes import clipped, safe
from gitpatch.guard.verdict import NewLoss, Verdict
from gitpatch.report.guard.denials import denial_lines
from gitpatch.report.guard.quoting import LISTED_FILES, NOT_QUOTED, changes, named, totals
from gitpatch.report.guard.spelling import ShellView
from gitpatch.report.style import count, listed

# Claude Code cuts a hook's text at 10,000 characters.
_ROOM = 7000


def reply_for(verdict: Verdict) -> Reply:
    quoted = len(verdict.conflicts) + len(verdict.losses) + LISTED_FILES * bool(verdict.threats)
    room = _ROOM // min(quoted or 1, LISTED_FILES) - 500
    denial = list(denial_lines(verdict, room))
    if denial:
        denial.append(
            "No part of the command was run. " * verdict.is_command + "Nothing was written."
        )
    parts = denial, _for_the_model(verdict, room), dict.fromkeys(_for_the_person(verdict))
    return Reply(*map("\n".join, parts))


def fault_text(error: Exception) -> str:
    """Tell the person that the guard itself has failed."""
    if isinstance(error, GitPatchError):
        cause, hint = str(error), error.problems[0].hint
    else:
        cause = f"{type(error).__name__}: {error}"
        hint = "if the client was upgraded, upgrade git apply-tagged too"
    return clipped(safe(f"git apply-tagged did not guard or record this call: {cause}; {hint}"))


def _for_the_model(verdict: Verdict, room: int) -> Iterator[str]:
    if verdict.company:
        yield f"git apply-tagged: others have uncommitted work here: {totals(verdict.company)}."
        yield (
            "`git apply-tagged commit -m MESSAGE` commits only your own lines, and "
            "`git apply-tagged undo --all` discards only your own.\n"
            "`git apply-tagged status` shows whose lines each file has."
        )
    if verdict.committed:
        yield f"git apply-tagged: that commit also holds others' work: {totals(verdict.committed)}."
    if verdict.losses:
        yield from _losses(verdict.losses, verdict.folder, room)
    for top, change, lines in verdict.dropped:
        restore = ShellView(top, verdict.folder).command(
            f"restore {change.step.number}", [change.path]
        )
        yield safe(
            f"git apply-tagged: this write dropped {count(lines, 'line')} of {change.path} that "
            f"you were never shown. If that was not meant, {restore} gives the file as it was."
        )
    for stash in verdict.dropped_stashes:
        yield (
            "git apply-tagged: your command dropped a stash that is older than your session. "
            f"Unless the user wants it gone, run `git stash store -m Restored {stash}`."
        )


def _losses(losses: Sequence[NewLoss], folder: str, room: int) -> Iterator[str]:
    for _, loss, blocks, is_ignored in losses[:LISTED_FILES]:
        whose = f"the work of {named(loss.writers)} in" if loss.writers else "someone's change to"
        if loss.is_presumed:
            opening = f"while your command ran, {whose} {safe(loss.path)} was taken back"
            yield f"git apply-tagged: {opening}. Your command may be the cause."
        else:
            unseen = ", made since you last saw the file" * loss.stops_anyone
            yield f"git apply-tagged: you have just overwritten {whose} {safe(loss.path)}{unseen}."
        more = "see git apply-tagged log -p"
        yield from [NOT_QUOTED] if is_ignored else changes(loss.seen, loss.had, blocks, room, more)
    if rest := losses[LISTED_FILES:]:
        yield f"Changes were also lost in: {listed([new.loss.path for new in rest], 50)}"
    certain = [new for new in losses if not new.loss.is_presumed]
    opening = "Put that change back" if certain else "If it is, put that change back"
    yield f"{opening}: {_restore(losses, folder)} gives the files as they were."
    if stopping := [new for new in certain if not new.is_ignored]:
        accept = ShellView(stopping[0].top, folder).command(
            "accept", [n.loss.path for n in stopping]
        )
        yield safe(f"Until then a commit is rejected, unless the user wants it gone: {accept}.")


def _restore(losses: Sequence[NewLoss], folder: str) -> str:
    """Return one command line that brings all these back."""
    commands = []
    newest_first = sorted(losses, key=lambda new: (new.top, -new.loss.change.step.number))
    for (top, step), own in groupby(newest_first, lambda n: (n.top, n.loss.change.step.number)):
        paths = [new.loss.change.old_path or new.loss.change.path for new in own]
        commands.append(ShellView(top, folder).command(f"restore {step}", paths)[1:-1])
    return safe(f"`{' && '.join(commands)}`")


def _for_the_person(verdict: Verdict) -> Iterator[str]:
    yield from map(fault_text, verdict.faults[:1])
    yield from (clipped(safe(f"git apply-tagged: {notice.message}")) for notice in verdict.notices)
    if missing := verdict.missing:
        writers = sorted({writer for new in missing for writer in new.loss.writers})
        whose = f"Work by {named(writers)}" if writers else "Someone's change"
        cause = "during" if all(new.loss.is_presumed for new in missing) else "through"
        paths = listed([new.loss.path for new in missing])
        yield (
            f"git apply-tagged: {whose} went missing from {paths}, {cause} a command of this "
            f"session. {_restore(missing, verdict.folder)} brings it back."
        )
    if verdict.stashed:
        yield (
            f"git apply-tagged: this session has left others' work in a stash: "
            f"{totals(verdict.stashed)}. `git stash pop` brings it back."
        )
