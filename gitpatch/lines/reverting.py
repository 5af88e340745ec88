"""Take one change out of a later version, as `git revert` does."""

from gitpatch.anchors import split_lines
from gitpatch.engine.linemap import Block, diff_blocks, overlap
from gitpatch.lines.uncommitted import Line, text_of


def reverted(before: bytes, after: bytes, current: bytes) -> bytes | None:
    """Return `current` without the change from `before` to `after`.

    None if a later change touches the same lines. Neighbouring ones are no conflict.
    """
    # A line that was the last one has not changed by getting an ending.
    old, made, now = (_ended(text) for text in (before, after, current))
    sides = [
        (block, lines[block.new_start : block.new_end])
        for text, lines in ((old, split_lines(before)), (now, split_lines(current)))
        for block in diff_blocks(made, text)
    ]
    sides.sort(key=lambda side: side[0][:2])
    kept = split_lines(after)
    lines: list[bytes] = []
    last = Block(-1, 0, 0, 0)
    for block, new in sides:
        if overlap(last.old, block.old) or last[:2] == block[:2]:
            return None
        lines += kept[last.old_end : block.old_start] + new
        last = block
    return text_of(map(Line, lines + kept[last.old_end :]))


def _ended(text: bytes) -> bytes:
    return text + b"\n" if text and not text.endswith(b"\n") else text
