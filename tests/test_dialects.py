"""Patches as models, chat windows, mailers and Windows shells deliver them."""

import base64
import json
import quopri
import textwrap

import pytest
from support import FIVE, FIVE_WITH_3, THREE_TO_3, create, outcome

from gitpatch import ref

HEADER = "--- a/f\n+++ b/f\n"
MAIL = "From: a@example.com\nSubject: x\nContent-Transfer-Encoding: {}\n\n"
ENVELOPE = "*** Begin Patch\n*** Update File: f\n{}*** End Patch\n"
THREE = ref("three", 3)
EDITS = json.dumps({"path": "f", "edits": [{"op": "replace", "pos": THREE, "lines": ["3"]}]})


WRAPPINGS = {
    "no last newline": lambda p: p.rstrip("\n"),
    "CRLF": lambda p: p.replace("\n", "\r\n"),
    "BOM": lambda p: "\ufeff" + p,
    "UTF-16": lambda p: p.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 BE without BOM": lambda p: p.encode("utf-16-be"),
    "fence": lambda p: f"Here:\n```diff\n{p}\n```\n\n+1 from me\n- a bullet\n",
    "tilde fence": lambda p: f"~~~\n{p}~~~\n",
    "list item": lambda p: "1. Do:\n" + textwrap.indent(f"```\n{p}```\n", "   "),
    "prose": lambda p: f"I changed:\n- a word\n\n{p}\nThis does:\n- one thing\n\n---\nBye\n",
    "heredoc": lambda p: f"apply <<'EOF'\n{p}EOF\n",
    "base64 mail": lambda p: MAIL.format("base64").encode() + base64.encodebytes(p.encode()),
    "quoted mail": lambda p: (
        MAIL.format("quoted-printable").encode() + quopri.encodestring(p.encode(), True)
    ),
}
FORMS = {
    "counted": THREE_TO_3,
    "miscounted": THREE_TO_3.replace("-2,3 +2,3", "-2,9 +2,1"),
    "bare": HEADER + "@@ ... @@\n two\n-three\n+3\n",
    "operation": HEADER + f"@@ replace {THREE.lower()} @@\n+3\n",
    "envelope": ENVELOPE.format("@@ two\n-three\n+3\n"),
    "JSON": EDITS + "\n",
}


@pytest.mark.parametrize("wrapping", WRAPPINGS)
@pytest.mark.parametrize("form", FORMS)
def test_every_form_in_every_wrapping(repo, form, wrapping):
    assert outcome(repo, FIVE, WRAPPINGS[wrapping](FORMS[form])) == FIVE_WITH_3


