"""Work out the files without one writer's uncommitted lines, for `undo --all` and `diff --by`."""

import json
import os
from collections.abc import Callable, Iterator
from typing import NamedTuple

from gitpatch.lines.uncommitted import Line, text_of, without
from gitpatch.log.model import Change, Version
from gitpatch.log.store import PENDING, Log
from gitpatch.log.writers import FileWriters, Writers


class Lifted(NamedTuple):
    """A file, and what it would be without some changes."""

    path: str
    now: Version | None
    old_path: str
    version: Version | None
    """Its id is empty if the file is `text`."""
    text: bytes
    changes: list[Change]


def changed_files(writers: Writers, is_named: Callable[[str], bool]) -> list[FileWriters]:
    """Return the named files that have, or may have, uncommitted lines. Ignored ones have none."""
    log = writers.log
    known = log.last_versions()
    paths = {path for path in known if not known[path].is_ignored}
    pending = log.database.rows(f"SELECT DISTINCT path FROM changes WHERE {PENDING}")
    paths |= {os.fsdecode(path) for (path,) in pending} - known.keys()
    writers.worktree.expect(paths)
    head = log.head
    return [writers.of(path, head) for path in sorted(paths) if is_named(path)]


def lifted_files(
    log: Log, is_named: Callable[[str], bool], is_lifted: Callable[[Change], bool]
) -> list[Lifted]:
    """Return each named file that has lines of these changes, without them."""
    writers = Writers(log)
    found = {
        file.path: each
        for file in changed_files(writers, is_named)
        for each in _lifted(writers, file, is_lifted)
    }
    writers.save()
    result = {}
    for path, each in found.items():
        if each.old_path != path and log.last_version(each.old_path) is not None:
            # Another file has its old name now.
            each = each._replace(old_path=path)
        result[path] = each
    moved_back = {each.old_path for each in result.values() if each.old_path != each.path}
    return [each for each in result.values() if each.path not in moved_back]


def _lifted(
    writers: Writers, file: FileWriters, is_lifted: Callable[[Change], bool]
) -> Iterator[Lifted]:
    def lifts(line: Line) -> bool:
        return line.change is not None and is_lifted(writers.change(line.change))

    own = {line.change or 0 for line in (*file.lines, *file.facts) if lifts(line)}
    if not own:
        return
    changes = list(map(writers.change, own))
    yield Lifted(file.path, file.version, *version_without(file, lifts), changes)


def version_without(
    file: FileWriters, lifts: Callable[[Line], bool]
) -> tuple[str, Version | None, bytes]:
    """Return a file's name, version and text without some lines. The id is empty for a text."""
    text = text_of(without(file.lines, lifts))
    facts = dict(
        os.fsdecode(f.text).strip().split(" ", 1) for f in without(file.facts, lifts) if f.text
    )
    # Others' lines keep a file that the writer created.
    exists = bool(text or "blob" in facts or "name" in facts)
    mode = int(facts.get("mode") or (file.version.mode if file.version else 0o100644))
    version = Version(mode, facts.get("blob", "")) if exists else None
    return json.loads(facts["name"]) if "name" in facts and exists else file.path, version, text
