import os
import sys
from pathlib import Path

import pytest
from support import Repo


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """No test sees the user's HOME, git config, or a repository around its folder."""
    home = tmp_path / "home"
    home.mkdir()
    (home / ".gitconfig").write_text(
        "[user]\n\tname = Test Author\n\temail = author@example.com\n"
        "[init]\n\tdefaultBranch = main\n"
        '[protocol "file"]\n\tallow = always\n'
        "[gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n"
    )
    for name in [*os.environ]:
        if name.startswith(("GIT_", "XDG_")) or name in ("NO_COLOR", "PAGER", "EDITOR", "VISUAL"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(home / ".gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path))
    monkeypatch.setenv("GIT_EDITOR", "true")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.chdir(home)


@pytest.fixture
def repo(tmp_path):
    return Repo.init(tmp_path / "repo")


@pytest.fixture
def hooked(repo):
    """A repository with the hooks, and twenty committed lines in `f`."""
    repo.commit_files({"f": "".join(f"line {number}\n" for number in range(1, 21))})
    repo.tool("install")
    return repo


@pytest.fixture(params=["libgit2", "git"])
def backend(request, monkeypatch):
    """Run the test once on each back end."""
    monkeypatch.setenv("GIT_APPLY_TAGGED_BACKEND", request.param)
    return request.param