@pytest.mark.parametrize(
    "counts", ["-1,2 +1,1", "-1,3 +1,2", "-1,4 +1,3", "-1,1 +1,0", "-1,9 +1,9"]
)
@pytest.mark.parametrize("following", ["-- \n2.39.5\n", create("n"), "--- g\n+++ g\n@@\n-g\n+G\n"])
def test_wrong_counts_tell_comments_signatures_and_headers_apart(repo, counts, following):
    repo.write({"g": "g\n"})
    patch = f"{HEADER}@@ {counts} @@\n a\n--- note\n{following}"
    assert outcome(repo, "a\n-- note\nb\n", patch) == "a\nb\n"
    assert (repo.path / "n").exists() == ("b/n" in following)
    assert (repo.read("g") == "G\n") == ("+G" in following)


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ("@@ -3,2 +3,4 @@\n-three\n+3\n", "truncated"),
        ("", "truncated"),
        ("@@ -3 +3 @@\n-three\n+3\nfour\n-five\n+5\n", "parse"),
        ("@@\n-one\n+1\n\nthree\n-four\n+4\n", "parse"),
        ("@@\n-one\n+1\n...\n-five\n", "parse"),
        ("@@ -3,x +3 @@\n-three\n+3\n", "parse"),
        ("@@ -3 +3 @@ 3#ABC\n-three\n+3\n", "parse"),
        ("@@ 3#SH @@\n-three\n+3\n", "parse"),
        ("@@ replace 3 @@\n+3\n", "parse"),
        (f"@@ replace {THREE} @@\n", "parse"),
        (f"@@ replace {THREE} @@\n-three\n+3\n", "parse"),
        (f"@@ delete {THREE} @@\n+3\n", "parse"),
        (f"@@ delete {THREE}..{ref('one', 1)} @@\n", "parse"),
        (f"@@ append {THREE} @@\n+a\n\n+b\n", "parse"),
        ("@@@ -1 -1 +1 @@@\n", "parse"),
        ("@@ -3 +3 @@\n-three\n+3\n\\ No newline at end of file\n", "context-mismatch"),
        ("@@ -3 +3 @@\n-three \n+3\n", "context-mismatch"),
        ("@@\n+x\n", "unproved"),
        ("@@ -3 +3 @@\n-three\n+3\n@@ -3 +3 @@\n-three\n+III\n", "overlap"),
        (f"@@ append {THREE} @@\n+x\n" * 2, "overlap"),
        (f"@@ append {THREE} @@\n+{THREE} │ x\n", "pasted-anchor"),
    ],
)
def test_refusals(repo, body, code):
    assert outcome(repo, FIVE, HEADER + body) == code


def test_a_short_hunk_is_whole_if_fenced_or_vouched_for(repo):
    patch = HEADER + "@@ -3,2 +3,4 @@\n-three\n+3\n"
    assert outcome(repo, FIVE, patch, recount=True) == FIVE_WITH_3
    repo.write({"f": FIVE})
    assert [w["code"] for w in repo.apply(f"```\n{patch}```\n")["warnings"]] == ["recounted"]


def test_a_new_file_is_not_cut_at_a_line_without_its_sign(repo):
    patch = "```\n--- /dev/null\n+++ b/n\n@@ -0,0 +1,3 @@\n+a\nb\nc\n```\n"
    assert repo.codes(patch, status=2) == ["parse"]


@pytest.mark.parametrize(
    ("before", "body", "after"),
    [
        ("a\r\nb\nc\r\n", "@@\n a\n-b\n+B\n c\n+d\n", "a\r\nB\nc\r\nd\r\n"),
        ("a\r\nb", "@@ append {2} @@\n+c\n", "a\r\nb\r\nc"),
        ("a\nb", "@@ delete {2} @@\n", "a"),
        ("a\nb", "@@ replace {2} @@\n+c\n@@ append {2} @@\n+d\n", "a\nc\nd"),
        ("a\nb", "@@\n-a\n+A\n b\n", "A\nb"),
        ("a\nb", "@@\n b\n\\ No newline at end of file\n+c\n", "a\nb\nc\n"),
        ("a\r\nb", "@@\n a\n-b\n\\ No newline at end of file\n+b\n+c\n", "a\r\nb\r\nc\r\n"),
        ("\ufeffa\nb\n", "@@ prepend {1} @@\n+z\n", "\ufeffz\na\nb\n"),
        ("\ufeffa\nb\n", "@@ delete {1} @@\n", "\ufeffb\n"),
        ("\ufeffa\nb\n", "@@ replace {1} @@\n+\ufeffA\n", "\ufeffA\nb\n"),
        ("\ufeffa\nb\n", "@@ -1 +1,2 @@\n+z\n a\n", "\ufeffz\na\nb\n"),
        ("a\udce9\r\nb\r\n", "@@ replace {2} @@\n+B\n", "a\udce9\r\nB\r\n"),
        ("a\nb\n", "@@ prepend {2} @@\n+y\n@@ append {1} @@\n+x\n", "a\nx\ny\nb\n"),
        ("a\nb\nc\n", "@@\n-a\n+A\n b\n@@\n b\n-c\n+C\n", "A\nb\nC\n"),
        ("a\nb\nc\n", "@@\n-a\n+A\n b\n@@\n a\n-b\n+B\n+B2\n c\n", "A\nB\nB2\nc\n"),
        ("x\r\ny\nx\n", "@@\n-x\n+X\n", "x\r\ny\nX\n"),
    ],
)
def test_untouched_bytes_stay(repo, before, body, after):
    anchors = [ref(line, number) for number, line in enumerate(["", *before.split("\n")])]
    assert outcome(repo, before, HEADER + body.format(*anchors)) == after


