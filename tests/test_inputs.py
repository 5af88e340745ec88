"""Input from other tools, from mail and from models: applied as meant, or refused whole."""

import json

import pytest
from support import FIVE, FIVE_WITH_3, THREE_TO_3, create, modify, outcome

import gitpatch
from gitpatch import ref

HEADER = "--- a/f\n+++ b/f\n"
THREE = ref("three", 3)
RULE = "=" * 67 + "\n"
EDIT = "@@ -1 +1 @@\n-x\n+y\n"
ADD = "@@ -0,0 +1 @@\n+new\n"
REMOVE = "@@ -1 +0,0 @@\n-x\n"


def contents(repo):
    return {name: file[0].decode() for name, file in repo.files().items() if file[0] is not False}


@pytest.mark.parametrize(
    ("old", "new", "absent"),
    [
        ("v1.orig/{}", "v1/{}", "/dev/null"),
        ("v1/{}.orig", "v1/{}", "/dev/null"),
        ("{}.orig", "{}", "/dev/null"),
        ("{}\t(revision 7)", "{}\t(working copy)", "{}\t(nonexistent)"),
        ("{}    (revision 7)", "{}    (working copy)", "{}    (nonexistent)"),
        (
            "a/{}\tTue Jan 02 03:04:05 2024 +0000",
            "b/{} Tue Jan 02 03:04:05 2024 +0000",
            "/dev/null",
        ),
    ],
)
def test_one_strip_level_for_the_whole_patch(repo, old, new, absent):
    repo.write({"src/f": "x\n", "src/gone": "x\n"})
    sections = [
        (absent, new, "doc/n", ADD),
        (old, new, "src/f", EDIT),
        (old.removesuffix(".orig"), absent, "src/gone", REMOVE),
    ]
    repo.apply(
        "".join(f"--- {a.format(p)}\n+++ {b.format(p)}\n{hunk}" for a, b, p, hunk in sections)
    )
    assert contents(repo) == {"src/f": "y\n", "doc/n": "new\n"}


def test_a_missing_file_does_not_get_a_strip_level_of_its_own(repo):
    repo.write({"src/f": "x\n", "g": "x\n"})
    assert repo.codes(f"--- src/f\n+++ src/f\n{EDIT}--- lib/g\n+++ lib/g\n{EDIT}") == ["missing"]


def test_a_real_folder_called_b(repo):
    repo.write({"src/f": "x\n", "b/keep": "k\n"})
    repo.apply(f"--- src/f\n+++ src/f\n{EDIT}--- /dev/null\n+++ b/n\n{ADD}")
    assert repo.read("b/n") == "new\n"


def test_quilt_creates_a_file_and_nothing_else(repo):
    patch = "Index: v1/{0}\n" + RULE + "--- /dev/null\n+++ v1/{0}\n" + ADD
    repo.write({"src/f": "x\n"})
    repo.apply(patch.format("src/n"))
    assert repo.read("src/n") == "new\n"
    assert "-p1" in repo.refuse(patch.format("n"), status=2)[0]["hint"]


def test_svn_properties(repo):
    repo.write({"f": "x\n"})
    block = "\nProperty changes on: {}\n____\nAdded: {}\n## -0,0 +1 ##\n+*\n"
    header = "Index: {0}\n" + RULE + "--- {0}\t(revision 7)\n+++ {0}\t(working copy)\n"
    patch = header.format(".") + block.format(".", "svn:ignore")
    patch += header.format("f") + block.format("f", "svn:executable")
    assert [w["code"] for w in repo.apply(patch)["warnings"]] == ["not-in-patch"]
    assert (repo.path / "f").stat().st_mode & 0o100


