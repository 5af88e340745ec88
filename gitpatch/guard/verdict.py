"""Define what the guard has found out about one event. `top` is that of a worktree."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from gitpatch.engine.linemap import Block
from gitpatch.errors import GitPatchError, Notice, Problem
from gitpatch.log.model import Change

if TYPE_CHECKING:
    from gitpatch.guard.edits import Conflict
    from gitpatch.guard.threats import Threat
    from gitpatch.log.losses import Loss
    from gitpatch.log.others import Work


class NewLoss(NamedTuple):
    """A loss that someone has not been told of."""

    top: str
    loss: "Loss"
    blocks: list[Block]
    is_ignored: bool


class Dropped(NamedTuple):
    """A whole-file write has dropped lines that its model was never shown."""

    top: str
    change: Change
    lines: int


@dataclass
class Verdict:
    folder: str
    """Where the model's next command would start."""
    is_command: bool = False

    # With any of these, the tool must not run.
    conflicts: "list[Conflict]" = field(default_factory=list)
    placeholders: list[tuple[str, str]] = field(default_factory=list)
    threats: "list[Threat]" = field(default_factory=list)
    rejections: list[Problem] = field(default_factory=list)
    """Why the commit that the command would make must not be made."""

    # For the model.
    losses: list[NewLoss] = field(default_factory=list)
    dropped: list[Dropped] = field(default_factory=list)
    dropped_stashes: list[str] = field(default_factory=list)
    """The commits of those that are older than the session, and that the log does not know."""
    committed: "list[Work]" = field(default_factory=list)
    """Others' lines that the command has committed."""
    company: "list[Work]" = field(default_factory=list)
    """Others' uncommitted work at the start of a session."""

    # For the person.
    missing: list[NewLoss] = field(default_factory=list)
    stashed: "list[Work]" = field(default_factory=list)
    faults: list[GitPatchError] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    """What could not be guarded or kept."""

    @property
    def is_denial(self) -> bool:
        return bool(self.conflicts or self.placeholders or self.threats or self.rejections)
