"""Bases, relocation, strictness, and answers that are enough for the next patch."""

import re

import pytest
from support import FIVE, FIVE_WITH_3, THREE_TO_3, create, modify

from gitpatch import ref

TWINS = "a\nx\ny\nz\nb\nc\nx\ny\nz\nd\n"


def test_an_edit_elsewhere_leaves_a_base_good(repo, backend):
    repo.write({"f": FIVE})
    header = repo.tool("show", "f").out.split("\n")[0]
    repo.substitute("f", "five", "5")
    repo.apply(f"{header}\n@@ replace {ref('one', 1)}..{ref('three', 3)} @@\n+x\n")
    assert repo.read("f") == "x\nfour\n5\n"


def test_a_base_that_the_repository_lacks_is_stale(repo, backend):
    repo.write({"f": FIVE})
    patch = repo.edit("f", 1, "1", base=True)
    repo.substitute("f", "five", "5")
    assert repo.codes(patch) == repo.codes(patch, "--relocate") == ["stale-base"]


def test_a_twin_that_slid_into_place_is_not_the_cited_line(repo):
    repo.commit_files({"f": TWINS})
    patch = repo.edit("f", 8, "Y", base=True)
    repo.write({"f": "1\n2\n3\n4\n5\n" + TWINS})
    (error,) = repo.refuse(patch)
    assert (error["code"], error["candidates"]) == ("stale-base", [13])
    assert "--relocate" in error["hint"]
    assert [w["code"] for w in repo.apply(patch, "--relocate")["warnings"]] == ["relocated"]
    assert repo.read("f") == "1\n2\n3\n4\n5\na\nx\ny\nz\nb\nc\nx\nY\nz\nd\n"


@pytest.mark.parametrize("live", ["one\ntwo\nnew\nthree\n", "one\ntwo\nIII\n", "one\ntwo\n"])
@pytest.mark.parametrize("hunk", ["@@ append {} @@\n+x\n", "@@ {} @@\n two\n+x\n"])
def test_an_insertion_needs_both_neighbours(repo, live, hunk):
    repo.commit_files({"f": "one\ntwo\nthree\n"})
    patch = f"--- a/f (base {repo.base('f')})\n" + hunk.format(ref("two", 2))
    repo.write({"f": live})
    assert repo.codes(patch, "--relocate") == ["stale-base"]


def test_relocation_follows_a_known_index_line_and_not_a_twin(repo):
    repo.commit_files({"f": TWINS})
    repo.substitute("f", "c\nx\ny", "c\nx\nY")
    patch = repo.run("git", "diff", "-U1").raw
    repo.write({"f": "0\n" + TWINS.replace("c\nx\ny", "c\nx\nchanged")})
    assert repo.codes(patch, "--relocate") == ["context-mismatch"]
    repo.write({"f": "0\n" + TWINS})
    repo.apply(patch, "--relocate")
    assert repo.read("f") == "0\n" + TWINS.replace("c\nx\ny", "c\nx\nY")


def test_relocation_by_text_needs_one_place(repo):
    repo.write({"f": TWINS})
    (error,) = repo.refuse(modify("f", "y", "Y"), "--relocate")
    assert (error["code"], error["candidates"]) == ("ambiguous", [3, 8])


def test_an_anchor_alone_is_never_relocated(repo):
    repo.write({"f": FIVE})
    patch = repo.edit("f", 3, "3")
    repo.write({"f": "zero\n" + FIVE})
    assert repo.codes(patch, "--relocate") == ["stale-anchor"]


def test_an_invented_index_line_is_harmless(repo):
    repo.write({"f": FIVE})
    repo.apply("diff --git a/f b/f\nindex 1234567..89abcde 100644\n" + THREE_TO_3)
    assert repo.read("f") == FIVE_WITH_3


def test_weak_anchors_warn(repo):
    repo.write({"f": "a\n}\nb\n"})
    patch = repo.edit("f", 2, "x", op="append")
    assert [w["code"] for w in repo.apply(patch, "--check")["warnings"]] == ["weak-anchor"]
    assert repo.apply(repo.edit("f", 2, "x", op="append", base=True))["warnings"] == []


