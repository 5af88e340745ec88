"""Git's configuration, as plain values."""

import re
from collections.abc import Iterable

from gitpatch.errors import GitPatchError, failure
from gitpatch.repo.git import Git, nul_split

_SIZE = re.compile(r"(\d{1,18})([kmg]?)", re.IGNORECASE)
_BOOLEANS = dict.fromkeys(("true", "yes", "on"), True) | dict.fromkeys(
    ("false", "no", "off", "0", ""), False
)


class Config:
    def __init__(self, entries: Iterable[tuple[str, str | None]]) -> None:
        self._values: dict[str, list[str]] = {}
        for key, value in entries:
            self._values.setdefault(key.lower(), []).append("true" if value is None else value)

    @classmethod
    def from_git(cls, git: Git) -> "Config":
        entries = (entry.partition("\n") for entry in nul_split(git.run("config", "-z", "--list")))
        return cls((key, value if newline else None) for key, newline, value in entries)

    def has_key_starting(self, *prefixes: str) -> bool:
        return any(key.startswith(prefixes) for key in self._values)

    def all(self, key: str) -> list[str]:
        return self._values.get(key.lower(), [])

    def get(self, key: str) -> str | None:
        values = self.all(key)
        return values[-1] if values else None

    def flag(self, key: str, default: bool = False) -> bool:
        value = self.get(key)
        if value is None:
            return default
        flag = as_boolean(value)
        if flag is None:
            raise _bad_value(key, value, "true or false")
        return flag

    def number(self, key: str, default: int) -> int:
        value = self.get(key)
        if value is None:
            return default
        found = _SIZE.fullmatch(value)
        if found is None:
            raise _bad_value(key, value, "a whole number, which may end in k, m or g")
        return int(found[1]) << 10 * " kmg".index(found[2].lower() or " ")


def as_boolean(value: str) -> bool | None:
    return _BOOLEANS.get(value.lower(), True if value.isdigit() else None)


def _bad_value(key: str, value: str, wanted: str) -> GitPatchError:
    return failure("usage", f"config {key} is '{value}'", f"set it to {wanted}")
