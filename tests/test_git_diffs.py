"""Whatever git and `diff` write applies to the exact tree, and `-R` takes it back."""

import random
import shutil

import pytest
from support import FIVE, Repo, create, modify

LONG = "".join(f"line {number}\n" for number in range(60))
NOISE = random.Random(1).randbytes(5000) + b"\0"
SCRIPT = {"text": "#!/bin/sh\n", "mode": "755"}

CHANGES = {
    "modify": ({"f": LONG}, {"f": LONG.replace("line 3\n", "").replace("line 40", "x\ny")}),
    "create and delete": ({"a/b/old": "x\n"}, {"c/d/new": "y\n"}),
    "empty files": ({"e": "", "f": "x\n", "g": ""}, {"d/e2": "", "f": "", "g": "y\n", "h": ""}),
    "delete an empty file": ({"e": ""}, {}),
    "rename with an edit": ({"f": LONG}, {"d/g": LONG + "more\n"}),
    "rename an executable": ({"f": SCRIPT}, {"g": SCRIPT}),
    "rename a symlink": ({"l": {"link": "target"}}, {"m": {"link": "target"}}),
    "copy of a modified file": ({"f": LONG}, {"f": LONG + "a\n", "a": "b\n" + LONG, "z": LONG}),
    "one file becomes two": ({"f": LONG}, {"g": LONG + "g\n", "h": LONG + "h\n"}),
    "mode": ({"f": "#!/bin/sh\n", "g": SCRIPT}, {"f": SCRIPT, "g": "#!/bin/sh\nmore\n"}),
    "symlink": ({"l": {"link": "a"}}, {"l": {"link": "../b c"}}),
    "type change": ({"f": "x\n", "l": {"link": "a"}}, {"f": {"link": "b"}, "l": "y\n"}),
    "file becomes folder": ({"d": "x\n"}, {"d/e/f": "y\n"}),
    "file moves into its own name": ({"d": LONG}, {"d/d": LONG}),
    "symlink becomes folder": ({"d": {"link": ".."}}, {"d/f": "y\n"}),
    "binary": ({"b": NOISE, "gone": b"\0a"}, {"b": NOISE[:900] + b"x" + NOISE[900:], "n": b"\0\1"}),
    "text becomes binary": ({"f": "x\n"}, {"f": b"\0"}),
    "late NUL": ({"f": LONG * 30 + "a\0b\nc\n"}, {"f": LONG * 30 + "a\0c\nc\n"}),
    "final newlines": ({"a": "x", "b": "x\n", "c": "x\ny"}, {"a": "x\n", "b": "x", "c": "z\ny"}),
    "line endings": ({"a": "x\r\ny\r\n", "b": "x\ny\n"}, {"a": "x\r\nz\ny\r\n", "b": "x\r\ny\n"}),
    "BOM": ({"a": "\ufeffx\n", "b": "x\n"}, {"a": "x\n", "b": "\ufeffx\n"}),
    "lines like headers": ({"f": "-- a/f\n- \n@@ x\n"}, {"f": "++ b/f\n@@ x\ndiff --git a b\n"}),
    "lines like show output": ({"f": "x\n"}, {"f": "x\n1#HPB|import os\n"}),
    "odd names": (
        {'q"\\\t\n': "1\n", "a b/c d": LONG, "caf\udce9": "3\n", "x b/y": "", "-n": "4\n"},
        {'q"\\\t\n': "2\n", "ü b/ d ": LONG, ":(top)*": "5\n", "x b/y": "6\n", "e b/e": ""},
    ),
}


def lay_out(repo, files):
    for path in repo.path.iterdir():
        if path.name != ".git":
            shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
    repo.commit_files({"keep": "keep\n", **files})
    return repo.snapshot()


@pytest.mark.parametrize("name", CHANGES)
@pytest.mark.parametrize(
    ("target", "context"), [("--index", 3), ("--cached", 0), ("--no-strict", 1)]
)
def test_git_diff(repo, name, target, context):
    before, after = (lay_out(repo, files) for files in CHANGES[name])
    patch = repo.run("git", "diff", "--binary", "-M", "-C", f"-U{context}", "HEAD~", "HEAD").raw
    repo.git("reset", "-q", "--hard", "HEAD~")

    repo.apply(patch, target)
    worktree = before if target == "--cached" else after
    index = before if target == "--no-strict" else after
    assert repo.snapshot() == (worktree[0], index[1])
    assert repo.codes(patch, target)[0] == "already-applied"
    repo.apply(patch, target, "-R")
    assert repo.snapshot() == before


