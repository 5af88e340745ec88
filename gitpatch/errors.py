"""Typed failures. Each names the place, the cause and the remedy."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

Pattern = str | re.Pattern[str]

_UNREADABLE = frozenset({"empty", "parse", "truncated", "too-large", "usage"})
_ENVIRONMENT = frozenset({"io", "locked"})


class Problem(NamedTuple):
    """One reason why nothing was written, with what a retry needs."""

    code: str
    message: str
    hint: str | None = None
    path: str | None = None
    hunk: int | None = None
    """1-based, within the file's section."""
    line: int | None = None
    """In the file, or in the patch if the patch is unreadable."""
    expected: str | None = None
    actual: str | None = None
    base: str | None = None
    """The blob id of the live file."""
    lines: tuple[str, ...] = ()
    """The live lines around the place, as `42#VKM|text`."""
    candidates: tuple[int, ...] = ()
    """The lines at which the hunk's old text starts now."""


class Notice(NamedTuple):
    """A warning that did not stop the work."""

    code: str
    message: str


class GitPatchError(Exception):
    """The base of every expected failure."""

    exit_status = 1
    wrote_nothing = True
    """False only if a rollback failed too. The next command then finishes it."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = problems
        self.warnings: tuple[Notice, ...] = ()

    def __str__(self) -> str:
        shown = [f"{p.path}: {p.message}" if p.path else p.message for p in self.problems[:5]]
        rest = len(self.problems) - len(shown)
        return "; ".join([*shown, f"and {rest} more"] if rest else shown)

    @property
    def code(self) -> str:
        return self.problems[0].code


class RefusedError(GitPatchError):
    """The request was understood, but does not fit the files or the policy."""


class InputError(GitPatchError):
    """The patch is unreadable, or the options make no sense."""

    exit_status = 2


class EnvironmentFailure(GitPatchError):
    """The disk, a lock or git failed."""

    exit_status = 3


def failure(
    code: str,
    message: str,
    hint: str | None = None,
    *,
    path: str | None = None,
    line: int | None = None,
) -> GitPatchError:
    """Build the error of the class that `code` belongs to."""
    problem = Problem(code, message, hint, path, line=line)
    if code in _UNREADABLE:
        return InputError(problem)
    return EnvironmentFailure(problem) if code in _ENVIRONMENT else RefusedError(problem)


def io_failure(error: OSError, path: str | None = None) -> GitPatchError:
    """Turn an error of the operating system into ours. `path` names the file to blame."""
    name = path or error.filename
    return failure(
        "io",
        error.strerror or str(error),
        "check the path, its permissions and the free disk space, then try again",
        path=None if name is None else str(name),
    )


@contextmanager
def typed_failures() -> Iterator[None]:
    """Turn what the operating system throws into a `GitPatchError`."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise io_failure(error) from error
    except MemoryError:
        raise failure(
            "too-large", "the input does not fit in memory", "split it, or allow more memory"
        ) from None


@contextmanager
def with_warnings(warnings: list[Notice]) -> Iterator[None]:
    """Attach the warnings so far to an error that ends the block."""
    try:
        yield
    except GitPatchError as error:
        error.warnings = tuple(dict.fromkeys((*warnings, *error.warnings)))
        raise


def compile_pattern(pattern: Pattern, source: str) -> re.Pattern[str]:
    """Compile a user's regular expression. `source` names the option, for the error."""
    try:
        return re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        hint = "write a regular expression as Python's `re` reads it"
        raise failure("usage", f"{source} '{pattern}' is not valid: {error}", hint) from None
