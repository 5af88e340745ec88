"""`move`, `copy`, `indent`, `substitute`, `$`, whole files, string replace and blocks."""

import json
import random

import pytest
from support import FIVE, create, needs_program, outcome

import gitpatch

UNSIGNED = "  indented\n@@x = 1\n---\ncommit abcdef1\n"
BOM = "\ufeff"


def header(repo, name="f"):
    return f"--- a/{name} (base {repo.base(name)})\n"


def span(repo, first, last, name="f"):
    return f"{repo.anchor(name, first)}..{repo.anchor(name, last)}"


def replace(old, new, **more):
    return json.dumps({"path": "f", "old_string": old, "new_string": new} | more)


def block(old, new, name="f\n"):
    return f"{name}<<<<<<< SEARCH\n{old}=======\n{new}>>>>>>> REPLACE\n"


@pytest.fixture
def two(hooked):
    hooked.commit_files({"f": FIVE, "o": "alpha\nbeta\n"})
    return hooked


def modelled(lines, operation, first, last, place):
    """What an operation does to a list of (text, ending), with no BOM and no open end."""
    taken = lines[first:last]
    if operation == "copy":
        return lines[:place] + taken + lines[place:]
    if operation == "move":
        marked = [None if first <= at < last else line for at, line in enumerate(lines)]
        return [line for line in marked[:place] + taken + marked[place:] if line]
    change = {
        "indent": lambda text: text and "  " + text,
        "dedent": lambda text: text[1:],
    }.get(operation, lambda text: text.replace("a", "zz"))
    return lines[:first] + [(change(text), end) for text, end in taken] + lines[last:]


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("operation", ["move", "copy", "indent", "dedent", "substitute", "string"])
def test_each_operation_agrees_with_a_model(repo, operation, seed):
    chance = random.Random(seed)
    for _ in range(12):
        endings = chance.choice([["\n"], ["\r\n"], ["\n", "\r\n"]])
        texts = [*chance.choices([" a", " a", " b a", "  }", ""], k=chance.randint(1, 7)), " a;"]
        lines = [(text, chance.choice(endings)) for text in texts]
        bom, is_open = chance.choice(["", BOM]), chance.random() < 0.3
        if is_open:
            lines[-1] = lines[-1][0], lines[-2][1]

        def joined(lines, bom=bom, is_open=is_open):
            text = bom + "".join(text + end for text, end in lines)
            return text.removesuffix(lines[-1][1]) if is_open and lines[-1][0] else text

        repo.write({"f": joined(lines)})
        first = chance.randrange(len(lines))
        last = chance.randint(first + 1, len(lines))
        place = chance.choice([*range(first + 1), *range(last, len(lines) + 1)])
        sides = [{"after": "$"}] * (place == len(lines))
        sides += [{"after": repo.anchor("f", place)}] if place else []
        sides += [{"before": repo.anchor("f", place + 1)}] if place < len(lines) else []
        edit = {"pos": repo.anchor("f", first + 1), "end": repo.anchor("f", last)} | {
            "indent": {"op": "indent", "by": 2},
            "dedent": {"op": "indent", "by": -1},
            "substitute": {"op": "substitute", "old": "a", "new": "zz", "all": True},
        }.get(operation, {"op": operation} | chance.choice(sides))
        patch = json.dumps({"path": "f", "base": repo.base("f"), "edits": [edit]})
        if operation == "string":
            patch, first, last = replace("a", "zz", replace_all=True), 0, len(lines)
        wanted = joined(modelled(lines, operation, first, last, place))
        refusals = ("no-change", "context-mismatch") if wanted == joined(lines) else (wanted,)
        assert outcome(repo, joined(lines), patch) in refusals, (lines, bom, is_open, patch)