@pytest.mark.parametrize(
    "announcement",
    [
        "Binary file logo.png has changed\n",
        "Files a/g and b/g differ\n",
        "Binary files a/g and b/g differ\n",
        "diff -r 0123456789ab -r ba9876543210 empty\n",
        "Index: empty\n" + RULE,
        "rename from g\nrename to h\n",
        "new mode 100755\n",
        "3c3\n< a\n---\n> b\n",
        "g\n<<<<<<< SEARCH\nx\n=======\ny\n>>>>>>> REPLACE\n",
        "* Unmerged path g\n",
    ],
)
@pytest.mark.parametrize("dialect", ["diff", "JSON"])
def test_nothing_that_announces_a_change_is_prose(repo, announcement, dialect):
    repo.write({"f": FIVE, "g": "x\n"})
    edits = {"path": "f", "edits": [{"op": "delete", "pos": repo.anchor("f", 3)}]}
    patch = THREE_TO_3 if dialect == "diff" else json.dumps(edits)
    assert outcome(repo, FIVE, f"{patch}\n{announcement}") in ("parse", "truncated")


def test_a_chunk_does_not_skip_a_nearer_twin_for_its_line_ending(repo):
    patch = "*** Begin Patch\n*** Update File: f\n@@ top\n-x\n+y\n*** End Patch\n"
    assert outcome(repo, b"top\nx\r\nmiddle\nx\n", patch) == "ambiguous"


@pytest.mark.parametrize(
    "header",
    [
        "diff --git a/f b/f\ndeleted file mode 100644\n--- a/g\n+++ /dev/null\n" + REMOVE,
        "diff --git a/n b/o\nnew file mode 100644\n",
        "diff --git a/x b/y\nrename from f\nrename to h\n",
        "diff --git a/f b/h\nrename from f\nrename to i\nrename to h\n",
        "diff --git a/f b/f\nold mode 100644\n--- a/f\n+++ b/f\n" + EDIT,
        "diff --git a/f b/f\nold mode 100644\nnew mode 100755\nindex 1..2\n--- a/g\n+++ b/g\n"
        + EDIT,
        "--- a/f\n+++ b/g\n" + EDIT,
    ],
)
def test_headers_that_contradict_each_other(repo, header):
    repo.write({"g": "x\n"})
    assert outcome(repo, "x\n", header) == "parse"


@pytest.mark.parametrize(
    "name", ["`n.py`", "n.py (a helper)", "n.py  # new", "d\\n.py", "~/n.py", "C:/n.py", "**n.py**"]
)
def test_no_junk_name_is_created(repo, name):
    envelope = f"*** Begin Patch\n*** Add File: {name}\n+x\n*** End Patch\n"
    assert outcome(repo, FIVE, create(name)) == outcome(repo, FIVE, envelope) == "unsafe-path"


@pytest.mark.parametrize("name", ["Copy (1).txt", "app/(auth)/[id].tsx", "a b", "n.py (old)\t"])
def test_odd_names_that_are_meant(repo, name):
    repo.apply(create(name))
    assert repo.read(name.strip()) == "new\n"


QUOTED = modify("g", "x", "y")


@pytest.mark.parametrize(
    ("message", "options"),
    [
        (f"Try:\n\n{QUOTED}", []),
        (f"Notes\n---\n\ndiff --git a/g b/g\n{QUOTED}", []),
        (f"```\n{QUOTED}```", ["--no-stat"]),
        ("*** Begin Patch\n*** Delete File: g\n*** End Patch", []),
        ("Binary files a/g and b/g differ", []),
        ("Plain", ["--interdiff=first"]),
        ("Plain", ["--interdiff=first", "--cover-letter"]),
        ("Plain", ["--range-diff=first"]),
    ],
)
@pytest.mark.parametrize("with_from_line", [True, False])
@pytest.mark.git_version
def test_only_the_patch_of_a_mail_is_applied(repo, message, options, with_from_line):
    repo.commit_files({"f": FIVE, "g": "x\n"})
    repo.git("checkout", "-qb", "first")
    repo.commit_files({"f": FIVE_WITH_3, "g": "y\n"})
    repo.git("checkout", "-qb", "second", "main")
    repo.commit_files({"f": FIVE_WITH_3}, f"Subject\n\n{message}")
    mail = repo.run("git", "format-patch", "--stdout", *options, "main").out
    repo.git("checkout", "-q", "main")
    repo.apply(mail if with_from_line else mail.partition("\n")[2])
    assert contents(repo) == {"f": FIVE_WITH_3, "g": "x\n"}


