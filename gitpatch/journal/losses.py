"""Keep the changes that an agent's command has overwritten, until they are back or accepted.

Such a change may never have been committed, so nothing in git could show the loss.
"""

import os
import time
from dataclasses import dataclass, field

from gitpatch.engine.linemap import Block
from gitpatch.journal.copies import LIFETIME, Copies, Copy, item_path, stored_items, write_json
from gitpatch.lines.losses import overwritten_blocks
from gitpatch.repo import disk
from gitpatch.repo.workspace import Workspace, new_id

_FOLDER = "losses"


@dataclass
class Loss:
    """The arrived changes that one write took out of one file."""

    path: str
    conversation: str
    seen: bytes | None
    had: bytes | None
    """The file with those changes."""
    wrote: bytes | None
    blocks: list[Block]
    """The changes, from `seen` to `had`."""
    is_told: bool = False
    is_restored: bool = False
    """The worktree has had them again. The index may still lack them."""
    is_accepted: bool = False
    id: str = field(default_factory=new_id)
    began: float = field(default_factory=time.time)

    def missing_from(self, data: bytes | None) -> list[Block]:
        """Return the changes that this version of the file still overwrites."""
        if data == self.wrote or (data is None and self.had is not None):
            return self.blocks
        versions = ((self.seen, own, self.had, data) for own in (self.seen, self.wrote))
        found = {block for four in versions for block in overwritten_blocks(*four)}
        return [block for block in self.blocks if block in found]

    def missing_from_worktree(self, workspace: Workspace) -> list[Block]:
        if self.is_restored:
            return []
        file = disk.read(os.path.join(workspace.location.top, self.path))
        return self.missing_from(file and file.data)

    def saved_copy(self, workspace: Workspace) -> str | None:
        """Return where the whole file lies as it was before the write."""
        copies = Copies(workspace)
        copy = copies.put_content(self.had)
        return copy and copies.path_of(copy)

    def save(self, workspace: Workspace) -> None:
        copies = Copies(workspace)
        kept = {name: copies.put_content(getattr(self, name)) for name in _VERSIONS}
        write_json(item_path(workspace, _FOLDER, self.id), vars(self) | kept)

    def forget(self, workspace: Workspace) -> None:
        disk.remove(item_path(workspace, _FOLDER, self.id))


_VERSIONS = ("seen", "had", "wrote")


def read_losses(workspace: Workspace) -> list[Loss]:
    """Return the losses, oldest first. One whose copies have expired is dropped."""
    copies = Copies(workspace)
    losses = []
    for item in stored_items(workspace, _FOLDER, LIFETIME):
        try:
            versions = {
                name: copies.content(item[name] and Copy(*item[name])) for name in _VERSIONS
            }
        except LookupError:
            disk.remove(item_path(workspace, _FOLDER, item["id"]))
        else:
            blocks = [Block(*block) for block in item["blocks"]]
            losses.append(Loss(**item | versions | {"blocks": blocks}))
    return losses