@pytest.mark.parametrize("seed", range(8))
def test_a_string_replace_agrees_with_pythons(repo, seed):
    chance = random.Random(seed)
    for _ in range(25):
        text, old, new = (
            "".join(chance.choices("ab\n\n.", k=chance.randint(*n)))
            for n in ((3, 14), (1, 3), (0, 3))
        )
        bom, ending = (
            chance.choice(["", BOM]),
            chance.choice(["\n", "\r\n"] if "\n" in text else ["\n"]),
        )
        before, after = (bom + t.replace("\n", ending) for t in (text, text.replace(old, new)))
        repo.write({"f": before})
        got = outcome(repo, before, replace(old, new, replace_all=True, base=repo.base("f")))
        wanted = "context-mismatch" if old not in text else "no-change" if old == new else after
        assert got == wanted or (after, got) == (BOM, ""), (before, old, new)


@pytest.mark.parametrize("order", [1, -1])
def test_a_move_and_the_destinations_own_hunks_cite_one_version(two, order):
    move = f"{header(two)}@@ move {span(two, 2, 3)} after {two.anchor('o', 2)} in o @@\n"
    own = f"{header(two, 'o')}@@ prepend {two.anchor('o', 1)} @@\n+top\n"
    before = two.files()
    two.apply("".join([move, own][::order]))
    assert (two.read("f"), two.read("o")) == ("one\nfour\nfive\n", "top\nalpha\nbeta\ntwo\nthree\n")
    two.tool("undo")
    assert two.files() == before


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    "creation", ["--- /dev/null\n+++ b/d/n\n+head\n", {"path": "d/n", "content": "head\n"}]
)
def test_moves_to_a_file_that_the_batch_creates(two, order, creation):
    anchors = [two.anchor("f", line) for line in (4, 1)]
    if isinstance(creation, str):
        moves = header(two) + "".join(f"@@ move {a} after $ in d/n @@\n" for a in anchors)
        two.apply("".join([moves, creation][::order]))
    else:
        edits = [{"op": "move", "pos": a, "after": "$", "to": "d/n"} for a in anchors]
        two.apply(json.dumps([{"path": "f", "edits": edits}, creation][::order]))
    assert two.read("d/n") == "head\nfour\none\n"
    two.commit()
    assert two.verify_published() == [("verified", 100)]
    assert set(anchors) <= {anchor for record in two.note() for anchor in record["anchors"]}


def test_two_files_swap_lines(two):
    ours, theirs = two.anchor("f", 1), two.anchor("o", 1)
    two.apply(
        f"{header(two)}@@ move {ours} after $ in o @@\n"
        f"{header(two, 'o')}@@ move {theirs} after $ in f @@\n"
    )
    assert (two.read("f"), two.read("o")) == (FIVE[4:] + "alpha\n", "beta\none\n")


def test_a_destination_is_checked_and_filtered(two):
    move = f"{header(two)}@@ move {two.anchor('f', 1)} after $ in o @@\n"
    assert two.codes(move) == ["base-required"]
    assert two.codes(move.replace("in o", "in nowhere")) == ["missing"]
    assert two.codes(move.replace("in o", "in ../o")) == ["unsafe-path"]
    assert two.codes(move.replace("$", "1#ZZZ")) == ["stale-anchor"]
    assert two.codes(move.replace("in o", "in f") + header(two, "o"), status=2) == ["parse"]
    move += header(two, "o")
    assert two.codes(move, "--exclude", "o") == two.codes(move, "--allow", "^f$") == ["denied"]
    assert two.codes(move, "--include", "o") == ["denied"]
    assert two.codes(move, "-R", status=2) == ["parse"]
    assert two.tool("--numstat", stdin=move).out == "0\t1\tf\n1\t0\to\n"
    two.tool("show", "o")
    two.write({"o": "alpha\nbeta\ntheirs\n"})
    assert two.codes(move) == ["stale-base"]
    two.apply(move, "--follow")
    assert two.read("o") == "alpha\nbeta\ntheirs\none\n"


def test_moved_lines_take_another_files_endings(repo):
    repo.write({"f": BOM + "one\ntwo", "o": BOM + "a\r\nb"})
    repo.apply(f"{header(repo)}@@ copy {span(repo, 1, 2)} before {repo.anchor('o', 1)} in o @@\n")
    assert repo.read("o") == BOM + "one\r\ntwo\r\na\r\nb"


