"""One all-or-nothing write to the worktree, the index and our own state."""

import os
import signal
import stat
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from gitpatch.engine.files import parents
from gitpatch.errors import GitPatchError, Notice, failure, io_failure
from gitpatch.repo import disk, intent, lock
from gitpatch.repo.disk import DiskFile
from gitpatch.repo.index import Entry, Index
from gitpatch.repo.intent import FileIntent, Intent, Places
from gitpatch.repo.workspace import Workspace

_STOP_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]
# Git holds its lock briefly, or else for as long as someone edits a commit message.
_INDEX_PATIENCE = 5


class Write(NamedTuple):
    path: str
    old: DiskFile | None
    """As it was read. The write fails if the disk holds anything else."""
    new: DiskFile | None


class Work(NamedTuple):
    writes: Sequence[Write] = ()
    index_changes: Mapping[str, Entry | None] = {}
    new_folders: Sequence[str] = ()
    old_folders: Sequence[str] = ()
    """Those of submodules, made empty, and removed only if empty."""
    state_files: Mapping[str, bytes] = {}
    obsolete_state: Sequence[str] = ()
    keep_backups: bool = False
    """Whether each old file stays in the state folder, under `intent.backup_name`."""


class Exclusive(NamedTuple):
    lock: lock.Lock
    notices: list[Notice]


@contextmanager
def exclusive(workspace: Workspace, timeout: float | None = None) -> Iterator[Exclusive]:
    """Take the worktree's lock, and first settle what a killed run left."""
    with lock.hold(workspace.state, workspace.lock_timeout if timeout is None else timeout) as held:
        notices = _recover(workspace)
        try:
            yield Exclusive(held, notices)
        except GitPatchError as error:
            error.warnings = (*notices, *error.warnings)
            raise


def recover(workspace: Workspace) -> list[Notice]:
    """For commands that only read. They do not wait for a writer that is alive."""
    # Outside a repository, the state folder itself is litter.
    signs = (lock.LOCK_NAME, intent.INTENT_NAME) if workspace.repository else ("",)
    if any(map(workspace.has_state, signs)):
        try:
            with exclusive(workspace, timeout=0) as held:
                return held.notices
        except GitPatchError as error:
            if error.code != "locked":
                raise
    return []


def _recover(workspace: Workspace) -> list[Notice]:
    left = intent.load(workspace)
    if left is None:
        return []
    places = Places(workspace, left.id)
    if intent.stands(left, places):
        intent.complete(left, places, workspace.place.prefix)
        return [Notice("recovered", "an interrupted apply had written everything, and stands")]
    edited = intent.roll_back(left, places)
    return [Notice("recovered", "an interrupted apply was rolled back"), *_kept(edited)]


def _kept(edited: list[tuple[str, str | None]]) -> list[Notice]:
    return [
        Notice(
            "recovered",
            f"{path} was edited in the meantime, and is left as it is"
            + (f"; its content from before the apply is in {copy}" if copy else ""),
        )
        for path, copy in edited
    ]