def test_strict(repo):
    repo.write({"f": FIVE})
    blind_deletion = "*** Begin Patch\n*** Delete File: f\n*** End Patch\n"
    unanchored = THREE_TO_3.replace("a/f", f"a/f (base {repo.base('f')})")
    for patch in THREE_TO_3, unanchored, repo.edit("f", 3, "3"), blind_deletion:
        assert repo.codes(patch, "--strict") == ["unproved"]
    repo.git("config", "applyTagged.strict", "true")
    assert repo.codes(THREE_TO_3) == ["unproved"]
    assert repo.apply(THREE_TO_3, "--no-strict", "--check")["ok"]
    assert repo.apply(repo.edit("f", 3, "3", base=True) + create("n"))["ok"]


def patch_from(output, text, new):
    """What a model can write from the output alone."""
    header = re.search(r"--- a/f \(base \w+\)", output)[0]
    anchor = re.search(rf"(\d+#[A-Z]{{3}})\|{text}$", output, re.MULTILINE)[1]
    return f"{header}\n@@ replace {anchor} @@\n+{new}\n"


def test_a_second_edit_needs_only_the_first_ones_output(repo):
    repo.write({"f": FIVE})
    output = repo.tool(stdin=repo.edit("f", 2, "2a", "2b")).out
    repo.substitute("f", "five", "5")
    repo.apply(patch_from(output, "2b", "2c"), "--strict")
    assert repo.read("f") == "one\n2a\n2c\nthree\nfour\n5\n"


@pytest.mark.parametrize(
    "live", ["one\ntwo\nthree!\n", "a\nb\nc\nd\ne\nf\ng\nthree!\ntwo\nthree\nfour\n"]
)
def test_a_retry_needs_only_the_refusal(repo, live):
    repo.write({"f": live})
    output = repo.tool(stdin=THREE_TO_3, status=1).err
    repo.apply(patch_from(output, "three!", "3"), "--strict")
    assert repo.read("f") == live.replace("three!", "3")


def test_the_json_of_a_success(repo):
    repo.write({"f": FIVE})
    (file,) = repo.apply(repo.edit("f", 1, "1a", "1b") + f"@@ delete {ref('four', 4)} @@\n")[
        "files"
    ]
    assert (file["path"], file["action"], file["added"], file["removed"]) == ("f", "modify", 2, 2)
    assert file["base"] == repo.git("hash-object", "f")
    assert [(hunk["old_start"], hunk["new_start"]) for hunk in file["hunks"]] == [(1, 1), (4, 5)]
    shown = repo.tool("show", "f").out.splitlines()[1:]
    assert [hunk["lines"] for hunk in file["hunks"]] == [shown[:3], shown[3:]]


def test_every_failing_hunk_is_reported(repo):
    repo.write({"f": FIVE, "g": "x\n"})
    hunks = "@@ -1 +1 @@\n-uno\n+1\n@@ -3 +3 @@\n-three\n+3\n@@ replace 5#ZZZ @@\n+5\n"
    errors = repo.refuse("--- a/f\n+++ b/f\n" + hunks + create("g") + modify("h", "x", "y"))
    assert [
        (e["code"], e["path"], e["hunk"], e["line"], e["expected"], e["actual"]) for e in errors
    ] == [
        ("context-mismatch", "f", 1, 1, "uno", "one"),
        ("stale-anchor", "f", 3, 5, "5#ZZZ", ref("five", 5)),
        ("exists", "g", None, None, None, None),
        ("missing", "h", None, None, None, None),
    ]


@pytest.mark.parametrize(
    ("live", "shown"),
    [
        ("a\u00a0b", "NO-BREAK SPACE"),
        ("a\tb", '"a\\tb"'),
        ("a b ", '"a b "'),
        ("a\u200b b", "\\u200b"),
    ],
)
def test_invisible_differences_are_made_visible(repo, live, shown):
    repo.write({"f": live + "\n"})
    assert shown in repo.tool(stdin=modify("f", "a b", "c"), status=1).err


def test_answers_to_huge_patches_stay_short(repo):
    repo.write({"f": "".join(f"{number} {'x' * 40}\n" for number in range(1, 6001))})
    hunks = "".join(f"@@ -{n} +{n} @@\n-{n} {'x' * 40}\n+y\n" for n in range(1, 6001, 2))
    patch = "--- a/f\n+++ b/f\n" + hunks
    refusal = repo.tool("--json", stdin=patch.replace("x\n", "z\n"), status=1)
    assert len(refusal.json["errors"]) == 3000
    assert len(refusal.err) < 10_000
    assert len(repo.tool(stdin=patch).out) < 10_000