@pytest.mark.parametrize(
    ("hunks", "result"),
    [
        ("@@ move 1..2 after 2 @@\n", "no-change"),
        ("@@ move 1..3 after 5 @@\n@@ replace 2 @@\n+x\n", "overlap"),
        ("@@ copy 2 after 5 @@\n@@ replace 2 @@\n+x\n", "one\nx\nthree\nfour\nfive\ntwo\n"),
        ("@@ copy 2 after 5 @@\n@@ copy 2 after 5 @@\n", "overlap"),
        ("@@ copy 1 after $ @@\n@@ append $ @@\n+\n@@ copy 2 after $ @@\n", FIVE + "one\n\ntwo\n"),
        ("@@ substitute 1..5 all @@\n-f\n+F\n@@ delete 2 @@\n", "one\nthree\nFour\nFive\n"),
        ("@@ substitute 1 @@\n-ne\n+\n", "o" + FIVE[3:]),
        ("@@ substitute 1 @@\n-o\n+--\n  \n", "--" + FIVE[1:]),
        ("@@ substitute 1 @@\n-x\n+y\n", "context-mismatch"),
        ("@@ substitute 1 @@\n-o\n+2#MHV|\n", "pasted-anchor"),
        ("@@ substitute 1 @@\n-o\n", "parse"),
        ("@@ indent 1 +0 @@\n", "parse"),
        ("@@ indent 1 +2 @@\n+x\n", "parse"),
        ("@@ move 1 @@\n", "parse"),
        ("@@ replace $ @@\n+x\n", "parse"),
    ],
)
def test_operations_together(repo, hunks, result):
    repo.write({"f": FIVE})
    for line in range(1, 6):
        for end in " ", "..":
            for start in " ", "..":
                hunks = hunks.replace(
                    f"{start}{line}{end}", f"{start}{repo.anchor('f', line)}{end}"
                )
    assert outcome(repo, FIVE, header(repo) + hunks) == result


def test_a_stale_operation_names_its_own_hunk(two):
    patch = f"{header(two)}@@ move {two.anchor('f', 1)} after 4#ZZZ @@\n@@ indent 2#ZZZ +1 @@\n"
    assert [(e["code"], e["hunk"]) for e in two.refuse(patch)] == [
        ("stale-anchor", 1),
        ("stale-anchor", 2),
    ]


def test_indent_uses_the_ranges_own_characters(repo):
    repo.write({"f": "a\n\tb\n \n"})
    repo.apply(f"{header(repo)}@@ indent {span(repo, 1, 3)} +1 @@\n")
    assert repo.read("f") == "\ta\n\t\tb\n \n"


@needs_program("tr")
def test_operations_work_on_a_filtered_files_content(repo):
    for job in "clean", "smudge":
        repo.git("config", f"filter.rot.{job}", "tr a-z n-za-m")
    repo.commit_files({".gitattributes": "f filter=rot\n", "f": FIVE, "o": "alpha\n"})
    repo.apply(
        f"{header(repo)}@@ move {span(repo, 1, 3)} after {repo.anchor('o', 1)} in o @@\n", "--index"
    )
    repo.apply(replace("four", "4"), "--cached")
    assert (repo.read("f"), repo.read("o")) == ("four\nfive\n", "alpha\none\ntwo\nthree\n")
    assert repo.git("show", ":f") == "4\nsvir"


@pytest.mark.parametrize(
    ("before", "content", "after"),
    [
        (FIVE, "x", "x"),
        (FIVE, "", ""),
        ("", "x\n", "x\n"),
        (BOM + "a\r\nb\nc\r\n", "new\na\nb\nC\n", BOM + "new\r\na\r\nb\nC\r\n"),
        ("a\nb\n", "a\r\nb\n", "a\r\nb\n"),
        (FIVE, "1#MWZ|one\n", "pasted-anchor"),
        ("caf\udce9\na\n", "caf\\xe9\nb\n", "pasted-anchor"),
    ],
)
def test_a_whole_file_write(repo, before, content, after):
    repo.write({"f": before})
    patch = json.dumps({"path": "f", "content": content, "base": repo.base("f")})
    assert outcome(repo, before + "theirs\n", patch, relocate=True) == "stale-base"
    assert outcome(repo, before, patch, strict=True) == after


