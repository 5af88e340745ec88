"""Apply the overwrite rule to a file that an agent writes in the worktree.

`seen` is the version that the agent knows, and `current` the one that its write replaces. None
stands for a missing file. Each result is an arrived change, as a block from `seen` to `current`.
"""

from collections import Counter

from gitpatch.anchors import split_lines
from gitpatch.engine.files import File, blob_id
from gitpatch.engine.linemap import Block, diff_blocks
from gitpatch.lines.layout import is_layout, same_but_for_layout
from gitpatch.lines.overwrite import Overwrite, find_overwrites
from gitpatch.lines.words import has_conflict, is_conflict_marker, is_rewording, words
from gitpatch.patch.modes import REGULAR

_Version = bytes | None


def overwritten_blocks(
    seen: _Version, own: _Version, current: _Version, result: _Version
) -> list[Block]:
    """Return the arrived changes in whose place `result` holds what `own` does."""
    return [_block(overwrite) for overwrite in _overwrites(seen, own, current, result)]


def lost_to_command(
    seen: _Version, current: _Version, result: _Version, is_certain: bool
) -> list[Block]:
    """Return the arrived changes that a program has overwritten.

    Unlike a whole-file write, a program may have read the live file and only reworked it. So it
    must have put the old text back, or dropped the arrived words. Unless it `is_certain` that the
    program made the change, new text may be anyone's rewrite of their own line, and loses nothing.
    """
    if not is_certain and current and result and is_layout(current, result):
        return []
    old, live, new = (split_lines(data or b"") for data in (seen, current, result))
    # A line that is there as often as before was only moved, as by an import sorter.
    dropped = Counter(live) - Counter(new)
    lost = set()
    for block in overwritten_blocks(seen, seen, current, result):
        was, became = b"".join(old[slice(*block[:2])]), b"".join(live[slice(*block[2:])])
        # A formatter may take back someone's spacing.
        if is_certain or was == became or not is_layout(was, became):
            lost.add(block)
    if not is_certain and result is not None:
        return sorted(lost)
    blocks = diff_blocks(current or b"", result or b"")
    sides = (
        {at: live[at] for b in blocks for at in b.old},
        {at: new[at] for b in blocks for at in b.new},
    )
    relaid = {at for pair in same_but_for_layout(*sides) for at in pair.old}
    for overwrite in _overwrites(seen, result, current, result):
        arrived = [live[at] for at in overwrite.lost]
        introduced = words(arrived) - words(old[at] for at in overwrite.replaced)
        instead = [new[at] for at in overwrite.restored]
        is_reformatted = all(at in relaid or live[at] not in dropped for at in overwrite.lost)
        # In a file that was never seen, an emptied `KEY=` keeps half of the words.
        is_emptied = seen is None and words(instead) < introduced
        is_reworded = is_rewording(introduced, words(instead)) and not is_emptied
        if overwrite == Overwrite() or not (is_reformatted or is_reworded):
            lost.add(_block(overwrite))
    return sorted(lost)


def _overwrites(*versions: _Version) -> list[Overwrite]:
    seen, _, current, _ = versions
    if seen == current:
        return []
    files = (None if v is None else File(v, REGULAR, blob_id(v, "sha1")) for v in versions)
    found = find_overwrites(*files)
    if not has_conflict(current):
        return found
    # Git's conflict markers are nobody's change.
    lines = split_lines(current or b"")
    trimmed = (
        o._replace(lost=tuple(at for at in o.lost if not is_conflict_marker(lines[at])))
        for o in found
    )
    return [kept for kept, whole in zip(trimmed, found, strict=True) if kept.lost or not whole.lost]


def _block(overwrite: Overwrite) -> Block:
    old, new = overwrite.replaced, overwrite.arrived
    return Block(old.start, old.stop, new.start, new.stop)
