"""The flags that scripts pass to `git apply`, compared with git itself."""

import pytest
from support import FIVE, THREE_TO_3, create, modify

import gitpatch

LONG = "".join(f"line {number}\n" for number in range(30))


@pytest.fixture
def patch(repo):
    repo.commit_files({"d/old": LONG, "gone": "x\n", "é f": "x\n", "b": b"\0a", "run": "r\n"})
    executable = {"text": "r\n", "mode": "755"}
    repo.commit_files(
        {"d/old": None, "d/new": LONG + "x\n", "gone": None, "é f": "y\n", "b": b"\0b"}
        | {"run": executable, "doc/n": "new\n"}
    )
    text = repo.run("git", "diff", "-M", "HEAD~", "HEAD").raw
    repo.git("reset", "-q", "--hard", "HEAD~")
    return text


@pytest.mark.parametrize("flags", ["--numstat", "--numstat -z", "--summary --numstat", "--summary"])
def test_counts_are_gits(repo, patch, flags):
    before = repo.snapshot()
    ours = repo.tool(*flags.split(), stdin=patch).raw
    assert ours == repo.run("git", "apply", *flags.split(), stdin=patch).raw
    assert repo.snapshot() == before


def test_stat_counts_a_binary_change_that_has_no_data(repo, patch):
    assert "Bin" in repo.tool("--stat", stdin=patch).out


@pytest.mark.parametrize(
    "flags",
    [
        "--exclude=b",
        "--include=d*",
        "--exclude=doc/* --include=d*",
        "--include=d* --exclude=doc/*",
        "--include=nothing",
    ],
)
def test_include_and_exclude_select_as_git_does(repo, patch, flags):
    repo.tool("--index", *flags.split(), stdin=patch)
    ours = repo.snapshot()
    repo.git("reset", "-q", "--hard")
    repo.git("apply", "--index", *flags.split(), stdin=patch)
    assert ours == repo.snapshot()


def test_verbose_names_what_is_skipped(repo, patch):
    assert "b is left out" in repo.tool("-v", "--exclude=b", stdin=patch).err


def test_the_library_takes_them_too(repo, patch):
    result = gitpatch.apply(patch, repo.path, include="d*", exclude=["doc/*"], whitespace="error")
    assert [file.path for file in result.files] == ["d/new"]


def test_allow_empty(repo):
    for text in "", "Subject: nothing\n\nOnly a message.\n":
        assert repo.apply(text, "--allow-empty")["files"] == []
    assert repo.codes("Binary file b has changed\n", "--allow-empty", status=2) == ["parse"]


def test_whitespace(repo):
    repo.write({"f": "old \nx\n", "crlf": "x\r\n", "md": "x\n", ".gitattributes": "md -whitespace"})
    patch = modify("f", "x", "y ", 2) + modify("crlf", "x", "y") + modify("md", "x", "y  ")
    (error,) = repo.refuse(patch, "--whitespace=error")
    assert (error["code"], error["path"], error["line"]) == ("whitespace", "f", 2)
    assert [w["code"] for w in repo.apply(patch, "--whitespace=warn")["warnings"]] == ["whitespace"]


@pytest.mark.parametrize("flag", ["--3way", "-3", "-C1", "--reject", "--whitespace=fix", "-N"])
def test_flags_that_bend_a_patch_say_what_to_use(repo, flag):
    repo.write({"f": FIVE})
    (error,) = repo.refuse(THREE_TO_3, flag, status=2)
    assert "is not " in error["message"]
    assert "-h" not in error["hint"]


@pytest.mark.parametrize("message", ["document --format json", "--json"])
def test_a_message_is_not_an_option(repo, message):
    assert repo.tool("-m", message, stdin=THREE_TO_3, status=1).out == ""


def test_a_relative_diff_in_its_folder(repo):
    repo.commit_files({"d/f": "x\n", "f": "x\n"})
    repo.git("config", "diff.relative", "true")
    for patch in (
        "diff --git a/n b/n\n" + create("n"),
        "diff --git a/f b/f\n" + modify("f", "x", "y"),
    ):
        assert "--directory d" in (repo / "d").refuse(patch)[0]["hint"]
        (repo / "d").apply(patch, "--directory", "d")
    assert (repo.read("d/n"), repo.read("d/f"), repo.read("f")) == ("new\n", "y\n", "x\n")


def test_cached_deletion_of_an_intent_to_add_file(repo):
    repo.write({"n": "x\n"})
    repo.git("add", "-N", "n")
    repo.apply("diff --git a/n b/n\ndeleted file mode 100644\nindex e69de29..0000000\n", "--cached")
    assert (repo.git("ls-files"), repo.read("n")) == ("", "x\n")


def test_stat_is_laid_out_as_by_git(repo):
    deep = "a-folder-with-a-long-name/" * 3 + "file"
    repo.commit_files({"old": "a\nb\nc\nd\n", deep: "x\n" * 300, "tool": "x\n", "image": "\0"})
    repo.write({"old": None, "new": "a\nb\nc\nD\n", deep: "y\n" * 90, "image": "\0\1"})
    repo.commit_files({"tool": {"text": "x\n", "mode": "755"}})
    for paths in ["."], ["tool"], ["old", "new"]:
        patch = repo.run("git", "diff", "--binary", "HEAD~", "--", *paths).raw
        by_git = repo.run("git", "apply", "--stat", stdin=patch).out
        assert repo.tool("--stat", stdin=patch).out == by_git


def test_a_tab_in_a_name_before_its_date(repo):
    date = "2010-08-18 20:13:31.692002255 -0500"
    repo.apply(f"--- /dev/null\n+++ b/a\tb\t{date}\n@@ -0,0 +1 @@\n+x\n")
    assert repo.read("a\tb") == "x\n"
