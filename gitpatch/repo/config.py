"""Read git's configuration into plain values."""

import os
import re
from collections.abc import Iterable

from gitpatch.errors import GitPatchError, failure
from gitpatch.lazy import regex
from gitpatch.repo.git import Git, nul_split
from gitpatch.repo.remembered import git_variables, remembered, system_files, user_file

LIST_CONFIG = ("config", "-z", "--list")
_SIZE = regex(r"(\d{1,18})([kmg]?)", re.IGNORECASE)
_BOOLEANS = dict.fromkeys(("true", "yes", "on"), True) | dict.fromkeys(
    ("false", "no", "off", "0", ""), False
)


class Config:
    """Git's configuration, as it was when the command started."""

    def __init__(self, entries: Iterable[tuple[str, str | None]]) -> None:
        self.files: set[str] = set()
        """Those that it was read from, or would be if they existed, where that is known."""
        self._values: dict[str, list[str]] = {}
        for key, value in entries:
            self._values.setdefault(key.lower(), []).append("true" if value is None else value)

    @classmethod
    def from_git(cls, git: Git) -> "Config":
        return cls.from_listing(git.run(*LIST_CONFIG))

    @classmethod
    def from_listing(cls, listing: bytes) -> "Config":
        return cls(map(_read_entry, nul_split(listing)))

    @classmethod
    def of_repository(cls, git: Git, git_dir: str, common_dir: str) -> "Config":
        """Return what `from_git` would, and start git only if one of its files has changed."""

        def ask() -> "Config":
            fields = nul_split(git.run(*LIST_CONFIG, "--show-origin"))
            entries = list(map(_read_entry, fields[1::2]))
            config = cls(entries)
            for origin, (key, value) in zip(fields[::2], entries, strict=True):
                path = os.path.join(git.folder, origin.removeprefix("file:"))
                config.files.add(os.path.normpath(path))
                if re.fullmatch(r"include(?:if\..*)?\.path", key):
                    included = os.path.expanduser(value or "")
                    config.files.add(os.path.join(os.path.dirname(path), included))
            return config

        def sources(config: "Config | None") -> list[str]:
            chosen = filter(None, map(os.environ.get, ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM")))
            own = [f"{common_dir}/config", f"{git_dir}/config.worktree", f"{git_dir}/HEAD"]
            users = [os.path.expanduser("~/.gitconfig"), user_file("config")]
            return [
                *own,
                *users,
                *chosen,
                *system_files("gitconfig"),
                *(config.files if config else ()),
            ]

        return remembered((git_dir, git_variables()), sources, ask)

    def has_key_starting(self, *prefixes: str) -> bool:
        return any(key.startswith(prefixes) for key in self._values)

    def all(self, key: str) -> list[str]:
        """Return every value of a key, in order."""
        return self._values.get(key.lower(), [])

    def get(self, key: str) -> str | None:
        """Return a key's last value."""
        values = self.all(key)
        return values[-1] if values else None

    def flag(self, key: str, default: bool = False) -> bool:
        """Return a key as a boolean. Raise `usage` if it is none."""
        value = self.get(key)
        if value is None:
            return default
        flag = as_boolean(value)
        if flag is None:
            raise _bad_value(key, value, "true or false")
        return flag

    def number(self, key: str, default: int) -> int:
        """Return a key as a whole number, which may end in k, m or g."""
        value = self.get(key)
        if value is None:
            return default
        found = _SIZE.fullmatch(value)
        if found is None:
            raise _bad_value(key, value, "a whole number, which may end in k, m or g")
        return int(found[1]) << 10 * " kmg".index(found[2].lower() or " ")


def as_boolean(value: str) -> bool | None:
    """Read a value as git reads a boolean. None if it is not one."""
    return _BOOLEANS.get(value.lower(), True if value.isdigit() else None)


def _read_entry(entry: str) -> tuple[str, str | None]:
    """Return the key of one entry of `git config -z --list`, and its value if it has one."""
    key, newline, value = entry.partition("\n")
    return key, value if newline else None


def _bad_value(key: str, value: str, wanted: str) -> GitPatchError:
    return failure("usage", f"config {key} is '{value}'", f"set it to {wanted}")
