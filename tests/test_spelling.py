"""Under `core.ignoreCase` and `core.precomposeUnicode`, two spellings name one file.

The tests run on the temporary folder's disk. To run them on one that ignores case, pass
`--basetemp` with a folder there.
"""

import pytest
from support import create, modify

RENAME = "diff --git a/{0} b/{1}\nrename from {0}\nrename to {1}\n"


@pytest.fixture
def folding(repo):
    repo.git("config", "core.ignoreCase", "true")
    repo.git("config", "core.precomposeUnicode", "true")
    repo.commit_files({"Docs/README.md": "a\nb\n", "caf\u00e9": "x\n"})
    return repo


@pytest.mark.parametrize("target", ["--no-strict", "--index", "--cached"])
def test_two_spellings_in_one_batch_are_one_file(folding, target):
    patch = modify("Docs/README.md", "a", "A") + modify("docs/readme.md", "b", "B", 2)
    folding.apply(patch + modify("cafe\u0301", "x", "y") + create("DOCS/n"), target, "-m", "x")
    assert (
        folding.git("show", "HEAD:Docs/README.md", "HEAD:caf\u00e9", "HEAD:Docs/n")
        == "A\nB\ny\nnew"
    )
    assert folding.verify() == [("verified", 100)]


def test_a_new_file_cannot_take_another_spelling_of_a_name(folding):
    assert folding.codes(create("docs/readme.md")) == ["exists"]
    assert folding.codes(create("n") + create("N", "other")) == ["exists"]


def test_show_and_the_filter_use_the_real_spelling(folding):
    assert folding.tool("show", "docs/readme.md").out.startswith("--- a/Docs/README.md ")
    assert folding.codes(modify("docs/readme.md", "a", "A"), "--allow", "^docs") == ["denied"]


@pytest.mark.parametrize("target", ["--no-strict", "--index"])
@pytest.mark.parametrize(
    "patch",
    [
        RENAME.format("Docs/README.md", "Docs/readme.md"),
        "--- a/Docs/README.md\n+++ /dev/null\n@@ -1,2 +0,0 @@\n-a\n-b\n" + create("Docs/readme.md"),
    ],
)
def test_a_change_of_case_alone(folding, target, patch):
    before = folding.snapshot()
    folding.apply(patch, target)
    assert [*(folding / "Docs").files()] == ["readme.md"]
    assert ("readme" in folding.git("ls-files")) == (target == "--index")
    folding.tool("undo")
    assert folding.snapshot() == before
