"""Steering `show -e`."""

import random
import re

import pytest

from gitpatch.lines.matching import LineMatcher


@pytest.fixture
def tree(repo):
    repo.commit_files({"a.py": "x.y\nXzY\n", "src/b.py": "x.y\n", "src/t/c.js": "x.y\nx.y\n"})
    return repo


def found(repo, *args):
    files = repo.tool("show", "--json", "-e", "x.y", *args).json["files"]
    return " ".join(f"{file['path']}:{len(file['lines'])}" for file in files)


@pytest.mark.parametrize(
    ("args", "wanted"),
    [
        (["-i"], "a.py:2 src/b.py:1 src/t/c.js:2"),
        (["-iF"], "a.py:1 src/b.py:1 src/t/c.js:2"),
        (["-g", "*.py"], "a.py:1 src/b.py:1"),
        (["-g", "src/**/*.{py,js}"], "src/b.py:1 src/t/c.js:2"),
        (["-g", "src", "-g", "!t"], "src/b.py:1"),
        (["-l", "--offset", "1", "--limit", "1"], "src/b.py:0"),
        (["--offset", "1", "--limit", "2"], "src/b.py:1 src/t/c.js:1"),
    ],
)
def test_options(tree, args, wanted):
    assert found(tree, *args) == wanted


def test_a_page_names_the_next(tree):
    done = tree.tool("show", "-e", "x", "-l", "--limit", "2")
    assert (done.out, done.err) == ("a.py\nsrc/b.py\n", "[1 more file; continue with --offset 2]\n")


def test_a_file_in_another_encoding_is_searched_as_text(repo):
    repo.commit_files(
        {".gitattributes": "f working-tree-encoding=UTF-16\n", "f": "x.y\n".encode("utf-16")}
    )
    assert found(repo) == "f:1"


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.filterwarnings("ignore")
def test_no_match_is_ruled_out(seed):
    chance = random.Random(seed)
    parts = [
        *"abk|()*?+.^$ ",
        "{0,1}",
        "{2}",
        "{",
        "[ab|]",
        "[]a]",
        r"\.",
        r"\b",
        r"\x61",
        r"\141",
        "(?:",
        "(?!",
        "(?i)",
        "(?x)",
        "(?i:",
    ]
    for _ in range(1500):
        pattern = "".join(chance.choices(parts, k=chance.randint(1, 6)))
        lines = ["".join(chance.choices("abA.{ \u212a", k=chance.randint(0, 4))) for _ in range(20)]
        try:
            wanted = [n for n, line in enumerate(lines, 1) if re.search(pattern, line)]
        except re.error:
            continue
        matcher = LineMatcher([pattern], is_literal=False, ignores_case=False)
        assert matcher.matching([line.encode() for line in lines], range(1, 21)) == wanted, pattern