TWINS = "def a():\n    x\ndef b():\n    x\n"


@pytest.mark.parametrize(
    ("chunks", "after"),
    [
        ("@@ def a():\n-    x\n+    y\n", "def a():\n    y\ndef b():\n    x\n"),
        ("@@ def b():\n-    x\n+    y\n", "def a():\n    x\ndef b():\n    y\n"),
        ("@@ def b():\n def b():\n-    x\n+    y\n", "def a():\n    x\ndef b():\n    y\n"),
        ("-    x\n+    y\n*** End of File\n", "def a():\n    x\ndef b():\n    y\n"),
        ("*** Move to: ./f\n@@\n-def a():\n+def c():\n", TWINS.replace("a()", "c()")),
        ("@@\n-    x\n+    y\n", "ambiguous"),
        ("@@ x\n-def b():\n+def c():\n", "ambiguous"),
        ("@@ def z():\n-    x\n+    y\n", "context-mismatch"),
        ("@@\n-def a():\n+def c():\n*** End of File\n", "context-mismatch"),
    ],
)
def test_envelope_chunks(repo, chunks, after):
    assert outcome(repo, TWINS, ENVELOPE.format(chunks)) == after


def test_envelope_moves_and_must_end(repo):
    repo.write({"f": FIVE})
    patch = ENVELOPE.format("*** Move to: d/g\n@@\n-three\n+3\n")
    assert repo.codes(patch.removesuffix("*** End Patch\n"), status=2) == ["truncated"]
    assert repo.codes(patch + create("n"), status=2) == ["parse"]
    assert repo.apply(patch)["files"][0]["action"] == "rename"
    assert repo.read("d/g") == FIVE_WITH_3


def test_json_anchors_all_refer_to_the_file_before_the_batch(repo):
    first = {"path": "./f", "edits": [{"op": "prepend", "pos": ref("one", 1), "lines": ["0", ""]}]}
    assert outcome(repo, FIVE, f"[{json.dumps(first)}, {EDITS}]") == "0\n\n" + FIVE_WITH_3


@pytest.mark.parametrize(
    ("patch", "code"),
    [
        (EDITS[:-5], "truncated"),
        (EDITS.replace('["3"]', "[]"), "parse"),
        (EDITS.replace('["3"]', "[3]"), "parse"),
        (EDITS.replace('"pos"', '"ends": "5#WXX", "pos"'), "parse"),
        (EDITS.replace('"op"', '"op": "delete", "op"'), "parse"),
        (EDITS.replace('"edits"', '"base": "abc", "edits"'), "parse"),
        (EDITS.replace('["3"]', '["\\ud800"]'), "parse"),
        (f"{EDITS}, {EDITS}", "parse"),
        ("[" * 100_000, "parse"),
    ],
    ids=range(9),
)
def test_bad_json(repo, patch, code):
    assert outcome(repo, FIVE, patch) == code


def test_flags_that_vouch_for_the_author(repo):
    insertion = HEADER + "@@ -1,0 +2 @@\n+x\n"
    assert outcome(repo, "a\nb\n", insertion, unidiff_zero=True) == "a\nx\nb\n"
    assert outcome(repo, "a\n", HEADER + "@@\n-a\n+1#HPB|x\n", literal=True) == "1#HPB|x\n"
    assert outcome(repo, "a\n", HEADER + "@@\n-a\n", keep_empty=True) == ""


