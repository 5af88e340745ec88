"""Keep the lines of ignored files, which may be secrets, out of an apply's result and refusal."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from gitpatch.errors import RefusedError
from gitpatch.log.store import Log
from gitpatch.ops.apply.results import FileResult

_HINT = "the file is ignored by git, so its lines are not shown here; read it again"


def unquoted(files: tuple[FileResult, ...], log: Log | None) -> tuple[FileResult, ...]:
    """Return the results, with no lines for the ignored files."""
    ignored = _ignored(log, (file.path for file in files if file.action != "create"))
    return tuple(
        file._replace(hunks=tuple(hunk._replace(lines=()) for hunk in file.hunks))
        if file.path in ignored
        else file
        for file in files
    )


@contextmanager
def without_ignored_lines(log: Log | None) -> Iterator[None]:
    """Take their lines out of a refusal."""
    try:
        yield
    except RefusedError as error:
        ignored = _ignored(
            log, (p.path for p in error.problems if p.path and (p.lines or p.actual))
        )
        error.problems = error.args = tuple(
            p._replace(lines=(), expected=None, actual=None, hint=_HINT) if p.path in ignored else p
            for p in error.problems
        )
        raise


def _ignored(log: Log | None, paths: Iterable[str]) -> set[str]:
    return log.ignored(paths) if log and log.workspace.has_worktree else set()
