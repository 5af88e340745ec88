"""Model-written patches, most of them modelled on bug reports against other patch tools."""

import json

import pytest
from support import DATA, Repo

CASES = [json.loads(line) for line in (DATA / "patch-cases.jsonl").read_text().splitlines()]


def from_latin1(files):
    def convert(file):
        if isinstance(file, dict):
            return file | ({"text": convert(file["text"])} if "text" in file else {})
        return None if file is None else file.encode("latin-1")

    return {name: convert(file) for name, file in files.items()}


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['group']}: {case['name']}")
def test_case(repo, tmp_path, case):
    repo.commit_files(from_latin1(case["files"]))
    patch = case["patch"].encode("latin-1")
    before = repo.snapshot()
    done = (repo / case["cwd"]).tool("--json", *case["args"], stdin=patch, status=None)
    if "want" in case:
        assert done.status == 0, done.err
        expected = Repo(tmp_path / "expected")
        expected.write(from_latin1(case["files"]))
        expected.write(from_latin1(case["want"]))
        assert repo.files() == expected.files()
        if "warning" in case:
            assert case["warning"] in [warning["code"] for warning in done.json["warnings"]]
    else:
        code = done.json["errors"][0]["code"]
        assert code in case["error"]
        assert done.status == (2 if code in ("empty", "parse", "truncated") else 1)
        assert repo.snapshot() == before
