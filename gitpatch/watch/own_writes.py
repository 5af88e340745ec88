"""Keep what an apply writes from counting as the work of a running command, or as an arrival."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from gitpatch.repo.transaction import Write
from gitpatch.repo.workspace import Workspace
from gitpatch.watch.running import enclosing_commands, move_copies_forward


@contextmanager
def own_write(workspace: Workspace, writes: Sequence[Write]) -> Iterator[None]:
    """Wrap a write to the worktree. The caller holds its lock."""
    if enclosing_commands(workspace):
        from gitpatch.watch.commands import record_enclosing_commands

        record_enclosing_commands(workspace, [write.path for write in writes])
    yield
    note_own_write(workspace, writes)


def note_own_write(workspace: Workspace, writes: Sequence[Write]) -> None:
    """Tell the running commands of a write, and the conversation that asked for it."""
    # The write stands, and its exit status must say so.
    with suppress(OSError):
        move_copies_forward(workspace, [write.path for write in writes])
        for command in enclosing_commands(workspace)[:1]:
            if command.conversation:
                from gitpatch.watch.conversation import Conversation

                conversation = Conversation(workspace, command.conversation)
                for path, old, new in writes:
                    conversation.changed(path, old and old.data, new and new.data)
                conversation.save()