@pytest.mark.parametrize(
    "body",
    [
        "@@ -4,2 +4,3 @@\n four\n five\n+six\n",
        "@@\n+zero\n one\n",
        "@@\n-three\n+3\n",
        f"@@ append {THREE} @@\n+x\n",
        f"@@ prepend {THREE} @@\n+x\n",
        f"@@ replace {THREE} @@\n+three\n+x\n",
        f"@@ prepend {ref('one', 1)} @@\n+x\n@@ replace {THREE} @@\n+3\n",
    ],
)
def test_a_second_apply_is_recognised_without_the_journal(repo, body):
    once = outcome(repo, FIVE, HEADER + body)
    repo.tool("forget")
    assert outcome(repo, once, HEADER + body) == "already-applied"


def test_the_journal_recognises_a_patch_that_fits_its_own_result(repo):
    patch = HEADER + "@@ -1 +0,0 @@\n-a\n"
    assert outcome(repo, "a\na\na\n", patch) == "a\na\n"
    assert repo.codes(patch) == ["already-applied"]


WHOLE = HEADER + "@@ -1 +1 @@\n-one\n+1\n"


@pytest.mark.parametrize(
    "patch",
    [
        HEADER + "@@\n-one\n+1\n```\n-three\n+3\n```\n",
        "```diff\n--- /dev/null\n+++ b/n\n@@ -0,0 +1,4 @@\n+# T\n```sh\n+make\n```\n```\n",
        f"```\n{WHOLE}```\nand\n```\n-three\n+3\n```\n",
        HEADER + f"@@ replace {THREE} @@\n+3\nand_a_half\n@@\n-five\n+5\n",
        "--- /dev/null\n+++ b/n\n@@ -0,0 +1,4 @@\n+import os\n\ndef f():\n    pass\n",
        HEADER + "@@ -1,2 +1,9 @@\n-one\n-two\n+1\n[output truncated]\n",
        WHOLE + "\n1. Then:\n" + textwrap.indent(create("n"), "   "),
        WHOLE + json.dumps(json.loads(EDITS), indent=2),
        ENVELOPE.format("-one\n+1\n") + EDITS,
        ENVELOPE.format("-one\n+1\n") + "-five\n+5\n",
        f"First: {EDITS}\nSecond:\n{EDITS}",
        f"```\n{HEADER}@@ -3 +3 @@ {THREE}\n+3\n```\n",
        HEADER + f"@@ replace {THREE} @@ +first\n+second\n",
        HEADER + "@@ -1 +1 @@ L1#ZZZ\n-one\n+1\n",
        "diff --git a/n b/n\nnew file mode 100644\n--- /dev/null\n+++ b/n\nimport os\n",
        "diff --git a/f b/g\nsimilarity index 80%\nrename from f\nrename to g\n--- a/f\n+++ b/g\n",
        WHOLE + "\n+ faster\n",
    ],
    ids=range(17),
)
def test_no_part_of_a_patch_is_dropped_as_prose(repo, patch):
    assert outcome(repo, FIVE, patch) in ("parse", "truncated")