def test_a_write_does_not_turn_a_symlink_into_text(repo):
    repo.commit_files({"f": FIVE, "link": {"link": "f"}})
    base = repo.git("rev-parse", ":link")
    assert repo.codes(json.dumps({"path": "link", "content": "x\n", "base": base})) == [
        "context-mismatch"
    ]


@pytest.mark.parametrize(
    ("before", "patch", "after"),
    [
        ("x = 2000\nx = 2\n", replace("x = 2", "y"), "x = 2000\ny\n"),
        ("caf\u00e9\n", replace("caf", "y"), "context-mismatch"),
        ("a.a.a\n", replace("a.a", "y"), "ambiguous"),
        ("a\nb\n", replace("a\n", "c "), "c b\n"),
        ("a\n", replace("a\n", ""), ""),
        ("a\n", replace("", "x"), "exists"),
        ("", replace("", "x"), "x"),
        ("a\n", replace("a", "b", edits=[]), "b\n"),
        ("a\0\n\0", replace("a", "b"), "context-mismatch"),
        ("a\n", replace("a", "b") + ', {\n  "path": "n",\n  "content": "x"\n}\n', "parse"),
        ("a\nb\na", block("a\n", "c\n"), "ambiguous"),
        (BOM + "a\nb\na\n", block("a\n", "c\n"), "ambiguous"),
        ("a\r\nb\r\na", block("a\n", "c\n"), "ambiguous"),
        ("a\nb\n", block("a\n", "c\n") + block("b\n", "d\n").lower(), "parse"),
        ("a\n", "Subject: x\n\n" + block("a\n", UNSIGNED), UNSIGNED),
        ("1#MWZ|a b\n", replace("b", "c"), "1#MWZ|a c\n"),
        ("a\n", f"[{replace('a', 'b')}, {replace('b', 'c')}]", "c\n"),
        ("a\n", replace("a", "b", replace_all="yes"), "parse"),
        ("a\r\nb\r\n", block("b\n", "c\nd\n"), "a\r\nc\r\nd\r\n"),
        (
            "a\n",
            "Do this:\n```py\n"
            + block("a\n", "b\n", "**`f`**\n")
            + block("b\n", "c\n", "")
            + "```\n",
            "c\n",
        ),
        ("a\n", block("a\n", "commit abcdef1\n--- a/x\n@@\n"), "commit abcdef1\n--- a/x\n@@\n"),
        ("a\n", "".join(f"  {line}\n" for line in block("a\n", "b\n").splitlines()), "b\n"),
        ("a\n", block("a\n", ""), ""),
        ("a b\n", block("a\n", "c\n"), "context-mismatch"),
        ("a\n", block("", "c\n"), "exists"),
        ("a\n", block("a\n", "b\n=======\n"), "parse"),
        ("a\n", block("a\n", "b\n", ""), "parse"),
        ("a\n", block("a\n", "b\n") + block("b\n", "c\n", "And in the other file:\n"), "parse"),
        ("a\n", block("a\n", "b\n") + "f\n<<<<< SEARCH\nb\n", "parse"),
        ("a\n", block("a\n", "b\n")[:-5], "truncated"),
        ("a\n", block("a\n", "b\n") + "f\n<<<<", "truncated"),
    ],
)
def test_string_replace_and_blocks(repo, before, patch, after):
    assert outcome(repo, before, patch) == after


def test_a_string_replace_with_a_base_is_sought_in_that_version(two):
    two.tool("show", "f")
    patch = replace("hre", "HRE", base=two.base("f"))
    assert outcome(two, "three\n" + FIVE, patch) == "context-mismatch"
    assert outcome(
        two, "zero\nthree\n" + FIVE, patch, follow=True
    ) == "zero\nthree\n" + FIVE.replace("hre", "HRE")


