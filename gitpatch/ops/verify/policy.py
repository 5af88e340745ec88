"""Define what a team may demand of a commit, and read that from its `.gitapplytagged`."""

import os
import re
from bisect import bisect_right
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from gitpatch.anchors import split_lines
from gitpatch.errors import GitPatchError, failure
from gitpatch.repo import disk
from gitpatch.repo.config import as_boolean
from gitpatch.repo.git import Git, GitResult, nul_split
from gitpatch.repo.interface import Repository
from gitpatch.repo.sources import TreeSource

FILE = ".gitapplytagged"


class Demands(NamedTuple):
    """The policy of one run of `verify`. None leaves a demand open."""

    require: bool = False
    require_author: Sequence[str] = ()
    min_coverage: float | None = None
    require_agents: bool | None = None
    max_uncovered: int | None = None
    agent_patterns: Sequence[str] = ()
    excuse: str | None = None
    """Why a missing record or too little coverage is only a warning in this run."""

    def over(self, other: "Demands") -> "Demands":
        """Return these demands, with the open ones taken from `other`."""
        defaults = self._field_defaults
        return other._replace(**{k: v for k, v in self._asdict().items() if v != defaults[k]})

    @property
    def limits_coverage(self) -> bool:
        return bool(self.min_coverage) or self.max_uncovered is not None

    @property
    def only_overwrites(self) -> bool:
        return self.require_agents is False and not (self.require or self.require_author)


CI_DEFAULTS = Demands(require_agents=True)


def as_percentage(text: str) -> float | None:
    """Read a number from 0 to 100. None if it is not one."""
    is_number = re.fullmatch(r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)%?", text.strip())
    return value if is_number and (value := float(text.strip(" %"))) <= 100 else None


def _as_count(text: str) -> int | None:
    return int(text) if re.fullmatch("[0-9]{1,18}", text) else None


def _as_pattern(text: str) -> str | None:
    try:
        return re.compile(text).pattern or None
    except (re.error, OverflowError, RecursionError):
        return None


class _Key(NamedTuple):
    name: str
    field: str
    read: Callable[[str], Any]
    wanted: str


_KEYS = (
    _Key("verify.requireAgents", "require_agents", as_boolean, "true or false"),
    _Key("verify.maxUncovered", "max_uncovered", _as_count, "a whole number"),
    _Key("verify.minCoverage", "min_coverage", as_percentage, "a number from 0 to 100"),
    _Key("verify.agentPattern", "agent_patterns", _as_pattern, "a regular expression"),
)


def policy_of(repository: Repository, commit: str | None, where: str = "") -> Demands:
    """Return a commit's policy. An error calls the file `where:.gitapplytagged`."""
    file = TreeSource.of_commit(repository, commit).read(FILE)
    return _read(repository.git, file.data, f"{where}:{FILE}".lstrip(":")) if file else Demands()


def own_policy(repository: Repository) -> Demands:
    """Return the policy in the worktree, or else that of HEAD."""
    top = repository.layout.top
    file = disk.read(os.path.join(top, FILE)) if top else None
    if file is None:
        return policy_of(repository, repository.read_ref("HEAD"))
    return _read(repository.git, file.data, FILE)


def _read(git: Git, text: bytes, path: str) -> Demands:
    listed = _list(git, text)
    if listed.status:
        line = int(max(re.findall(r"line (\d+)", listed.stderr), default=1))
        hint = "write it as git's config: `[verify]`, then `KEY = VALUE`, with backslashes doubled"
        raise _fault(path, line, "is not in the syntax of git's config", hint)
    values: dict[str, Any] = {}
    for number, entry in enumerate(nul_split(listed.stdout)):
        name, has_value, given = entry.partition("\n")
        key = next((key for key in _KEYS if key.name.lower() == name), None)
        if key is None:
            hint = f"the keys are {', '.join(key.name for key in _KEYS)}"
            raise _fault(path, _line_of(git, text, number), f"has the unknown key {name}", hint)
        # Git reads a key with no value as true.
        value = True if not has_value and key.read is as_boolean else key.read(given)
        if value is None:
            message = f"sets {key.name} to '{given}'"
            raise _fault(path, _line_of(git, text, number), message, f"set it to {key.wanted}")
        is_list = key.read is _as_pattern
        values[key.field] = (*values.get(key.field, ()), value) if is_list else value
    return Demands(**values)


def _list(git: Git, text: bytes) -> GitResult:
    return git.attempt("config", "--file=-", "--no-includes", "-z", "--list", stdin=text)


def _line_of(git: Git, text: bytes, entry: int) -> int:
    """Return the line that adds an entry. Git does not say, so ask it about shorter texts."""
    lines = split_lines(text)
    return bisect_right(
        range(len(lines)), entry, key=lambda n: _list(git, b"".join(lines[:n])).stdout.count(0)
    )


def _fault(path: str, line: int, message: str, hint: str) -> GitPatchError:
    return failure("usage", f"line {line} {message}", hint, path=path, line=line)
