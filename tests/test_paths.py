import os

import pytest
from support import Repo, create, delete, modify


@pytest.mark.parametrize(
    "path",
    [
        "../out",
        "d/../../out",
        ".git/config2",
        "d/.Git/x",
        "GIT~1/x",
        ".git. /x",
        ".git::$INDEX_ALLOCATION/x",
        ".g\u200cit/x",
        "d\\.git\\x",
        "link/x",
        "link/deeper/x",
        "nested/x",
    ],
)
@pytest.mark.parametrize("target", ["--no-strict", "--index"])
def test_unsafe_paths(repo, tmp_path, path, target):
    (tmp_path / "outside").mkdir()
    repo.commit_files({"link": {"link": "../outside"}})
    Repo.init(repo.path / "nested")
    assert repo.codes(create(path), target) == ["unsafe-path"]
    assert os.listdir(tmp_path / "outside") == []


def test_nothing_is_read_or_deleted_through_a_symlink(repo, tmp_path):
    Repo(tmp_path).write({"outside/secret": "hidden\n"})
    repo.commit_files({"link": {"link": "../outside"}, "direct": {"link": "../outside/secret"}})
    for patch in delete("link/secret", "hidden"), modify("link/secret", "x", "y"):
        assert repo.codes(patch) == ["unsafe-path"]
    assert "hidden" not in repo.tool(stdin=modify("direct", "x", "y"), status=1).err
    assert "hidden" not in repo.tool("show", "direct").out
    assert "symlink" in repo.tool("show", "link/secret", status=1).err


def test_a_batch_cannot_write_through_its_own_symlink(repo):
    link = "diff --git a/l b/l\nnew file mode 120000\n" + create("l", "..\n\\ No newline")
    assert repo.codes(link + create("l/out")) == ["unsafe-path"]


def test_a_submodule_that_is_not_checked_out(repo):
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},sub")
    (repo.path / "sub").mkdir()
    assert repo.codes(create("sub/x")) == repo.codes(create("sub/x"), "--cached") == ["unsafe-path"]


def test_absolute_paths(repo, tmp_path):
    repo.write({"f": "x\n"})
    (tmp_path / "alias").symlink_to(repo.path)
    patch = "--- {0}\n+++ {0}\n@@ -1 +1 @@\n-x\n+y\n"
    assert repo.codes(patch.format(tmp_path / "f")) == ["unsafe-path"]
    repo.apply(patch.format(tmp_path / "alias" / "f"))
    assert repo.read("f") == "y\n"


@pytest.mark.parametrize(
    ("header", "options", "changed"),
    [
        ("--- a/f\n+++ b/f", [], "d/f"),
        ("--- f.orig\n+++ f", [], "d/f"),
        ("--- f\n+++ f.new", [], "d/f"),
        ("--- a/./e//f\n+++ b/./e//f", [], "d/e/f"),
        ("--- e/f\n+++ e/f", [], "d/e/f"),
        ("--- ../f\n+++ ../f", [], "f"),
        ("--- x/y/f\n+++ z/y/f", ["-p2"], "d/f"),
        ("--- a/f\n+++ b/f", ["--directory", "e"], "d/e/f"),
        ("--- a/f (base 587be6b4c3f9)", [], "f"),
        ("diff --git i/f w/f\n--- i/f\n+++ w/f", [], "f"),
        ("diff --git d/f d/f\n--- d/f\n+++ d/f", [], "d/f"),
    ],
)
def test_prefixes_from_a_subfolder(repo, header, options, changed):
    repo.write({"f": "x\n", "d/f": "x\n", "d/e/f": "x\n"})
    files = (repo / "d").apply(f"{header}\n@@ -1 +1 @@\n-x\n+y\n", *options)["files"]
    assert [file["path"] for file in files] == [changed]
    assert repo.read(changed) == "y\n"


def test_a_lone_name_keeps_a_folder_that_is_no_prefix(repo):
    repo.apply("--- /dev/null\n+++ src/n\n@@ -0,0 +1 @@\n+x\n")
    assert repo.read("src/n") == "x\n"


def test_the_filter_sees_both_names_from_the_current_directory(repo):
    repo.write({"src/f": "x\n", "secret": "s\n"})
    copy = "diff --git a/secret b/src/g\ncopy from secret\ncopy to src/g\n"
    assert repo.codes(copy, "--allow", "^src/") == ["denied"]
    assert repo.codes(create("src/../n"), "--allow", "^src/") == ["denied"]
    repo.git("config", "applyTagged.allow", "^src/n")
    assert (repo / "src").codes(create("m"), "--allow", "^m") == ["denied"]
    assert (repo / "src").codes(create("n"), "--allow", "^src") == ["denied"]
    assert (repo / "src").apply(create("n"), "--allow", "^n")["ok"]
    assert repo.codes(create("o"), "--allow", "(", status=2) == ["usage"]


@pytest.mark.parametrize("target", ["--no-strict", "--index", "--cached"])
def test_files_and_folders_clash(repo, target):
    repo.commit_files({"file": "x\n", "folder/x": "x\n"})
    for patch in create("file/x"), create("folder"), create("n") + create("n/x"):
        assert repo.codes(patch, target) == ["exists"]


@pytest.mark.parametrize("target", ["--no-strict", "--index"])
def test_an_ignored_file_is_not_overwritten(repo, target):
    repo.commit_files({".gitignore": "local\n", "local": "precious\n"})
    assert repo.codes(create("local"), target) == ["exists"]


def test_a_pipe_is_not_opened(repo):
    os.mkfifo(repo.path / "pipe")
    assert "pipe" in repo.tool(stdin=modify("pipe", "x", "y"), status=1).err