def test_follow_needs_only_the_cited_line_and_knows_a_repeat(two):
    patch = two.edit("f", 2, "new", op="append", base=True)
    two.write({"f": "zero\n" + FIVE.replace("three", "3")})
    assert "now start at line 3; pass --follow" in two.refuse(patch)[0]["hint"]
    two.git("config", "applyTagged.follow", "true")
    (warning,) = two.apply(patch)["warnings"]
    assert warning["message"] == "f: hunk 1 moved from line 2 to line 3"
    assert two.read("f") == "zero\none\ntwo\nnew\n3\nfour\nfive\n"
    two.tool("forget")
    assert two.codes(patch) == ["already-applied"]


def warnings(repo, patch):
    return [warning["code"] for warning in repo.apply(patch, "--check")["warnings"]]


def test_an_old_anchor_that_fits_a_twin_under_the_new_base(two):
    two.write({"f": "".join(f"def f{n}():\n    pass\n" for n in range(5))})
    old = two.anchor("f", 8)
    two.tool(stdin=two.edit("f", 1, "a", "b", op="prepend"))
    patch = f"{header(two)}@@ replace {old} @@\n+x\n"
    assert warnings(two, patch) == ["twin-anchor"]
    assert warnings(two, two.edit("f", 7, "x", base=True)) == []
    two.tool("show", "f", "-L", "8,8")
    assert warnings(two, patch) == []


@pytest.mark.parametrize(
    ("name", "before", "line", "codes"),
    [
        ("a.py", "x = '\\d'\ny = 1\n", "y = (", ["syntax"]),
        ("a.py", "x = '\\d'\ny = 1\n", "y = 2", []),
        ("a.py", "x = (\ny = 1\n", "y = (", []),
        ("a.toml", "x = 1\ny = 1\n", "x = 2", ["syntax"]),
        ("a.txt", "x\ny\n", "x", ["doubled-line"]),
        ("a.txt", "\ny\n", "", []),
    ],
)
def test_warnings_of_likely_mistakes(repo, name, before, line, codes):
    repo.write({name: before})
    assert warnings(repo, repo.edit(name, 2, line)) == codes


def test_success_shows_edges_and_shifts(two):
    patch = two.edit("f", 2, *(f"new {n}" for n in range(50)), base=True)
    patch += f"@@ delete {two.anchor('f', 4)} @@\n"
    assert two.tool(stdin=patch).out.splitlines()[2:] == [
        gitpatch.ref("new 0", 2) + "|new 0",
        gitpatch.ref("new 49", 51) + "|new 49",
        "Old lines from 3 on moved by +49, from 5 by +48",
        "hint: to cite lines as you read them, name that base and pass --follow",
    ]


NESTED = """def f():
    if a:
        return 1
    for x in y:
        if b:
            return 1
"""
TWINS = "def a():\n    return None\ndef b():\n    return None\n"


@pytest.mark.parametrize("is_journalled", [True, False])
def test_an_old_anchor_does_not_follow_an_indented_twin(two, is_journalled):
    two.write({"f": NESTED})
    two.tool("show", "f")
    later = two.edit("f", 6, "x", base=True)
    two.apply(
        two.edit("f", 2, "    with lock:", op="prepend", base=True)
        + f"@@ indent {span(two, 2, 6)} +4 @@\n"
    )
    if not is_journalled:
        two.tool("forget")
    assert two.codes(later, "--follow") == ["stale-anchor"]


def test_old_anchors_follow_our_own_move_as_it_was_made(two):
    two.write({"f": TWINS})
    moved, kept = (two.edit("f", line, "    return 1", base=True) for line in (2, 4))
    two.apply(f"{header(two)}@@ move {span(two, 1, 2)} after $ @@\n")
    two.patch_line(1, "# top", op="prepend")
    assert two.codes(moved, "--follow") == ["stale-anchor"]
    two.apply(kept, "--follow")
    assert two.read("f") == "# top\ndef b():\n    return 1\ndef a():\n    return None\n"


@pytest.mark.parametrize("line", [1, 2, 3, 4])
def test_a_move_that_was_taken_back_is_not_followed(two, line):
    two.write({"f": TWINS})
    two.tool("show", "f")
    later = two.edit("f", line, "changed", base=True)
    two.patch_line(1, "# top", op="prepend")
    wanted = two.read("f").splitlines()
    two.apply(f"{header(two)}@@ move {span(two, 2, 3)} after $ @@\n")
    two.write({"f": "# top\n" + TWINS})
    two.apply(later, "--follow")
    wanted[line] = "changed"
    assert two.read("f").splitlines() == wanted


