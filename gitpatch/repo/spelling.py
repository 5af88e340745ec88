"""Choose one spelling for each file, where the disk ignores case or how accents are composed.

That is so under `core.ignoreCase` and `core.precomposeUnicode`, which git sets on macOS.
"""

import os
import unicodedata
from contextlib import suppress
from functools import cached_property

from gitpatch.engine.files import parents
from gitpatch.patch.model import Action, Diff, Section
from gitpatch.repo.index import Index
from gitpatch.repo.workspace import Workspace


class Spelling:
    """The spellings of one batch's paths.

    `index` is given if the index is the target. Otherwise it is read only in case of doubt.
    """

    def __init__(self, workspace: Workspace, index: Index | None = None) -> None:
        self._workspace = workspace
        self._target_index = index
        self._ignores_case = workspace.config.flag("core.ignoreCase")
        self._composes = workspace.config.flag("core.precomposeUnicode")
        self._chosen: dict[str, str] = {}
        self._vacated: set[str] = set()
        self._listings: dict[str, dict[str, list[str]]] = {}
        self.respelled: set[str] = set()
        """The new names of files whose name changes only in its spelling."""

    def of(self, path: str) -> str:
        """Return `path` as git knows the file, or else as it was first asked for."""
        if not self._ignores_case and (path.isascii() or not self._composes):
            return path
        key = self._fold(path)
        if key not in self._chosen:
            self._chosen[key] = self._existing(path) or self._in_known_folder(path)
        return self._chosen[key]

    def of_diff(self, diff: Diff) -> Diff:
        """Return the diff with one spelling for each file. A rename may change the spelling."""
        if not self._ignores_case and not self._composes:
            return diff
        removals = (Action.DELETE, Action.RENAME)
        leaving = {s.old: self.of(s.old) for s in diff if s.old and s.action in removals}
        self._vacated.update(map(self._fold, leaving))
        return tuple(self._of_section(section, leaving) for section in diff)

    def _of_section(self, section: Section, leaving: dict[str, str]) -> Section:
        old = section.old and (leaving.get(section.old) or self.of(section.old))
        new = section.new and self.of(section.new)
        if section.new and new != section.new and section.action is not Action.MODIFY:
            if self._fold(section.new) in self._vacated:
                new = self._chosen[self._fold(section.new)] = self._composed(section.new)
                if self._existing(new) not in (new, None):
                    self.respelled.add(new)
        return section._replace(old=old, new=new)

    def _existing(self, path: str) -> str | None:
        on_disk = self._on_disk(path)
        if on_disk == path and self._target_index is None:
            return on_disk
        tracked = self._tracked.get(self._fold(path), [])
        # An index that was written elsewhere can hold both spellings, but this disk cannot.
        return next((name for name in (on_disk, path) if name in tracked), [*tracked, on_disk][0])

    def _in_known_folder(self, path: str) -> str:
        folder, slash, name = path.rpartition("/")
        return (folder and self.of(folder)) + slash + self._composed(name)

    def _on_disk(self, path: str) -> str | None:
        found = ""
        for name in path.split("/"):
            names = self._listing(found).get(self._fold(name))
            if not names:
                return None
            found += (name if name in names else names[0]) + "/"
        found = found[:-1]
        composed = self._composed(found)
        exists = os.path.lexists(os.path.join(self._workspace.location.top, composed))
        return composed if exists else found

    def _listing(self, folder: str) -> dict[str, list[str]]:
        if folder not in self._listings:
            listing = self._listings[folder] = {}
            with suppress(OSError):
                for name in os.listdir(os.path.join(self._workspace.location.top, folder)):
                    listing.setdefault(self._fold(name), []).append(name)
        return self._listings[folder]

    @cached_property
    def _tracked(self) -> dict[str, list[str]]:
        repository = self._workspace.repository
        index = self._target_index or (repository and Index(repository))
        paths = index.paths if index else []
        tracked: dict[str, list[str]] = {}
        folders = sorted({folder for path in paths for folder in parents(path)})
        for path in (*paths, *folders):
            tracked.setdefault(self._fold(path), []).append(path)
        return tracked

    def _fold(self, path: str) -> str:
        return self._composed(path).lower() if self._ignores_case else self._composed(path)

    def _composed(self, path: str) -> str:
        return unicodedata.normalize("NFC", path) if self._composes else path
