"""Group records by the file that they follow, through renames and copies."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby

from gitpatch.records.record import Record


@dataclass
class Thread:
    start: str | None
    """The file's path before the records. None if another file had that path."""
    end: str | None
    """Its path after them. None if another file took that path."""
    records: list[Record]
    inherited: int = 0
    """For a copy: how many of the records were made on its source, before the copying."""
    is_copy: bool = False


def follow(records: Iterable[Record]) -> list[Thread]:
    """`records` must be in order."""
    threads: list[Thread] = []
    live: dict[str, Thread] = {}
    vacated: set[str] = set()

    def thread_at(path: str, creates: bool = False) -> Thread:
        if path not in live:
            live[path] = Thread(None if creates and path in vacated else path, path, [])
            threads.append(live[path])
        return live[path]

    for _, group in groupby(records, key=lambda record: record.order):
        # The records of one step all read the files as they were before it.
        step = list(group)
        arriving = []
        for record in step:
            if record.action == "copy" and record.source:
                origin = live.get(record.source) or Thread(record.source, None, [])
                copy = Thread(origin.start, None, [*origin.records], len(origin.records), True)
                threads.append(copy)
                arriving.append((record, copy))
        for record in step:
            if record.action == "rename" and record.source:
                arriving.append((record, thread_at(record.source)))
                del live[record.source]
                vacated.add(record.source)
        for record in sorted(step, key=lambda record: record.action != "delete"):
            if not record.source:
                thread_at(record.path, record.action == "create").records.append(record)
        for record, thread in arriving:
            if record.path in live:
                live[record.path].end = None
            thread.records.append(record)
            thread.end = record.path
            live[record.path] = thread
    return threads
