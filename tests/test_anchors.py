import json
import subprocess
import sys
import unicodedata

import pytest
from support import DATA

import gitpatch
from gitpatch.anchors import has_letter_or_digit

VECTORS = [json.loads(line) for line in (DATA / "tag-vectors.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("vector", VECTORS, ids=lambda v: f"{v['case']}@{v['line']}")
def test_tags_equal_those_of_the_go_agent(vector):
    line = bytes.fromhex(vector["hex"])
    assert gitpatch.tag(line, vector["line"]) == vector["tag"]
    assert gitpatch.tag(line.decode(errors="surrogateescape"), vector["line"]) == vector["tag"]


def test_ref():
    assert gitpatch.ref("import os", 42) == "42#HPB"


def test_tag_all_splits_at_lf_only():
    pieces = ["a\rb\x0cc\u2028d", "}", ""]
    expected = [gitpatch.tag(piece, number) for number, piece in enumerate(pieces, 1)]
    assert gitpatch.tag_all("\n".join(pieces)) == expected


@pytest.mark.skipif(unicodedata.unidata_version != "15.0.0", reason="needs Python 3.12's Unicode")
def test_the_table_is_unicode_15():
    for point in (*range(0xD800), *range(0xE000, 0x110000)):
        expected = unicodedata.category(chr(point))[0] in "LN"
        assert has_letter_or_digit(chr(point).encode()) == expected, hex(point)


def test_importing_loads_neither_click_nor_pygit2():
    code = (
        "import sys, gitpatch; gitpatch.tag('x', 1); gitpatch.new().spec();"
        "print({'click', 'pygit2'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
