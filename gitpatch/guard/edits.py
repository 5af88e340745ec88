"""Decide, before an agent's own tool writes, whether it would lose or miss an arrived change."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from gitpatch.clients.edits import Edit, WholeFile
from gitpatch.engine.linemap import Block
from gitpatch.lines.quotes import changes_in_the_way
from gitpatch.lines.seen import with_own_change
from gitpatch.log.calls import PlannedFile
from gitpatch.log.conversation import Conversation

Action = Literal["write", "delete", "edit"]


class Conflict(NamedTuple):
    """Why an edit of one file is denied."""

    path: str
    action: Action
    seen: bytes | None
    current: bytes | None
    blocks: list[Block]
    """The arrived changes in its way."""
    is_ignored: bool


class LocatedEdit(NamedTuple):
    """An edit, with its paths from the top of the worktree."""

    edit: Edit
    path: str
    moved_to: str | None


@dataclass
class _FileInCall:
    """A file as the edits so far leave it, and as their author believes it to be."""

    before: bytes | None
    current: bytes | None
    seen: bytes | None
    is_certain: bool = True
    is_whole: bool = False
    is_blind: bool = False


class Guard:
    """Checks the edits of one call in turn."""

    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self._files: dict[str, _FileInCall] = {}
        self.conflicts: list[Conflict] = []
        self.unguarded: list[str] = []
        """The files that are too large to check, or unreadable."""

    def check(self, edits: Sequence[LocatedEdit]) -> None:
        """Collect the conflicts."""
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
                self.unguarded.append(path)

    def plan(self) -> list[PlannedFile]:
        """Store what the call will write."""
        keep = self._conversation.keep
        return [
            PlannedFile(
                path,
                (old := keep(f.before)),
                keep(f.current, old),
                f.is_certain,
                f.is_whole,
                f.is_blind,
            )
            for path, f in self._files.items()
        ]

    def _deny(self, path: str, action: Action, file: _FileInCall, blocks: list[Block]) -> None:
        is_ignored = bool(self._conversation.log.ignored([path]))
        self.conflicts.append(Conflict(path, action, file.seen, file.current, blocks, is_ignored))

    def _write_whole(self, path: str, content: bytes | None) -> None:
        file = self._file(path)
        if content is None:
            # To name a file is enough to delete what is presumed to be one's own.
            me = self._conversation.writer
            file.seen = self._conversation.with_lines_of(
                path, file.seen, file.current, lambda change: change.writer == me
            )
        if file.seen != file.current:
            self._check_whole(path, file, content)
        file.current = file.seen = content
        file.is_whole = True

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
            self._deny(path, "delete" if content is None else "write", file, blocks)
            if file.current is None:
                # There is nothing left to read, so the denial tells all.
                conversation.saw(path, None)
            elif own and not self.conflicts[-1].is_ignored:
                conversation.was_denied(path, file.seen, file.current, own)

    def _edit_in_place(self, edit: Edit, path: str, moved_to: str | None) -> None:
        file = self._file(path)
        seen, current = file.seen or b"", file.current or b""
        result, quotations, is_certain = edit.predict(file.current, must_place=seen != current)
        if seen != current and (blocks := changes_in_the_way(seen, current, quotations)):
            self._deny(path, "edit", file, blocks)
        is_blind = any(quotation.is_everywhere for quotation in quotations)
        known = result and with_own_change(seen, current, result, False, is_blind)
        file.is_blind |= is_blind
        if moved_to not in (None, path) and moved_to and is_certain:
            self._write_whole(moved_to, result)
            self._file(moved_to).seen, self._file(moved_to).is_whole = known, False
            result = known = None
        file.current, file.seen = result, known
        file.is_certain &= is_certain

    def _file(self, path: str) -> _FileInCall:
        if path not in self._files:
            current = self._conversation.live(path)
            seen = self._conversation.version_seen(path, current)
            self._files[path] = _FileInCall(current, current, seen)
        return self._files[path]
