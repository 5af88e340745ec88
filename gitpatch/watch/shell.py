"""Guess from a shell command line which files it is about. Nothing here runs a command."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import islice

from gitpatch.anchors import has_letter_or_digit, split_lines
from gitpatch.engine.files import is_binary

_QUOTED = r"""'([^'\n]*)'|"([^"\n]*)\""""
_WORD = r"""((?:\\.|[^\s'"`;&|<>(),=])+)"""
_CHANGE_OF_FOLDER = re.compile(rf"(?:\bcd|\bpushd|\s-C)\s+(?:{_QUOTED}|{_WORD})")
# Only where it is sure to run: first, or after a `cd`.
_PRINTS_WHOLE = re.compile(r"\s*(?:cd\s[^;&|\n]*&&\s*)?(?:cat|nl|bat)\s([^;&|>\n]*+)(?![|>])")
_REMOVES = re.compile(r"(?:^|[;&\n])\s*(?:git\s+rm(?!.*--cached)|rm|unlink)\s([^;&|<>\n]*)")
_COMMITS = re.compile(r"\bgit(?:\s+-[cC]\s+\S+|\s+--\S+)*\s+commit\b(?!-)")
# How `show`, `git diff` and `grep` name the file whose lines follow.
_FILE_IN_OUTPUT = re.compile(
    r"^(?:--- a/(.+) \(base |\+\+\+ b/([^\t\n]+)|([^\s:]+):)", re.MULTILINE
)
# Colour codes, and the marks of `cat -A`.
_DECORATION = re.compile(rb"\x1b\[[\d;]*[mK]|(?:\^M)?\$?\r?$", re.MULTILINE)
_MAX_WORDS = 500
_MAX_PATHS = 100


def folders_of(line: str, start: str) -> list[str]:
    """Return the folder in which the command starts, and those that it goes to."""
    folders = [start]
    for found in _CHANGE_OF_FOLDER.finditer(line):
        name = os.path.expanduser(_unescaped(found))
        if os.path.isdir(folder := os.path.join(folders[-1], name)):
            folders.append(folder)
    return folders


def named_paths(line: str, folders: list[str]) -> list[str]:
    """Return the files and folders that the command's arguments name."""
    return _existing(_words(_CHANGE_OF_FOLDER.sub(" ", line)), folders)


def printed_paths(line: str, start: str) -> list[str]:
    """Return the files that the command prints from end to end."""
    found = _PRINTS_WHOLE.match(line)
    return named_paths(found[1], folders_of(line[: found.start(1)], start)[-1:]) if found else []


def removed_paths(line: str, start: str) -> list[str]:
    """Return what the command deletes by name. Most clients have no other way to delete a file."""
    # What follows `<<` is text, and may only tell of a command.
    return [
        path
        for found in _REMOVES.finditer(line.partition("<<")[0])
        for path in _existing(_words(found[1]), folders_of(line[: found.start()], start)[-1:])
        if not os.path.islink(path)
    ]


def runs_git_commit(line: str) -> bool:
    return _COMMITS.search(line.partition("<<")[0]) is not None


def may_stage(line: str) -> bool:
    """Whether a command that commits may take more than what is staged now."""
    return re.search(r"\s(?:add|rm|mv|--all|-[a-z]*a[a-z]*|--)\s", line + " ") is not None


def paths_in_output(output: str, folders: list[str]) -> list[str]:
    return _existing(map("".join, _FILE_IN_OUTPUT.findall(output)), folders)


def shown_in(output: bytes, data: bytes) -> Callable[[int], bool]:
    """Return a test for whether a command's output shows the line of `data` at an index."""
    lines = [line.strip() for line in split_lines(data)]
    ended = cache(lambda: _bare_lines(output))

    def is_shown(at: int) -> bool:
        text = lines[at]
        # A line that got shorter is a part of its earlier self, which the output may hold.
        if text not in output or _bare_lines(text) not in ended():
            return False
        if not has_letter_or_digit(text) or output.count(text) >= data.count(text):
            return True
        # The output may hold a twin. The line's number, or its neighbours, tell them apart.
        above, below = (filter(None, side) for side in (reversed(lines[:at]), lines[at + 1 :]))
        is_numbered = re.search(rb"\b%d\b[^\n]{0,6}\s*%s" % (at + 1, re.escape(text)), output)
        return bool(is_numbered) or all(next(side, b"") in output for side in (above, below))

    return is_shown


def is_printed_whole(output: bytes, data: bytes) -> bool:
    """Whether the output has a file's lines in order. Clients cut a long one, and recode it."""
    at = 0
    for line in () if is_binary(data) else filter(bytes.isascii, split_lines(data)):
        if (at := output.find(text := line.strip(), at)) < 0:
            return False
        at += len(text)
    return True


def _bare_lines(text: bytes) -> bytes:
    return b"".join(line.rstrip() + b"\n" for line in split_lines(_DECORATION.sub(b"", text)))


def _words(line: str) -> Iterator[str]:
    return (
        _unescaped(found) for pattern in (_QUOTED, _WORD) for found in re.finditer(pattern, line)
    )


def _unescaped(found: re.Match[str]) -> str:
    return re.sub(r"\\(.)", r"\1", found[found.lastindex or 0])


def _existing(names: Iterable[str], folders: list[str]) -> list[str]:
    distinct = islice(filter(None, dict.fromkeys(names)), _MAX_WORDS)
    paths = (path for name in distinct for folder in folders for path in _matches(name, folder))
    return list(dict.fromkeys(islice(paths, _MAX_PATHS)))


def _matches(name: str, folder: str) -> Iterator[str]:
    if os.path.exists(path := os.path.join(folder, name)):
        yield path
    elif "*" in name and name.strip("*/") and not os.path.isabs(name) and name.isprintable():
        from glob import iglob

        yield from (os.path.join(folder, found) for found in iglob(name, root_dir=folder))
