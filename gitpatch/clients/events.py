"""Define what the guard learns from a client, and what it answers, in no client's own terms."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from gitpatch.clients.edits import Edit

Payload = Mapping[str, Any]


class Turn(NamedTuple):
    """The conversation begins, or passes between the user and the model."""

    is_idle: bool = True
    """No tool is running, so a call that is still open will never be reported."""


class Reading(NamedTuple):
    """A tool has shown a file."""

    path: str
    lines: range | None = None
    """0-based. None for all of it."""


class OwnTool(NamedTuple):
    """One of our MCP tools has answered."""

    output: str


class Writing(NamedTuple):
    """A built-in tool is about to change files."""

    edits: "list[Edit]"
    may_format: bool = False
    """The tool may run a formatter on what it writes."""


class Wrote(NamedTuple):
    """That tool has ended."""

    paths: list[str]
    has_failed: bool = False


class Running(NamedTuple):
    """A shell command is about to start."""

    line: str
    marker: dict[str, str]
    """Variables that the client gives its shell."""
    skips_git_hooks: bool = False
    """The client turns off git's hooks in its shell."""


class Finished(NamedTuple):
    """That command has ended, with any status."""

    line: str
    output: str
    project: str = "."
    """The client's own folder, if its shell stays wherever a command has gone."""


Happening = Turn | Reading | OwnTool | Writing | Wrote | Running | Finished


class Event(NamedTuple):
    """One call of a hook."""

    conversation: str
    call: str
    """The same before and after one use of a tool."""
    folder: str
    """Where relative paths start."""
    what: Happening


class Reply(NamedTuple):
    """What the guard has to say. It never grants a permission."""

    denial: str = ""
    context: str = ""
    """For the model, after a tool has run."""
    fault: str = ""
    """For the user: the guard itself has failed."""


class Client(NamedTuple):
    """One client's adapter."""

    read: Callable[[Payload], Event | None]
    """Gives None for a call that needs nothing."""
    answer: Callable[[Payload, Reply], dict[str, Any]]


def text_in(value: object) -> str:
    """Return all the text of a tool's response, whatever its shape."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return "\n".join(map(text_in, value))
    return value if isinstance(value, str) else ""


def is_our_tool(name: str) -> bool:
    """Whether this is a tool of our MCP server. Each client spells its name in another way."""
    return "apply_tagged_" in name.replace("-", "_")