class Transaction:
    """Use it under `exclusive`. Leaving the block without a finished `write` rolls back."""

    def __init__(self, workspace: Workspace) -> None:
        # Ids sort by time, which orders the journal.
        self.time = time.time_ns()
        self.id = f"{self.time:016x}{os.urandom(2).hex()}"
        self._workspace = workspace
        self._places = Places(workspace, self.id)
        self._intent = Intent(self.id)
        self._index: Index | None = None
        self._log: int | None = None
        self._signal: int | None = None
        self._handlers: dict[int, Any] = {}

    def __enter__(self) -> "Transaction":
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        try:
            if self._log is not None:
                self._defer_signals()
                os.close(self._log)
                self._settle(error)
        finally:
            for number, handler in self._handlers.items():
                signal.signal(number, handler)
            if self._signal is not None:
                signal.raise_signal(self._signal)

    def lock_index(self) -> Index:
        """Hold git's `index.lock` from before the index is read until it is replaced."""
        repository = self._workspace.require_repository()
        layout = repository.layout
        name = os.path.relpath(layout.index_file, layout.git_dir)
        self._declare(index_file=name)
        _, lock_file, copy = self._places.index(name)
        # The lock appears with our mark in it, so that recovery never removes git's own.
        disk.remove(copy)
        disk.create(copy, disk.plain(self._places.lock_text))
        for _ in lock.waiting(min(self._workspace.lock_timeout, _INDEX_PATIENCE)):
            with suppress(FileExistsError):
                disk.move_to_free_name(copy, lock_file)
                self._index = Index(repository)
                return self._index
        hint = "wait for the other git command to finish; if none is running, remove that file"
        raise failure("locked", f"the index is locked: {lock_file} exists", hint)

    def write(self, work: Work) -> None:
        self._defer_signals()
        self._declare_work(work)
        top = self._places.top
        numbered = list(enumerate(work.writes))
        if any(write.old for write in work.writes):
            self._make_state_folder(intent.SAVED)
        path = ""
        try:
            for number, (path, old, new) in self._unless_stopped(numbered):
                if new:
                    disk.create(self._staged(number), new, top + path if old else None)
            for number, (path, old, new) in self._unless_stopped(numbered):
                if old and not new:
                    self._replace(number, path, old, new)
            for path, _ in self._intent.removed_folders:
                os.rmdir(top + path)
            for path in self._intent.made_folders:
                self._make_folder(path)
            for number, (path, old, new) in self._unless_stopped(numbered):
                if old and new:
                    self._replace(number, path, old, new)
                elif new:
                    disk.move_to_free_name(self._staged(number), top + path)
            path = self._workspace.state
            self._write_state(work.state_files)
        except (FileExistsError, FileNotFoundError):
            raise _changed_meanwhile(path) from None
        except OSError as error:
            raise io_failure(error, path or None) from error
        self._conclude(work)

    def _replace(self, number: int, path: str, old: DiskFile, new: DiskFile | None) -> None:
        target, backup = self._places.top + path, self._places.backup(number)
        disk.duplicate(target, backup)
        if new:
            os.replace(self._staged(number), target)
        else:
            os.unlink(target)
        # Comparing last also catches a write made a moment ago. A rollback brings it back.
        displaced = disk.read(backup)
        if displaced is None or displaced[:2] != old[:2]:
            raise _changed_meanwhile(path)

    def _make_folder(self, path: str) -> None:
        try:
            os.mkdir(self._places.top + path)
        except FileExistsError:
            if not disk.is_folder(self._places.top + path):
                raise

    def _write_state(self, files: Mapping[str, bytes]) -> None:
        for name, data in files.items():
            path = self._places.state + name
            try:
                disk.create(path, disk.plain(data))
            except FileNotFoundError:
                self._make_state_folder(name.rpartition("/")[0])
                disk.create(path, disk.plain(data))

    def _make_state_folder(self, name: str) -> None:
        with suppress(FileExistsError):
            # It holds copies of files, which may lie in folders that others cannot read.
            os.mkdir(self._places.state + name, 0o770 if self._is_shared() else 0o700)

    def _is_shared(self) -> bool:
        return self._workspace.config.get("core.sharedRepository") is not None

    def _conclude(self, work: Work) -> None:
        if not self._intent.writes_index:
            self._check_signal()
            self._declare(ready=True)
            return
        assert self._index and self._intent.index_file
        index_file, _, copy = self._places.index(self._intent.index_file)
        with suppress(FileNotFoundError):
            disk.duplicate(index_file, copy)
        self._index.write_changes(copy, work.index_changes, refresh=bool(work.writes))
        self._check_signal()
        self._declare(ready=True)
        os.replace(copy, index_file)
        # A rename does nothing if git left the copy alone, since then both are one file.
        with suppress(OSError):
            os.unlink(copy)

    def _declare_work(self, work: Work) -> None:
        top = self._places.top
        is_folder: dict[str, bool] = {}
        files = []
        removed: list[tuple[str, int]] = []
        for path, old, new in work.writes:
            staging = _deepest_folder(top, path, is_folder)
            files.append(FileIntent(path, staging, old is not None, new and new.fingerprint))
            if not old and staging == path.rpartition("/")[0] and disk.is_folder(top + path):
                removed += _folders_bottom_up(top, path)
        for folder in work.new_folders:
            _deepest_folder(top, folder + "/", is_folder)
        deleted = (write.path.rpartition("/")[0] for write in work.writes if write.new is None)
        backups = (intent.backup_name(self.id, number) for number in range(len(files)))
        self._declare(
            files=tuple(files),
            made_folders=tuple(folder for folder, exists in is_folder.items() if not exists),
            removed_folders=tuple(removed),
            state_files=tuple(work.state_files),
            afterwards=(*work.obsolete_state, *(() if work.keep_backups else backups)),
            emptied=tuple(sorted({*deleted, *work.old_folders} - {""}, reverse=True)),
            writes_index=bool(work.index_changes),
        )

    def _declare(self, **fields: Any) -> None:
        if self._log is None:
            flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_APPEND
            self._log = os.open(self._places.state + intent.INTENT_NAME, flags, 0o666)
        disk.write_all(self._log, intent.encode(id=self.id, **fields))
        self._intent = self._intent._replace(**fields)

    def _settle(self, error: BaseException | None) -> None:
        if error is None and self._intent.ready:
            # The apply stands. If tidying up fails, the next command does it.
            with suppress(OSError):
                intent.complete(self._intent, self._places, self._workspace.place.prefix)
            return
        try:
            edited = intent.roll_back(self._intent, self._places)
        except OSError as second:
            unfinished = failure(
                "io",
                f"the apply failed ({error}), and so did taking it back ({second})",
                "mend the cause; the next git apply-tagged command here then restores the files",
            )
            unfinished.wrote_nothing = False
            raise unfinished from second
        if isinstance(error, GitPatchError):
            error.warnings += tuple(_kept([file for file in edited if file[1]]))

    def _staged(self, number: int) -> str:
        return self._places.staged(number, self._intent.files[number])

    def _defer_signals(self) -> None:
        """Note a signal rather than die of it, so that it takes effect between two steps."""
        if not self._handlers:
            # Only the main thread may set handlers, and only it is interrupted.
            with suppress(ValueError):
                for number in _STOP_SIGNALS:
                    if signal.getsignal(number) not in (None, signal.SIG_IGN):
                        self._handlers[number] = signal.signal(number, self._note_signal)

    def _note_signal(self, number: int, frame: object) -> None:
        self._signal = number

    def _check_signal(self) -> None:
        if self._signal is not None:
            raise failure("io", "the apply was interrupted", "run it again")

    def _unless_stopped(self, steps: list[tuple[int, Write]]) -> Iterator[tuple[int, Write]]:
        for step in steps:
            self._check_signal()
            yield step


def _deepest_folder(top: str, path: str, is_folder: dict[str, bool]) -> str:
    """Also note in `is_folder` which parents of `path` exist, outermost first."""
    deepest, reachable = "", True
    for parent in parents(path):
        if parent not in is_folder:
            is_folder[parent] = reachable and disk.is_folder(top + parent)
        reachable = is_folder[parent]
        deepest = parent if reachable else deepest
    return deepest


def _folders_bottom_up(top: str, folder: str) -> list[tuple[str, int]]:
    return [
        (inner[len(top) :].replace(os.sep, "/"), stat.S_IMODE(os.lstat(inner).st_mode))
        for inner, _, _ in os.walk(top + folder, topdown=False)
    ]


def _changed_meanwhile(path: str) -> GitPatchError:
    message = "was changed by another program while the patch was being applied"
    return failure("stale-base", message, "apply the patch again", path=path)