def test_a_reply_that_quotes_a_patch_holds_none(repo):
    quotation = "".join(f"> {line}\n" for line in THREE_TO_3.splitlines())
    assert (
        outcome(repo, FIVE, f"From: a@example.com\nSubject: Re: x\n\n{quotation}\nNo.\n") == "parse"
    )


CLASSES = "".join(f"class {name}:\n    def run(self):\n        return 1\n" for name in "ABC")
RETURN_2 = "-        return 1\n+        return 2\n"


@pytest.mark.parametrize(
    ("chunks", "returned"),
    [
        (f"@@\n class B:\n@@\n{RETURN_2}", "121"),
        (f"@@ class B\n{RETURN_2}", "121"),
        (f"@@ class B:\n@@     def run(self):\n     def run(self):\n{RETURN_2}", "121"),
        (f"@@\n{RETURN_2}" * 3, "222"),
        (f"@@\n{RETURN_2}@@ class B:\n{RETURN_2}", "221"),
        (f"@@ class B:\n{RETURN_2}@@ def run\n{RETURN_2}", "122"),
        (f"@@ class C:\n{RETURN_2}@@ class A:\n{RETURN_2}", "212"),
        (f"@@\n{RETURN_2}" * 2, "ambiguous"),
        (f"@@ class A:\n{RETURN_2}@@\n{RETURN_2}", "ambiguous"),
        (f"@@ class A:\n{RETURN_2}@@ def run\n{RETURN_2}", "ambiguous"),
        (f"@@ cla\n{RETURN_2}", "context-mismatch"),
    ],
)
def test_envelope_chunks_follow_the_order_of_the_file(repo, chunks, returned):
    after = outcome(repo, CLASSES, f"*** Begin Patch\n*** Update File: f\n{chunks}*** End Patch\n")
    assert ("".join(filter(str.isdigit, after)) or after) == returned


def test_an_indented_end_marker_can_be_context(repo):
    patch = "*** Begin Patch\n*** Update File: f\n-a\n+b\n *** End Patch\n-c\n*** End Patch\n"
    assert outcome(repo, "a\n*** End Patch\nc\n", patch) == "b\n*** End Patch\n"


@pytest.mark.parametrize(
    "line",
    [
        *(
            f"{margin}{THREE}|3"
            for margin in ("  ", "\t", "> ", "  cited ", "     7\t", "\x1b[36m")
        ),
        f"     {THREE} │ 3",
        "     3 │ 3",
        "--- a/f (base b2f931a67315)",
        "text... [12 more characters]",
        "[2500 lines in all; continue with start_line=1001]",
        "(end of file; 5 lines total)",
    ],
)
def test_a_readings_margins_and_markers_are_not_content(repo, line):
    patch = f"{HEADER}@@ replace {THREE} @@\n+{line}\n"
    assert outcome(repo, FIVE, patch) == "pasted-anchor"
    assert outcome(repo, FIVE, patch, literal=True) == FIVE.replace("three", line)


def test_only_a_true_index_line_exempts_a_section(repo):
    repo.commit_files({"f": FIVE})
    repo.write({"f": FIVE.replace("one", "1#HPB|x")})
    patch = repo.run("git", "diff", "-U1").out
    assert outcome(repo, FIVE, patch.replace("|x", "|y")) == "pasted-anchor"
    assert outcome(repo, FIVE + "six\n", patch).startswith("1#HPB|x\n")


def test_a_byte_that_we_spelled_out_is_not_written_back_as_text(repo):
    patch = f"{HEADER}@@ replace {ref(b'caf' + bytes([0xE9]), 1)} @@\n+the caf\\xe9\n"
    assert outcome(repo, "caf\udce9\n", patch) == "pasted-anchor"


