"""Define what the guard has found out about one event. `top` is that of a worktree."""

from typing import TYPE_CHECKING, NamedTuple

from gitpatch.errors import GitPatchError, Notice, Problem
from gitpatch.log.model import Change

if TYPE_CHECKING:
    from gitpatch.engine.linemap import Block
    from gitpatch.guard.edits import Conflict
    from gitpatch.guard.threats import Threat
    from gitpatch.log.losses import Loss
    from gitpatch.log.others import Work


class NewLoss(NamedTuple):
    """A loss that someone has not been told of."""

    top: str
    loss: "Loss"
    blocks: "list[Block]"
    is_ignored: bool


class Dropped(NamedTuple):
    """A whole-file write has dropped lines that its model was never shown."""

    top: str
    change: Change
    lines: int


class Verdict:
    def __init__(self, folder: str, is_command: bool) -> None:
        self.folder = folder
        """Where the model's next command would start."""
        self.is_command = is_command

        # With any of these, the tool must not run.
        self.conflicts: list[Conflict] = []
        self.placeholders: list[tuple[str, str]] = []
        self.threats: list[Threat] = []
        self.rejections: list[Problem] = []
        """Why the commit that the command would make must not be made."""

        # For the model.
        self.losses: list[NewLoss] = []
        self.dropped: list[Dropped] = []
        self.dropped_stashes: list[str] = []
        """The commits of those that are older than the session, and that the log does not know."""
        self.committed: list[Work] = []
        """Others' lines that the command has committed."""
        self.company: list[Work] = []
        """Others' uncommitted work at the start of a session."""

        # For the person.
        self.missing: list[NewLoss] = []
        self.stashed: list[Work] = []
        self.faults: list[GitPatchError] = []
        self.notices: list[Notice] = []
        """What could not be guarded or kept."""

    @property
    def is_denial(self) -> bool:
        return bool(self.conflicts or self.placeholders or self.threats or self.rejections)

    @property
    def is_empty(self) -> bool:
        return not any(found for found in vars(self).values() if isinstance(found, list))
