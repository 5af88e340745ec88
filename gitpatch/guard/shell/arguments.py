"""Tell a program's options from its operands, as getopt does."""

import os
from collections.abc import Iterable

Word = str | None
"""None if only the shell could tell its value."""

_LONGEST_PATH = 4096


class Globbed(str):
    """A name that a glob has matched."""


class Arguments:
    """The arguments of one command. `with_value` names the options that take one."""

    def __init__(self, words: Iterable[Word], with_value: str = "") -> None:
        self.options: dict[str, list[Word]] = {}
        self.operands: list[Word] = []
        self.dashes: int | None = None
        """How many operands stand before `--`."""
        takes_value, rest = with_value.split(), iter(words)
        for word in rest:
            if word == "--":
                self.dashes = len(self.operands)
                self.operands += rest
            elif not word or word == "-" or not word.startswith("-"):
                self.operands.append(word)
            elif word.startswith("--"):
                name, equals, value = word.partition("=")
                is_apart = name in takes_value and not equals
                self._add(name, next(rest, None) if is_apart else value)
            else:
                for at, letter in enumerate(word[1:], 2):
                    if f"-{letter}" in takes_value:
                        self._add(f"-{letter}", word[at:] or next(rest, None))
                        break
                    self._add(f"-{letter}", "")

    def _add(self, option: str, value: Word) -> None:
        self.options.setdefault(option, []).append(value)

    def has(self, names: str) -> bool:
        """Whether one of these options is given. Spaces part the names."""
        return any(name in self.options for name in names.split())

    def values(self, names: str) -> list[Word]:
        return [value for name in names.split() for value in self.options.get(name, ())]


def path_from(folder: str | None, name: Word) -> str | None:
    """Return where a name leads from a folder, if both are known."""
    if not name or len(name) > _LONGEST_PATH or "\0" in name or "\n" in name:
        return None
    if folder is None and not os.path.isabs(name):
        return None
    return os.path.normpath(os.path.join(folder or "", name))


def paths_from(folder: str | None, names: Iterable[Word]) -> list[str]:
    return [path for name in names if (path := path_from(folder, name))]
