"""Decide, before an agent's own tool writes, whether it would lose or miss an arrived change."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from gitpatch.clients.edits import Edit, WholeFile
from gitpatch.engine.linemap import Block
from gitpatch.lines.quotes import changes_in_the_way
from gitpatch.lines.seen import with_own_change
from gitpatch.watch.conversation import Conversation
from gitpatch.watch.open_calls import PlannedFile


class Conflict(NamedTuple):
    """Why an edit of one file is denied."""

    path: str
    action: Literal["write", "delete", "edit"]
    seen: bytes | None
    current: bytes | None
    blocks: list[Block]
    """The arrived changes in its way."""


class LocatedEdit(NamedTuple):
    """An edit, with its paths from the top of the worktree."""

    edit: Edit
    path: str
    moved_to: str | None


@dataclass
class _FileInCall:
    """A file as the edits so far leave it, and as their author believes it to be."""

    planned: PlannedFile
    current: bytes | None
    seen: bytes | None


class Guard:
    """Checks the edits of one call in turn."""

    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self._files: dict[str, _FileInCall] = {}
        self.conflicts: list[Conflict] = []

    def check(self, edits: Sequence[LocatedEdit]) -> list[PlannedFile]:
        """Collect the conflicts, and return what the call will write if there is none."""
        for number, (edit, path, moved_to) in enumerate(edits, 1):
            try:
                if not isinstance(edit, WholeFile):
                    self._edit_in_place(edit, path, moved_to)
                # To delete a file and add it again is to write it once.
                elif not any(
                    e.path == path and isinstance(e.edit, WholeFile) for e in edits[number:]
                ):
                    self._write_whole(path, edit.content)
            except LookupError:
                # The file is too large to keep, or unreadable.
                continue
        for file in self._files.values():
            file.planned.expected = self._conversation.copies.put_content(file.current)
            file.planned.known = self._conversation.copies.put_content(file.seen)
        return [file.planned for file in self._files.values()]

    def _write_whole(self, path: str, content: bytes | None) -> None:
        file = self._file(path)
        if file.seen != file.current:
            self._check_whole(path, file, content)
        file.current = file.seen = content
        file.planned.is_whole = True

    def _check_whole(self, path: str, file: _FileInCall, content: bytes | None) -> None:
        from gitpatch.lines.losses import overwritten_blocks

        conversation = self._conversation
        # After a denial, text that is neither side's was written with the arrived lines in view.
        denied = file.current and content and conversation.denied_result(path, file.current)
        own = denied or content
        blocks = overwritten_blocks(file.seen, content, file.current, content)
        if own != content:
            blocks = [
                b for b in overwritten_blocks(file.seen, own, file.current, content) if b in blocks
            ]
        if blocks:
            action: Literal["write", "delete"] = "delete" if content is None else "write"
            self.conflicts.append(Conflict(path, action, file.seen, file.current, blocks))
            if file.current is None:
                # There is nothing left to read, so the denial tells all.
                conversation.saw(path, None)
            elif own:
                conversation.was_denied(path, file.current, own)

    def _edit_in_place(self, edit: Edit, path: str, moved_to: str | None) -> None:
        file = self._file(path)
        seen, current = file.seen or b"", file.current or b""
        result, quotations, is_certain = edit.predict(file.current, must_place=seen != current)
        if seen != current and (blocks := changes_in_the_way(seen, current, quotations)):
            self.conflicts.append(Conflict(path, "edit", file.seen, file.current, blocks))
        is_blind = any(quotation.is_everywhere for quotation in quotations)
        known = result and with_own_change(seen, current, result, False, is_blind)
        file.planned.is_blind |= is_blind
        if moved_to not in (None, path) and moved_to and is_certain:
            self._write_whole(moved_to, result)
            self._file(moved_to).seen = known
            result = known = None
        file.current, file.seen = result, known
        file.planned.is_certain &= is_certain

    def _file(self, path: str) -> _FileInCall:
        if path not in self._files:
            copies = self._conversation.copies
            before = copies.take(path)
            current = copies.content(before)
            seen = self._conversation.version_seen(path, current)
            self._files[path] = _FileInCall(PlannedFile(path, before), current, seen)
        return self._files[path]
