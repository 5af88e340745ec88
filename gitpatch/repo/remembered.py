"""Remember an answer of git's for as long as the files that it came from stay the same.

A resident tool would otherwise spend most of an edit on starting git. The files are compared by
their content, since two writes can share a time stamp.
"""

import os
import threading
from collections.abc import Callable, Hashable, Iterable
from typing import Any, TypeVar

from gitpatch.repo import disk

_T = TypeVar("_T")
_MAX_ANSWERS = 256

_answers: dict[Hashable, tuple[dict[str, bytes | None], Any]] = {}
_in_use = threading.Lock()


def remembered(
    question: Hashable, sources: Callable[[_T | None], Iterable[str]], ask: Callable[[], _T]
) -> _T:
    """Return the answer. `sources` names the files behind an answer, or for None those of any."""
    known = _answers.get(question)
    if known and all(_content(path) == data for path, data in known[0].items()):
        answer: _T = known[1]
        return answer
    # A file is read before git reads it, so that a change in between cannot go unnoticed.
    contents = {path: _content(path) for path in sources(known[1] if known else None)}
    answer = ask()
    # If the answer names another source, it is only good for learning that.
    stale = {path: b"\0" for path in sources(answer) if path not in contents}
    with _in_use:
        if len(_answers) >= _MAX_ANSWERS:
            _answers.clear()
        _answers[question] = contents | stale, answer
    return answer


def git_variables() -> tuple[tuple[str, str], ...]:
    """Return the variables that can change what git answers."""
    names = ("GIT_", "XDG_", "HOME", "PATH")
    return tuple((name, os.environ[name]) for name in os.environ if name.startswith(names))


def user_file(name: str) -> str:
    """Return where git looks for one of the user's own files, such as `attributes`."""
    folder = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    return os.path.join(folder, "git", name)


def system_files(name: str) -> list[str]:
    """Return where a git on PATH may look for a file of the system, such as `gitconfig`."""
    prefixes = (
        os.path.dirname(folder) for folder in os.get_exec_path() if os.path.exists(f"{folder}/git")
    )
    return [f"/etc/{name}", f"{next(prefixes, '')}/etc/{name}"]


def _content(path: str) -> bytes | None:
    try:
        return disk.read_bytes(path) if os.access(path, os.F_OK) else None
    except OSError:
        return None