def test_a_long_line_can_be_read_whole_and_sent_back(repo, monkeypatch):
    from gitpatch.agent import specs

    monkeypatch.chdir(repo.path)
    repo.write({"f": "x" * 1500 + "\n" + "y" * 50_000 + "\n"})
    read = gitpatch.Tool(specs.READ_ANCHORED).run
    _, first, second = read({"path": "f"}).content.split("\n")
    assert first.endswith("|" + "x" * 1500)
    assert "start_line and end_line" in second
    assert read({"path": "f", "start_line": 2, "end_line": 2}).content.endswith("|" + "y" * 50_000)


@pytest.mark.parametrize(
    "patch",
    [
        f"{HEADER}@@ replace {THREE}|three @@\n+3\n",
        f"{HEADER}@@ replace {THREE}|three..{THREE}|three @@\n+3\n",
        json.dumps(
            {
                "path": "f",
                "edits": [
                    json.dumps({"op": "replace", "pos": f"> {THREE} │ three", "lines": ["3"]})
                ],
            }
        ),
    ],
)
def test_an_anchor_may_come_with_its_text(repo, patch):
    assert outcome(repo, FIVE, patch) == FIVE_WITH_3


def test_the_text_after_an_anchor_hides_no_second_anchor(repo):
    edit = {"op": "delete", "pos": f"{THREE}|three {ref('five', 5)}|five"}
    assert outcome(repo, FIVE, json.dumps({"path": "f", "edits": [edit]})) == "parse"


@pytest.mark.parametrize(
    "rest",
    [
        "@@ -3 +3,3 @@\n-three\n+3\nThis line lost its sign.\nAnd this.\n",
        f"@@ replace {THREE} @@\n+3\n\ndef f():\n    return 1\n",
        *(
            f"@@ append {THREE} @@\n+3\n{code}\n"
            for code in (
                "\nlimit = 4",
                "\n# Helpers\ndef f(a) -> int:\n    return 1",
                "# Set the default\nd = 4",
                "String x = f();\nreturn x;",
                "\nservices:\n  web:",
            )
        ),
        "@@ -3 +3 @@\n-three\n+3\n--- /dev/null\n+++ b/n\n@@ -0,0 +1,3 @@\n+# Title\n\nA text.\n",
        '@@ -3 +3 @@\n-three\n+3\n\n{\n  "path": "n",\n  "content": "x"\n}\n',
        "@@ -3 +3 @@\n-three\n+3\n\nAlso:\n  f\n  <<<<<<< SEARCH\n  two\n  =======\n",
    ],
)
def test_a_change_below_an_empty_line_is_no_prose(repo, rest):
    assert outcome(repo, FIVE, HEADER + rest) == "parse"


@pytest.mark.parametrize(
    "remark",
    [
        "done",
        "Now call f()",
        "this sets it (see above)",
        "OK, now b = 5 as you asked.",
        "NOTE: see f()",
        "1. `b = 5` is new",
    ],
)
def test_a_remark_below_an_empty_line_is_prose(repo, remark):
    assert outcome(repo, FIVE, f"{HEADER}@@ replace {THREE} @@\n+3\n\n{remark}\n") == FIVE_WITH_3


@pytest.mark.parametrize(("heading", "line"), [("def run():", None), ("    def run():", 2)])
def test_a_heading_passes_over_no_nearer_twin(repo, heading, line):
    lines = ["class A:", "    def run():", "        x", "def run():", "        x", ""]
    chunk = f"@@ class A:\n@@ {heading}\n-        x\n+y\n"
    patch = f"*** Begin Patch\n*** Update File: f\n{chunk}*** End Patch\n"
    wanted = "\n".join([*lines[:line], "y", *lines[line + 1 :]]) if line else "ambiguous"
    assert outcome(repo, "\n".join(lines), patch) == wanted