def test_a_move_taken_back_among_hand_edits_lends_no_twin(two):
    two.write({"f": "b\na\nc\na\n"})
    two.tool("show", "f")
    later = two.edit("f", 4, "changed", base=True)
    two.apply(f"{header(two)}@@ move {span(two, 2, 3)} after $ @@\n")
    two.write({"f": "top\nb\na\nc\na\n"})
    assert two.codes(later, "--follow") == ["stale-anchor"]


def test_a_copy_that_may_have_been_taken_back_lends_no_twin(two):
    two.write({"f": "a\nb\nc\n"})
    two.tool("show", "f")
    twin, apart = (two.edit("f", line, "changed", base=True) for line in (2, 3))
    two.apply(f"{header(two)}@@ copy {span(two, 2, 2)} after {two.anchor('f', 2)} @@\n")
    two.write({"f": "a\nby hand\nb\nc\n"})
    assert two.codes(twin, "--follow") == ["stale-anchor"]
    two.apply(apart, "--follow")
    assert two.read("f") == "a\nby hand\nb\nchanged\n"


def test_a_string_replace_names_the_matches_that_it_leaves(repo):
    repo.write({"f": "foo foos \u4f60\u597dfoo\n"})
    (warning,) = repo.apply(replace("foo", "x", replace_all=True))["warnings"]
    assert "1 of its matches" in warning["message"] and repo.read("f") == "x foos \u4f60\u597dx\n"


@pytest.mark.parametrize(
    "fence", ["python:g.py", "py:g.py:1-3", 'py linenums="1" title="g.py"', "py # g.py", "g.py"]
)
def test_a_block_may_name_its_file_on_the_fence(repo, fence):
    repo.write({"f": "a\nb\n", "g.py": "b\n"})
    second = block("b\n", "B\n", f"```{fence}\n") + "```\n"
    repo.apply(block("a\n", "A\n", "f\n```python\n") + "```\n\n" + second)
    assert (repo.read("f"), repo.read("g.py")) == ("A\nb\n", "B\n")


@pytest.mark.parametrize("line", ["Code:", "---", "python", "```python:other.py"])
def test_a_block_creates_no_file_of_a_doubtful_name(repo, line):
    assert repo.codes(block("", "x\n", f"new.py\n{line}\n"), status=2) == ["parse"]


def test_a_symlink_is_not_edited_as_text(repo):
    repo.commit_files({"target": "a\n", "f": {"link": "target"}})
    shown, line = repo.tool("show", "f").out.splitlines()
    anchor = line.partition("|")[0]
    envelope = "*** Begin Patch\n*** Update File: f\n@@\n+b\n*** End of File\n*** End Patch\n"
    for patch in f"{shown}\n@@ append {anchor} @@\n+b\n", envelope, block("target\n", "b\n"):
        (error,) = repo.refuse(patch)
        assert "is a symlink to 'target'" in error["message"]
    repo.apply(f"{shown}\n@@ replace {anchor} @@\n+other\n")
    assert repo.files()["f"] == "other"


def test_a_block_comment_does_not_set_the_indentation(repo):
    repo.write({"f": "/*\n * a\n * b\n */\nif {\n\tx\n}\ny\n"})
    repo.apply(f"{header(repo)}@@ indent {span(repo, 8, 8)} +1 @@\n")
    assert repo.read("f").endswith("}\n\ty\n")


def test_in_a_subfolder_a_new_file_starts_where_the_based_ones_do(repo):
    repo.commit_files({"src/f": "a\nb\n"})
    edit = repo.edit("src/f", 1, "A", base=True)
    (repo / "src").apply(edit + create("src/new") + create("near"))
    assert set(repo.files()) == {"src", "src/f", "src/new", "src/near"}