@pytest.mark.parametrize(
    ("patch", "created"),
    [
        (THREE_TO_3 + "\n- changed a word\n", None),
        (THREE_TO_3 + "\n    make test\n", None),
        (FORMS["bare"] + "Hope this helps!\n", None),
        (EDITS + '\nThe "edits" above fix it.', None),
        (
            "From 0 Mon Sep 17 00:00:00 2001\n\n" + THREE_TO_3 + "\n---\nBye\n" + create("n"),
            "new\n",
        ),
        ("\ufeff" + THREE_TO_3 + "\ufeffdiff --git a/n b/n\nnew file mode 100644\n", ""),
        ("diff --git a/n b/n\nnew file mode 100644\nindex 0000000..1234567\n" + THREE_TO_3, ""),
        ("diff --git a/n b/n\nnew file mode 100644\n\n" + create("n") + THREE_TO_3, "new\n"),
        ("--- /dev/null\n+++ b/n\n@@ -0,0 +0,0 @@\n" + THREE_TO_3, ""),
        ("--- /dev/null\n+++ b/n\n@@ -1,3 +1,3 @@\n+a\n\n+b\n" + THREE_TO_3, "a\n\nb\n"),
        ("--- a/n\n+++ b/n\n@@ -1,0 +1 @@\n+a\n" + THREE_TO_3, "a\n"),
    ],
    ids=range(11),
)
def test_sloppy_but_clear(repo, patch, created):
    assert outcome(repo, FIVE, patch) == FIVE_WITH_3
    assert repo.files().get("n", [None])[0] == (created if created is None else created.encode())


@pytest.mark.parametrize("body", ["@@ -1,3 +1,2 @@\n one\n two\n-tree\n", "@@\n-uno\n two\n"])
def test_a_misquoted_deletion_is_not_taken_for_applied(repo, body):
    assert outcome(repo, FIVE, HEADER + body) == "context-mismatch"


def test_a_repeated_chunk_does_not_go_on_to_the_next_twin(repo):
    done = TWINS.replace("x", "y", 1)
    assert (
        outcome(repo, done, ENVELOPE.format("@@ def a():\n-    x\n+    y\n")) == "already-applied"
    )


@pytest.mark.parametrize("base", [" base 111111111111", "\t(Base: 111111111111)"])
def test_a_loosely_written_base_is_still_checked(repo, base):
    assert outcome(repo, FIVE, THREE_TO_3.replace("a/f", "a/f" + base)) == "stale-base"


@pytest.mark.parametrize(
    "wrapping",
    ["f\n{}", "<replace_in_file>\n<path>f</path>\n<diff>\n{}</diff>\n</replace_in_file>\n"],
)
@pytest.mark.parametrize("end", ["+++++++", ">>>>>>>"])
def test_clines_markers(repo, wrapping, end):
    blocks = "".join(f"------- SEARCH\n{a}\n=======\n{b}\n{end} REPLACE\n" for a, b in ("a1", "c3"))
    assert outcome(repo, "a\nb\nc\n", wrapping.format(blocks)) == "1\nb\n3\n"


@pytest.mark.parametrize("signature", ["-Ann", "- Ann\n+1 555 0100", "--\n  Ann", "---"])
def test_a_signature_that_looks_like_a_hunk(repo, signature):
    repo.commit_files({"f": "a\n- \nb\n"})
    repo.commit_files({"f": "a\nb\n"})
    mail = repo.run("git", "format-patch", "-1", "--stdout", f"--signature={signature}").out
    assert outcome(repo, "a\n- \nb\n", mail) == "a\nb\n"


def test_a_miscounted_mail_that_removes_an_empty_bullet(repo):
    repo.commit_files({"f": "a\n- \nb\n"})
    repo.commit_files({"f": "a\n"})
    mail = repo.run("git", "format-patch", "-1", "--stdout").out.replace("-1,3 +1 @@", "-1 +1 @@")
    assert outcome(repo, "a\n- \nb\n", mail, recount=True) == "a\n"


def test_json_that_asks_for_a_dry_run(hooked):
    edits = {"path": "f", "edits": [{"op": "delete", "pos": hooked.anchor("f", 5)}]}
    before = hooked.snapshot()
    for options in [], ["-m", "Change"]:
        assert hooked.apply(json.dumps(edits | {"dry_run": True}), *options)["written"] is False
    assert hooked.snapshot() == before
    assert hooked.codes(json.dumps(edits | {"dry_run": "yes"}), status=2) == ["parse"]
    assert hooked.apply(json.dumps(edits | {"dry_run": False}))["written"]
