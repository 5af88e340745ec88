"""The options of an apply, and their defaults in git's config."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from gitpatch.engine.policy import Policy
from gitpatch.errors import Problem, RefusedError, failure
from gitpatch.repo.workspace import Workspace

Pattern = str | re.Pattern[str]


class Options(NamedTuple):
    """None leaves a choice to the config key `applyTagged.<name>`."""

    with_index: bool = False
    cached: bool = False
    check: bool = False
    reverse: bool = False
    strip: int | None = None
    directory: str | None = None
    allow: Sequence[Pattern] = ()
    relocate: bool | None = None
    strict: bool | None = None
    recount: bool | None = None
    unidiff_zero: bool | None = None
    keep_empty: bool | None = None
    literal: bool | None = None
    message: str | None = None
    agent: str | None = None


def policy_of(options: Options, workspace: Workspace) -> Policy:
    return Policy(
        choose(options.relocate, "relocate", workspace),
        choose(options.strict, "strict", workspace),
        choose(options.unidiff_zero, "unidiffZero", workspace),
        choose(options.keep_empty, "keepEmpty", workspace),
        choose(options.literal, "literal", workspace),
        workspace.limits,
    )


def choose(given: bool | None, key: str, workspace: Workspace) -> bool:
    return workspace.config.flag(f"applyTagged.{key}") if given is None else given


def agent_of(options: Options, workspace: Workspace) -> str | None:
    return (
        options.agent
        or os.environ.get("GIT_APPLY_TAGGED_AGENT")
        or workspace.config.get("applyTagged.agent")
    )


def check_allowed(paths: Iterable[str], options: Options, workspace: Workspace) -> None:
    """A path must match one pattern of `--allow`, and one of the config."""
    filters: list[tuple[str, Sequence[Pattern], Callable[[str], str]]] = [
        ("--allow", options.allow, workspace.place.from_current_directory),
        ("applyTagged.allow", workspace.config.all("applyTagged.allow"), str),
    ]
    problems: dict[str, Problem] = {}
    for source, patterns, spell in filters:
        compiled = [compile_pattern(pattern, source) for pattern in patterns]
        for path in paths if compiled else ():
            if not any(pattern.search(spell(path)) for pattern in compiled):
                shown = " or ".join(pattern.pattern for pattern in compiled)
                message = f"is not allowed by {source} ({shown})"
                problems[path] = Problem(
                    "denied", message, "leave this file out of the patch", path
                )
    if problems:
        raise RefusedError(*problems.values())


def compile_pattern(pattern: Pattern, source: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        hint = "write a regular expression as Python's `re` reads it"
        raise failure("usage", f"{source} '{pattern}' is not valid: {error}", hint) from None