@pytest.mark.parametrize("name", CHANGES)
def test_tagged_diff_applies_with_git_and_strictly_and_verifies(repo, name):
    _, after = (lay_out(repo, files) for files in CHANGES[name])
    patch = repo.tool("diff", "HEAD~", "HEAD").raw
    repo.git("reset", "-q", "--hard", "HEAD~")
    repo.git("apply", "--index", stdin=patch)
    assert repo.snapshot() == after
    repo.git("reset", "-q", "--hard")
    repo.apply(patch, "--strict", "-m", "again")
    assert repo.snapshot() == after
    assert repo.verify() == [("verified", 100)]


@pytest.mark.parametrize("name", ["copy of a modified file", "one file becomes two"])
def test_copies_verify(repo, name):
    for files in CHANGES[name]:
        lay_out(repo, files)
    patch = repo.run("git", "diff", "-M", "-C", "HEAD~", "HEAD").raw
    repo.git("reset", "-q", "--hard", "HEAD~")
    assert "copy" in [file["action"] for file in repo.apply(patch, "-m", "copy")["files"]]
    assert repo.verify() == [("verified", 100)]


@pytest.mark.parametrize("options", [[], ["--attach"], ["--no-signature"], ["--no-prefix"]])
def test_a_mail_series(repo, options):
    repo.commit_files({"f": LONG + "- \n"})
    quoting = "first\n\nLike this:\n--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n"
    repo.commit_files({"f": LONG}, "first" if "--attach" in options else quoting)
    repo.commit_files({"f": None, "g": LONG + "x\n"})
    repo.commit_files({"g": LONG + "y\n", "f": "again\n"})
    after = repo.files()
    mails = repo.run("git", "format-patch", "--stdout", "-3", *options).raw
    repo.git("reset", "-q", "--hard", "HEAD~3")
    repo.apply(mails)
    assert repo.files() == after


def test_files_swap_names(repo):
    repo.commit_files({"a": "A\n", "b": "B\n"})
    rename = "diff --git a/{0} b/{1}\nrename from {0}\nrename to {1}\n"
    repo.apply(rename.format("a", "b") + rename.format("b", "a"), "-m", "swap")
    assert (repo.read("a"), repo.read("b")) == ("B\n", "A\n")
    assert repo.verify() == [("verified", 100)]


def test_joined_diffs_lose_no_edit_to_a_rename(repo):
    repo.commit_files({"f": "x\n"})
    edit = "diff --git a/f b/f\n" + modify("f", "x", "y")
    files = repo.apply(edit + "diff --git a/f b/g\nrename from f\nrename to g\n")["files"]
    assert [*repo.files()] == ["g"]
    assert repo.read("g") == "y\n"
    assert [(file["action"], file["old_path"], file["added"]) for file in files] == [
        ("rename", "f", 1)
    ]


@pytest.mark.parametrize("zone", ["UTC", "America/Los_Angeles", "Asia/Kolkata"])
def test_diff_of_two_folders(tmp_path, zone):
    both = Repo(tmp_path)
    (both / "old").write({"f": FIVE, "gone": "x\n", "d/a b": "1\n"})
    (both / "new").write({"f": FIVE + "six", "d/a b": "2\n", "d/n": "n\n"})
    patch = both.run("diff", "-ruN", "old", "new", status=1, env={"TZ": zone}).raw
    (both / "old").apply(patch)
    assert (both / "old").files() == (both / "new").files()


def test_submodules_change_in_the_index_only(repo, backend):
    repo.commit_files({"f": "x\n"})
    trees = [repo.git("write-tree")]
    for digit in "12":
        repo.git("update-index", "--add", "--cacheinfo", f"160000,{digit * 40},sub")
        trees.append(repo.git("write-tree"))
    repo.git("reset", "-q")
    for old, new in (0, 1), (1, 2), (2, 0):
        patch = repo.run("git", "diff", trees[old], trees[new]).raw
        assert repo.codes(patch) == ["unsafe-path"]
        repo.apply(patch, "--index")
        assert repo.git("write-tree") == trees[new]
        assert (repo.path / "sub").is_dir() == (new != 0)


def test_several_patch_files_are_one_batch(repo, tmp_path):
    repo.commit_files({"f": "x\n"})
    Repo(tmp_path).write({"1": modify("f", "x", "y"), "2": modify("f", "y", "z"), "3": create("f")})
    assert repo.codes("", "../1", "../2", "../3") == ["exists"]
    files = repo.apply("", "../1", "../2")["files"]
    assert repo.read("f") == "z\n"
    assert [(file["added"], file["removed"]) for file in files] == [(1, 1)]


def test_a_binary_change_without_data_is_not_skipped(repo):
    repo.commit_files({"b": b"\0a", "f": "x\n"})
    repo.write({"b": b"\0b", "f": "y\n"})
    patch = repo.run("git", "diff").raw
    repo.git("checkout", ".")
    (error,) = repo.refuse(patch, status=2)
    assert "--binary" in error["hint"]
