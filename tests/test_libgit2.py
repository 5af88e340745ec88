"""The behaviour of libgit2 that the scratch repository leans on."""

from gitpatch.engine import scratch
from gitpatch.engine.splices import Splice


def test_a_trial_apply_hands_over_the_new_blob_every_time():
    for _ in range(2):
        assert scratch._scratch().apply(b"a\n", b"@@ -1 +1 @@\n-a\n+b\n") == b"b\n"


def test_hunks_with_no_new_lines_land_where_they_say():
    lines = [b"x\n"] * 3 + [b"y\n", b"x\n"]
    assert scratch.post_image(lines, [Splice(0, 1, []), Splice(4, 5, [])]) == b"x\nx\ny\n"


def test_more_hunks_than_one_call_takes():
    lines = [b"%d\n" % number for number in range(600)]
    splices = [Splice(at, at + 1, [b"x\n", b"y\n"]) for at in range(0, 600, 2)]
    expected = b"".join(line if at % 2 else b"x\ny\n" for at, line in enumerate(lines))
    assert scratch.post_image(lines, splices) == expected
