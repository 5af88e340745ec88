"""The worktree as a source, alone or together with the index."""

import os
import stat
from collections.abc import Iterable, Iterator

from gitpatch.engine.binary import check_size
from gitpatch.engine.files import File, blob_id, is_regular, parents
from gitpatch.errors import GitPatchError, failure
from gitpatch.patch.model import EXECUTABLE, GITLINK, REGULAR, SYMLINK
from gitpatch.repo import disk
from gitpatch.repo.conversion import Converter
from gitpatch.repo.disk import DiskFile
from gitpatch.repo.index import Index
from gitpatch.repo.sources import IndexSource
from gitpatch.repo.workspace import Workspace


class Worktree:
    holds_submodules = False

    def __init__(self, workspace: Workspace, index: Index | None = None) -> None:
        workspace.require_worktree()
        repository = workspace.repository
        self.algorithm = workspace.algorithm
        self.on_disk: dict[str, DiskFile] = {}
        """Each file that was read, as it lay on disk."""
        self._top = os.path.join(workspace.place.top, "")
        self._config = workspace.config
        self._max_size = workspace.limits.file_size
        self._index = index or (Index(repository) if repository else None)
        self._converter = None
        if repository and self._index:
            self._converter = Converter(repository, self._top, self._index)
        self._folder_modes: dict[str, int | None] = {}

    def expect(self, paths: Iterable[str]) -> None:
        if self._converter:
            self._converter.expect(paths)

    def exists(self, path: str) -> bool:
        return os.path.lexists(self._top + path)

    def read(self, path: str) -> File | None:
        found = None if self.obstacles(path) else disk.status(self._top + path)
        if found is None or stat.S_ISDIR(found.st_mode):
            return None
        check_size(found.st_size, self._max_size, path)
        raw = disk.read(self._top + path, found)
        if raw is None:
            hint = "name a regular file or a symlink"
            raise failure("unsafe-path", "is a device, pipe or socket", hint, path=path)
        self.on_disk[path] = raw
        return self.stored_form(path, raw)

    def stored_form(self, path: str, raw: DiskFile) -> File:
        mode = _git_mode(raw.mode)
        data = raw.data
        aliases: tuple[str, ...] = ()
        if self._converter and mode != SYMLINK:
            data, aliases = self._converter.to_git(path, data)
        return File(data, mode, blob_id(data, self.algorithm), aliases)

    def disk_form(self, path: str, new: File, origin: tuple[str, File] | None) -> DiskFile:
        """What to write for `new`, which was made from the file that `origin` names and holds."""
        if new.mode == SYMLINK and self._config.flag("core.symlinks", True):
            return DiskFile(new.data, stat.S_IFLNK | 0o777)
        raw = self.on_disk.get(origin[0]) if origin else None
        if raw and not stat.S_ISREG(raw.mode):
            raw = None
        data = new.data
        if self._converter and new.mode != SYMLINK:
            old = (raw.data, origin[1].data) if raw and origin else None
            data = self._converter.to_worktree(path, data, old)
        if raw is None or origin is None:
            return DiskFile(data, stat.S_IFREG | (0o777 if new.mode == EXECUTABLE else 0o666))
        mode = raw.mode
        if new.mode != origin[1].mode:
            # Whoever may read the file may now run it, or nobody may.
            mode = mode | (mode & 0o444) >> 2 if new.mode == EXECUTABLE else mode & ~0o111
        return DiskFile(data, mode, raw.owner)

    def obstacles(self, path: str) -> list[tuple[str, int]]:
        for parent in parents(path):
            if parent not in self._folder_modes:
                self._folder_modes[parent] = self._mode_in_place_of_folder(parent)
            if (mode := self._folder_modes[parent]) is not None:
                return [(parent, mode)]
        return []

    def contents(self, path: str) -> Iterator[str]:
        if disk.is_folder(self._top + path) and not self.obstacles(path):
            for name in sorted(os.listdir(self._top + path)):
                inner = f"{path}/{name}"
                if name != ".git" and disk.is_folder(self._top + inner):
                    yield from self.contents(inner)
                else:
                    yield inner

    def is_taken(self, path: str) -> bool:
        """A sparse checkout tracks files that it keeps out of the worktree."""
        if self._index is None or not self._config.flag("core.sparseCheckout"):
            return False
        return self._index.skips_worktree(path) and not self.exists(path)

    def _mode_in_place_of_folder(self, folder: str) -> int | None:
        found = disk.status(self._top + folder)
        if found and not stat.S_ISDIR(found.st_mode):
            return _git_mode(found.st_mode)
        return GITLINK if self._is_submodule(folder, found is not None) else None

    def _is_submodule(self, folder: str, exists: bool = True) -> bool:
        if self._index is None:
            return False
        if exists:
            if self.exists(folder + "/.git"):
                return True
            with os.scandir(self._top + folder) as inside:
                if next(inside, None):
                    return False
        elif not self.exists(".gitmodules"):
            return False
        # Only the index knows a submodule that is not checked out.
        entry = self._index.get(folder)
        return entry is not None and entry.mode == GITLINK


class WorktreeAndIndex(IndexSource):
    """The index, for paths at which the worktree agrees with it."""

    def __init__(self, workspace: Workspace, index: Index, worktree: Worktree) -> None:
        super().__init__(workspace.require_repository(), index)
        self._worktree = worktree
        self._trusts_modes = workspace.config.flag("core.fileMode", True)
        self._has_symlinks = workspace.config.flag("core.symlinks", True)

    def is_taken(self, path: str) -> bool:
        return self.index.get(path) is None and self._worktree.read(path) is not None

    def read(self, path: str) -> File | None:
        staged = super().read(path)
        if staged and staged.mode == GITLINK:
            return staged
        live = self._worktree.read(path)
        if live is None:
            if staged and (blocked := self._worktree.obstacles(path)):
                raise _mismatch(path, f"is in the index, but {blocked[0][0]} is not a plain folder")
            if staged and any(self._worktree.contents(path)):
                raise _mismatch(path, "is a file in the index, but a folder in the worktree")
            return staged
        if staged is None:
            raise _mismatch(path, "is in the worktree, but not in the index")
        if not live.is_named(staged.id) or not self._modes_agree(staged.mode, live.mode):
            raise _mismatch(path, "differs between the worktree and the index")
        return staged._replace(aliases=(live.id, *live.aliases))

    def obstacles(self, path: str) -> Iterable[tuple[str, int]]:
        return [*super().obstacles(path), *self._worktree.obstacles(path)]

    def contents(self, path: str) -> Iterator[str]:
        yield from super().contents(path)
        yield from self._worktree.contents(path)

    def _modes_agree(self, staged: int, live: int) -> bool:
        if is_regular(staged):
            return staged == live or (is_regular(live) and not self._trusts_modes)
        return staged == live or not self._has_symlinks


def _mismatch(path: str, message: str) -> GitPatchError:
    hint = "stage or discard the worktree's version, or leave out --index"
    return failure("index-mismatch", message, hint, path=path)


def _git_mode(st_mode: int) -> int:
    if stat.S_ISLNK(st_mode):
        return SYMLINK
    return EXECUTABLE if st_mode & 0o100 else REGULAR
