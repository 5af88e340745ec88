"""What differs on Windows and macOS, played on this system. Neither is run here."""

import ntpath
import os
import sys
from contextlib import suppress
from types import SimpleNamespace

import pytest
from support import modify

import gitpatch
from gitpatch.patch import paths
from gitpatch.repo import disk, lock

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it plays the others on Linux")


@pytest.fixture
def locked_bytes(monkeypatch):
    """As on Windows, an open file cannot be deleted. Return the offsets that get locked."""
    unlink, offsets = os.unlink, []

    def unlink_unless_open(path, **options):
        for descriptor in os.listdir("/proc/self/fd"):
            with suppress(FileNotFoundError):
                if os.readlink(f"/proc/self/fd/{descriptor}") == os.fspath(path):
                    raise PermissionError(13, "used by another process", path)
        unlink(path, **options)

    msvcrt = SimpleNamespace(
        LK_NBLCK=2, locking=lambda file, *_: offsets.append(os.lseek(file, 0, os.SEEK_CUR))
    )
    monkeypatch.setattr(os, "unlink", unlink_unless_open)
    monkeypatch.setitem(sys.modules, "msvcrt", msvcrt)
    monkeypatch.setattr(lock, "sys", SimpleNamespace(platform="win32"))
    return offsets


def test_a_rollback_on_windows(repo, locked_bytes, monkeypatch):
    def refuse_g(staged, target):
        if target.endswith("/g"):
            raise PermissionError(13, "used by another process", target)
        return False

    repo.commit_files({"f": "a\n", "g": "a\n"})
    monkeypatch.setattr(disk, "exchange", refuse_g)
    before = repo.snapshot()
    with pytest.raises(gitpatch.GitPatchError) as failure:
        gitpatch.apply(modify("f", "a", "b") + modify("g", "a", "b"), repo.path)
    assert failure.value.wrote_nothing and repo.snapshot() == before
    assert not {"intent", "mutex"} & set(os.listdir(repo.path / ".git/apply-tagged"))


def test_a_lent_locks_token_lies_before_the_locked_byte(tmp_path, locked_bytes):
    with lock.hold(str(tmp_path / "state"), 0) as held:
        (token,) = held.lend().values()
        assert (tmp_path / "state/mutex").read_text() == token
    assert locked_bytes[0] > len(token)


def test_files_are_opened_as_binary_on_windows(repo):
    code = "import os; os.O_BINARY = 1 << 15; from gitpatch.repo import disk; print(disk.BINARY)"
    assert repo.run(sys.executable, "-c", code).out == "32768\n"


def test_a_files_last_change_on_windows(monkeypatch):
    monkeypatch.setattr(disk, "sys", SimpleNamespace(platform="win32"))
    assert disk.changed_ns(SimpleNamespace(st_ctime_ns=1, st_mtime_ns=5)) == 5


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("sub\\a.py", "d/sub/a.py"),
        ("c:\\Repo\\sub\\a.py", "sub/a.py"),
        ("C:\\other\\a.py", None),
        ("..\\..\\a.py", None),
        ("..\\.git\\config", None),
    ],
)
def test_a_name_with_backslashes(monkeypatch, name, path):
    monkeypatch.setattr(paths, "os", SimpleNamespace(sep="\\", path=ntpath))
    location = paths.WorktreeLocation("C:\\repo", "d")
    if path:
        assert location.locate(name) == path
    else:
        with pytest.raises(gitpatch.GitPatchError):
            location.locate(name)


def test_macos_swaps_names_and_copies_attributes(repo, monkeypatch):
    swap, calls = disk._system_call("renameat2"), []
    library = {
        "renamex_np": lambda old, new, flags: (
            calls.append("swap") or swap(-100, old, -100, new, flags)
        ),
        "copyfile": lambda old, new, *_: calls.append(os.path.basename(old)),
    }
    repo.commit_files({"f": "a\n"})
    monkeypatch.setattr(disk, "_system_call", library.get)
    monkeypatch.delattr(os, "listxattr")
    gitpatch.apply(modify("f", "a", "b"), repo.path)
    assert (repo.read("f"), calls) == ("b\n", [b"f", "swap"])
