"""Tell what an edit tool wrote from whatever else has happened to the file.

Invariant: only a change that the call asked for is logged as its own. Another writer's, or that of
a parallel call, may be in the file as well.
"""

from gitpatch.lines.layout import is_layout
from gitpatch.lines.seen import holds_change, merged
from gitpatch.log.calls import PlannedFile
from gitpatch.log.model import Change, entry_of
from gitpatch.log.scanner import Scanner
from gitpatch.log.store import Log


def own_result(
    log: Log, scanner: Scanner, file: PlannedFile, found: Change, has_ended: bool, may_format: bool
) -> Change | None:
    """Return the call's part of a change that was found, if it has been made."""
    try:
        old, new = (
            log.disk_file(file.path, v, scanner.worktree) for v in (found.before, found.after)
        )
    except LookupError:
        return None
    before, actual = old and old.data, new and new.data
    checked, expected = (log.contents.get(n) if n else None for n in (file.before, file.expected))
    if before != checked and not file.is_whole and before and checked and expected:
        expected = merged(checked, expected, before)
    own = found._replace(
        is_whole=file.is_whole,
        is_blind=file.is_blind,
        is_unchecked=before != checked or not file.is_certain,
    )
    if actual == before or (not has_ended and not file.is_certain):
        return None
    if actual == expected or not file.is_certain or (may_format and has_ended):
        return own
    if actual is None or expected is None or new is None:
        return None
    # Clients differ in what they do with line endings, trailing spaces and quotes.
    if is_layout(actual, expected):
        return own if has_ended or not is_layout(before or b"", expected) else None
    if not has_ended and not holds_change(before or b"", expected, actual):
        return None
    after = scanner.version(file.path, new._replace(data=expected), found.before, is_named=True)
    return None if entry_of(after) == entry_of(found.before) else own._replace(after=after)
