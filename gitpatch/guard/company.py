"""Find others' work to tell a model of: what is there at its start, and what it has committed."""

from itertools import islice

from gitpatch.log.model import as_version
from gitpatch.log.others import Others, Work, uncommitted_paths
from gitpatch.repo import history

_COUNTED_FILES = 100


def present_work(others: Others) -> list[Work]:
    """Return others' uncommitted work, in the first hundred files that have some."""
    files = map(others.file, filter(others.have_changed, uncommitted_paths(others.log)))
    found = (others.work(file.path, (file.lines, file.facts)) for file in files)
    work = list(islice(filter(None, found), _COUNTED_FILES))
    others.save()
    return work


def committed_work(others: Others, since: str | None) -> list[Work]:
    """Return others' lines in the commits that were made since HEAD was at `since`."""
    repository = others.log.repository
    work: list[Work] = []
    for old, new, reason in history.moves_between(repository, since, others.log.head):
        if reason.startswith("commit") and not reason.startswith("commit (merge)"):
            deltas = history.tree_deltas(repository, old, new)
            work += others.in_commit(old, {d.new_path: as_version(d.new) for d in deltas})
    return work
