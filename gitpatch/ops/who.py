"""Say who is asking, and which writers `--by` means."""

from collections.abc import Callable
from typing import NamedTuple

from gitpatch.errors import failure
from gitpatch.log.calls import session_call
from gitpatch.log.model import GIT, OUTSIDE, UNNAMED, writer_named
from gitpatch.log.store import Log
from gitpatch.ops.apply.options import agent_of


class Caller(NamedTuple):
    """Whoever has started this process."""

    writer: str | None
    """None outside a session, unless an agent's name is set."""
    agent: str | None
    conversation: str | None = None


def caller_of(log: Log, agent: str | None = None) -> Caller:
    """Return the session whose command is running, or else the agent that is named."""
    agent = agent_of(agent, log.workspace)
    if call := session_call(log):
        return Caller(call.writer, agent or call.agent, call.conversation)
    return Caller(writer_named(agent) if agent else None, agent)


def writers_meant(log: Log, who: str) -> Callable[[str], bool]:
    """Return a test for a writer, for all of a client's sessions, or for `me`."""
    if who == "me":
        me = caller_of(log).writer
        if me is None:
            hint = "pass --by with a writer that `git apply-tagged status` lists, such as outside"
            raise failure("usage", "this is no session of an agent, so `me` is nobody", hint)
        return me.__eq__

    def is_meant(writer: str) -> bool:
        return writer == who or writer.rpartition(":")[0] == who

    known = log.database.rows("SELECT DISTINCT writer FROM steps UNION SELECT writer FROM sessions")
    if who not in (OUTSIDE, GIT, UNNAMED) and not any(is_meant(name) for (name,) in known):
        hint = "`git apply-tagged status` and `log` name the writers"
        raise failure("usage", f"the log has no writer '{who}'", hint)
    return is_meant
