"""External filters: people patch the content, and git stores what the filter makes of it."""

import pytest
from support import create, modify, needs_program

DATA = "id,secret\n1,alpha\n2,beta\n"
CIPHER = "openssl enc -aes-128-cbc -pbkdf2 -iter 1 -k key"


@pytest.fixture(
    params=[
        pytest.param("lfs", marks=needs_program("git-lfs")),
        pytest.param("git-crypt", marks=needs_program("git-crypt")),
        pytest.param("salted", marks=needs_program("openssl")),
    ]
)
def filtered(request, repo):
    """`d.csv` is under a filter. The salted cipher gives new bytes each time."""
    if request.param == "lfs":
        repo.git("lfs", "install", "--local")
    elif request.param == "git-crypt":
        repo.git("crypt", "init")
    else:
        repo.git("config", "filter.salted.clean", CIPHER)
        repo.git("config", "filter.salted.smudge", CIPHER + " -d")
    repo.commit_files({".gitattributes": f"*.csv filter={request.param} -text\n", "d.csv": DATA})
    return repo


def checked_out(repo, name):
    assert "alpha" not in repo.git("show", name)
    return repo.run("git", "cat-file", "--filters", name).out


def append_to_reading(repo, *options):
    header, *lines = repo.tool("show", *options, "d.csv").out.splitlines()
    assert [line.partition("|")[2] for line in lines] == DATA.splitlines()
    return f"{header}\n@@ append {lines[-1].partition('|')[0]} @@\n+3,gamma\n"


@pytest.mark.parametrize("target", ["--no-strict", "--index"])
def test_the_content_is_shown_and_patched(filtered, target):
    result = filtered.apply(
        append_to_reading(filtered) + create("n.csv", "alpha"), target, "-m", "x"
    )
    assert result["files"][0]["hunks"][0]["lines"][-1].endswith("|3,gamma")
    assert filtered.read("d.csv") == checked_out(filtered, "HEAD:d.csv") == DATA + "3,gamma\n"
    assert filtered.read("n.csv") == checked_out(filtered, "HEAD:n.csv") == "alpha\n"
    assert filtered.verify()[0][0] == "verified"
    assert "alpha" not in filtered.git("cat-file", "--batch-all-objects", "--batch")


def test_the_index_alone(filtered):
    filtered.apply(append_to_reading(filtered, "--cached"), "--cached")
    assert (checked_out(filtered, ":d.csv"), filtered.read("d.csv")) == (DATA + "3,gamma\n", DATA)


def test_a_base_is_followed_through_the_filter_and_undo_restores(filtered):
    patch = append_to_reading(filtered)
    filtered.write({"d.csv": "top\n" + DATA})
    filtered.apply(patch, "--relocate")
    assert filtered.read("d.csv") == "top\n" + DATA + "3,gamma\n"
    filtered.tool("undo")
    assert filtered.read("d.csv") == "top\n" + DATA
    assert filtered.writers() == {"d.csv": {"outside": 1}}


@pytest.mark.parametrize("target", ["--index", "--cached"])
def test_gits_own_diff_of_the_stored_form(filtered, target):
    filtered.commit_files({"d.csv": DATA + "more\n", "n.csv": "alpha\n"})
    tree = filtered.git("write-tree")
    patch = filtered.run("git", "diff", "--binary", "HEAD~", "HEAD").raw
    filtered.git("reset", "-q", "--hard", "HEAD~")
    filtered.apply(patch, target)
    assert filtered.git("write-tree") == tree
    assert filtered.read("d.csv") == DATA + "more\n" * (target == "--index")


@needs_program("git-lfs")
@pytest.mark.parametrize("downloaded", [True, False])
def test_a_pointer_is_never_edited_as_text(repo, downloaded):
    repo.git("lfs", "install", "--local")
    repo.commit_files({".gitattributes": "*.csv filter=lfs -text\n", "d.csv": DATA})
    pointer = repo.run("git", "show", "HEAD:d.csv").out
    if not downloaded:
        repo.write({"d.csv": pointer})
    patch = f"--- a/d.csv\n+++ b/d.csv\n@@\n {pointer.splitlines()[-1]}\n+3,gamma\n"
    assert repo.codes(patch) == ["context-mismatch"]


def test_a_filter_that_strips_loses_nothing_in_the_worktree(repo):
    repo.git("config", "filter.strip.clean", "grep -v ^output")
    repo.commit_files({".gitattributes": "nb filter=strip\n", "nb": "cell\noutput\n"})
    repo.apply(modify("nb", "cell", "CELL"), "-m", "x")
    assert (repo.read("nb"), repo.git("show", "HEAD:nb")) == ("CELL\noutput\n", "CELL")