@pytest.mark.parametrize("seed", range(4))
def test_old_anchors_follow_our_own_edits_among_twins(repo, seed):
    chance = random.Random(seed)
    for _ in range(8):
        # Each line of the first reading keeps its number as its identity.
        lines = [(chance.choice("ab"), number) for number in range(1, 9)]
        lines.append((f"end {chance.random()}", 9))
        repo.commit_files({"f": "".join(f"{text}\n" for text, _ in lines)})
        anchors, first = [repo.anchor("f", n) for n in range(1, 9)], header(repo)
        for number in chance.sample(range(1, 9), 5):
            at = [identity for _, identity in lines].index(number)
            new = [(chance.choice("ab"), None), (f"new {number}", None)]
            operation, start, end, new = chance.choice(
                [
                    ("prepend", at, at, new),
                    ("append", at + 1, at + 1, new[::-1]),
                    ("replace", at, at + 1, new[1:]),
                    ("delete", at, at + 1, []),
                ]
            )
            body = "".join(f"+{text}\n" for text, _ in new)
            hunk = f"@@ {operation} {anchors[number - 1]} @@\n{body}"
            gitpatch.apply(first + hunk, repo.path, follow=True)
            lines[start:end] = new
            assert repo.read("f").splitlines() == [text for text, _ in lines]


def test_a_line_that_our_edit_only_retyped_is_followed(two):
    later = two.edit("f", 3, "3", base=True)
    two.apply(f"{header(two)}@@ replace {span(two, 2, 4)} @@\n+2\n+more\n+three\n+4\n")
    two.apply(later, "--follow")
    assert two.read("f") == "one\n2\nmore\n3\n4\nfive\n"


def test_an_edit_from_before_the_reading_is_not_followed_again(two):
    two.patch_line(2, "mine", op="append")
    two.substitute("f", "five", "5")
    two.tool("show", "f")
    later = two.edit("f", 3, "changed", base=True)
    two.substitute("f", "one", "zero\none")
    two.apply(later, "--follow")
    assert two.read("f") == "zero\none\ntwo\nchanged\nthree\nfour\n5\n"


def test_lines_indented_by_hand_beside_our_own_edit_lend_no_twin(two):
    two.write({"f": NESTED})
    two.tool("show", "f")
    later = two.edit("f", 6, "x", base=True)
    two.patch_line(1, "# top", op="prepend")
    lines = two.read("f").splitlines(keepends=True)
    indented = ["    with lock:\n", *(f"    {line}" for line in lines[2:7])]
    two.write({"f": "".join([*lines[:2], *indented, *lines[7:]])})
    assert two.codes(later, "--follow") == ["stale-anchor"]


@pytest.mark.parametrize(
    ("above", "name"),
    [
        ('```md title="User Guide.md"', "User Guide.md"),
        ("### Docker\n```docker:Dockerfile", "Dockerfile"),
        ("### Ignore\n```.gitignore", ".gitignore"),
        ("n.py\n```python 3.11", "n.py"),
    ],
)
def test_the_name_of_a_block_that_creates(repo, above, name):
    repo.apply(block("", "x\n", above + "\n") + "```\n")
    assert set(repo.files()) == {name}


def test_a_fence_that_says_more_takes_no_earlier_name(repo):
    patch = block("a\n", "A\n") + block("b\n", "B\n", "```make Makefile\n")
    assert outcome(repo, "a\nb\n", patch) == "parse"


@pytest.mark.parametrize("how", ["one patch", "a rename between"])
def test_an_old_anchor_follows_our_insertion_of_a_twin(two, how):
    two.commit_files({"f": "def a():\n    return x\n"})
    insertion = two.edit("f", 1, "    return x", "def b():", op="append", base=True)
    later = two.edit("f", 2, "    return None", base=True)
    if how == "one patch":
        two.apply(insertion + later, "--follow")
    else:
        two.apply(insertion)
        two.apply("diff --git a/f b/n\nrename from f\nrename to n\n")
        two.apply(later.replace("a/f", "a/n"), "--follow")
    name = "f" if how == "one patch" else "n"
    assert two.read(name) == "def a():\n    return x\ndef b():\n    return None\n"
