"""From the names in a patch to safe paths, relative to the top of the worktree."""

import os
import posixpath
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from gitpatch.errors import GitPatchError, Problem, RefusedError, failure
from gitpatch.patch.model import Action, Dialect, Diff, Section

# NTFS ignores trailing dots and spaces, has short names and streams, and splits at `\`.
_DOT_GIT = re.compile(r"(?:^|[/\\])(?:\.git|git~1)[. ]*(?:$|[/\\:])", re.IGNORECASE)
_IN_NO_NAME = re.compile("[\0\ud800-\udc7f\udd00-\udfff]")
_IGNORED_BY_HFS = re.compile("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")


class Place(NamedTuple):
    """Where the command runs."""

    top: str
    """The absolute path of the worktree, without symlinks."""
    prefix: str = ""
    """The current directory, from the top."""
    reserved: tuple[str, ...] = ()
    """Folders under the top that hold git's data or ours, whatever they are called."""

    def locate(self, name: str, from_top: bool = False) -> str:
        """Normalise `name`, and refuse it unless it is the top (`.`) or lies safely under it."""
        if os.path.isabs(name):
            path = self._inside(name) or "/"
        else:
            path = posixpath.normpath(name if from_top else posixpath.join(self.prefix, name))
        if path == ".." or path.startswith(("../", "/")):
            reason = "lies outside the worktree"
        elif _IN_NO_NAME.search(path) or (os.sep != "/" and (os.sep in path or ":" in path)):
            reason = "is not a valid file name"
        elif _DOT_GIT.search(path if path.isascii() else _IGNORED_BY_HFS.sub("", path)) or any(
            f"{path}/".casefold().startswith(f"{folder}/".casefold()) for folder in self.reserved
        ):
            reason = "lies inside git's own folder"
        else:
            return path
        raise failure("unsafe-path", reason, "name a file in the worktree", path=name)

    def from_current_directory(self, path: str) -> str:
        return posixpath.relpath("/" + path, "/" + self.prefix) if self.prefix else path

    def _inside(self, name: str) -> str | None:
        """An absolute name from the top. Symlinks may lead to the top, but no further."""
        parts = os.path.normpath(name).split(os.sep)
        if not _IN_NO_NAME.search(name):
            for length in range(1, min(len(parts), 128) + 1):
                if os.path.realpath(os.sep.join(parts[:length]) or os.sep) == self.top:
                    return "/".join(parts[length:]) or "."
        return None


class Resolver:
    """Applies the rules for prefixes, `-p` and `--directory`."""

    def __init__(
        self,
        place: Place,
        exists: Callable[[str], bool],
        strip: int | None = None,
        directory: str | None = None,
    ) -> None:
        self._place = place
        self._exists = exists
        self._strip = strip
        self._directory = directory
        self._written: set[str] = set()

    def resolve(self, diffs: Iterable[Diff]) -> list[Diff]:
        resolved = []
        problems: list[Problem] = []
        for diff in diffs:
            sections = []
            for section in diff:
                try:
                    sections.append(self._resolve(section))
                    self._written.add(sections[-1].path)
                except RefusedError as error:
                    problems += error.problems
            resolved.append(_merge_json(sections))
        if problems:
            raise RefusedError(*problems)
        return resolved

    def _resolve(self, section: Section) -> Section:
        if section.dialect is Dialect.PLAIN and section.old == f"a/{section.new}":
            section = section._replace(new=f"b/{section.new}")
        elif section.dialect is Dialect.PLAIN and section.new == f"b/{section.old}":
            section = section._replace(old=f"a/{section.old}")
        from_top = self._starts_at_top(section)
        count = self._components_to_strip(section, from_top)
        old, new = section.old, section.new
        if section.dialect is Dialect.PLAIN:
            path = self._locate(self._plain_name(section, count), from_top)
            old = None if section.action is Action.CREATE else path
            new = None if section.action is Action.DELETE else path
            return section._replace(old=old, new=new)
        if old is not None:
            old = self._locate(self._stripped(old, count), from_top)
        if new is not None:
            new = self._locate(self._stripped(new, count), from_top)
        action = section.action
        if action in (Action.MODIFY, Action.RENAME):
            action = Action.MODIFY if old == new else Action.RENAME
        return section._replace(action=action, old=old, new=new)

    def _starts_at_top(self, section: Section) -> bool:
        if section.dialect is not Dialect.JSON:
            return section.dialect is Dialect.GIT or section.base is not None
        # With a base, the path may have been copied from `show`, which starts at the top.
        return bool(section.base and self._place.prefix) and (
            not self._is_present(section.path, False) and self._is_present(section.path, True)
        )

    def _components_to_strip(self, section: Section, from_top: bool) -> int:
        if section.dialect in (Dialect.JSON, Dialect.ENVELOPE):
            return self._strip or 0
        if self._strip is not None:
            moves = section.action in (Action.RENAME, Action.COPY)
            return max(self._strip, 1) if moves else self._strip
        if section.dialect is Dialect.GIT:
            return int(section.prefixed)
        has_prefix = section.path.startswith(("a/", "b/"))
        if section.old is None or section.new is None:
            return int(has_prefix)
        if section.old != section.new:
            return 1
        if section.base and section.path.startswith("a/"):
            # `show` always writes the prefix, also where a folder is called `a`.
            return int(
                self._is_present(section.path[2:], True) or not self._is_present(section.path, True)
            )
        return int(not self._is_present(section.path, from_top))

    def _plain_name(self, section: Section, count: int) -> str:
        """As in git, the new name counts, unless it is the old one with a suffix."""
        names = [self._stripped(name, count) for name in (section.old, section.new) if name]
        if not names:
            raise _no_name(section.path)
        return names[0] if names[-1].startswith(names[0]) else names[-1]

    def _stripped(self, name: str, count: int) -> str:
        if count == 0 or (self._strip is None and (os.path.isabs(name) or "/" not in name)):
            return name
        parts = re.split("/+", name, maxsplit=min(count, len(name)))
        if len(parts) <= count:
            raise failure(
                "parse", f"has no {count} leading folders to strip", "lower -p", path=name
            )
        # `a/` in front of an absolute path.
        absolute = name[len(parts[0]) + 1 :]
        return absolute if count == 1 and absolute.startswith(self._place.top + "/") else parts[-1]

    def _locate(self, name: str, from_top: bool) -> str:
        full = posixpath.join(self._directory, name) if self._directory else name
        path = self._place.locate(full, from_top)
        if path == "." or not name or name.endswith("/"):
            raise _no_name(name)
        return path

    def _is_present(self, name: str, from_top: bool) -> bool:
        try:
            path = self._locate(name, from_top)
        except GitPatchError:
            return False
        return path in self._written or self._exists(path)


def _no_name(name: str) -> GitPatchError:
    return failure("unsafe-path", "names no file", "give the path of a file", path=name or '""')


def _merge_json(sections: list[Section]) -> Diff:
    """Every anchor in JSON edits refers to the file before the batch, so a file is one section."""
    if not sections or sections[0].dialect is not Dialect.JSON:
        return tuple(sections)
    by_path: dict[str, list[Section]] = {}
    for section in sections:
        by_path.setdefault(section.path, []).append(section)
    merged = []
    for path, group in by_path.items():
        bases = sorted((section.base for section in group if section.base), key=len)
        if not all(bases[-1].startswith(base) for base in bases):
            raise failure("parse", "has two different bases", "read it once more", path=path)
        hunks = tuple(hunk for section in group for hunk in section.hunks)
        merged.append(group[0]._replace(hunks=hunks, base=bases[-1] if bases else None))
    return tuple(merged)
