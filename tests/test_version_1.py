"""What release 0.1.0 stored keeps its meaning. That release's own code writes the data here."""

import pytest
from released import Upgradable, released_command
from support import create, delete, modify, rejection, upstream

RELEASE = "785ee3b"
NO_HOOKS = ("-c", "core.hooksPath=/dev/null")
VERIFIED = [("verified", 100)]
RENAME = "diff --git a/f b/g\nrename from f\nrename to g\n"


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    with released_command(RELEASE, tmp_path_factory.mktemp("release")) as command:
        yield command


@pytest.fixture
def old(repo, release):
    return Upgradable.set_up(repo, release)


def with_a_hand_edit(repo):
    repo.patch_line(5, "five")
    repo.commit_files({"g0": "by hand\n"})


def on_a_hand_edit(repo):
    repo.substitute("f", "line 5", "by hand")
    repo.patch_line(5, "five")
    repo.commit()


def whole_files(repo):
    copy = "diff --git a/g b/h\ncopy from g\ncopy to h\n"
    repo.apply(RENAME + create("n") + delete("g0", "x"))
    repo.apply(copy)
    repo.commit()


def bypassed(repo):
    upstream(repo, "line 5", "theirs")
    repo.patch_line(5, "ours")
    repo.git("reset", "-q", "upstream")
    repo.commit("anyway", "--no-verify")


def rebased(theirs, op="replace", by_hand=False):
    def history(repo):
        upstream(repo, theirs, "theirs")
        if by_hand:
            repo.substitute("f", "line 5", "by hand")
        repo.apply(repo.edit("f", 5, *([] if op == "delete" else ["ours"]), op=op) + create("n"))
        repo.commit()
        repo.git("rebase", "-q", "-Xtheirs", "upstream")

    return history


def misplaced(repo):
    repo.apply(repo.edit("f", 5, "five"), "-m", "x")
    repo.commit_files({"g0": "by hand\n"})
    repo.git("notes", "--ref", "apply-tagged", "copy", "HEAD~", "HEAD")


@pytest.mark.parametrize(
    ("history", "status"),
    [
        (with_a_hand_edit, "verified"),
        (on_a_hand_edit, "verified"),
        (whole_files, "verified"),
        (rebased("line 15"), "verified"),
        (rebased("line 15", by_hand=True), "verified"),
        (bypassed, "stale"),
        (rebased("line 5"), "stale"),
        (rebased("line 5", "delete"), "stale"),
        (rebased("line 5", "append"), "stale"),
        (rebased("line 5", by_hand=True), "stale"),
        (misplaced, "invalid"),
    ],
)
def test_notes_keep_their_verdicts(old, history, status):
    history(old)
    assert {record["v"] for record in old.note()} == {1}
    ((before, coverage),) = old.verify()
    old.upgrade()
    ((after, new_coverage),) = old.verify()
    assert before == after == status
    assert status != "verified" or (coverage == 100) == (new_coverage == 100)


def test_a_pending_journal_is_undone_and_committed(old):
    old.patch_line(5, "five", "5b")
    old.git("apply", "--cached", "--unidiff-zero", stdin=modify("f", "line 5", "five", 5))
    old.git("commit", "-qm", "half")
    old.apply(RENAME + create("n"))
    before = old.snapshot()
    old.apply(delete("g0", "x"))
    old.upgrade()
    old.git("gc", "-q", "--prune=now")
    old.tool("undo")
    assert old.snapshot() == before
    old.patch_line(15, "fifteen", name="g")
    old.commit()
    assert (old.verify(), old.pending()) == (VERIFIED, [])
    assert [*(old.path / ".git/apply-tagged").glob("*/*")] == []


def test_a_pending_journal_is_still_stale(old):
    upstream(old, "line 5", "theirs")
    old.patch_line(5, "ours")
    old.git("reset", "-q", "upstream")
    old.upgrade()
    assert [patch["stale"] for patch in old.pending()] == [True]
    assert "theirs" in rejection(old)


@pytest.mark.parametrize("hooks", [(), NO_HOOKS])
@pytest.mark.parametrize(("theirs", "status"), [("line 20", "verified"), ("line 5", "stale")])
def test_both_versions_in_one_squash(old, hooks, theirs, status):
    upstream(old, theirs, "theirs")
    with_a_hand_edit(old)
    old.upgrade()
    old.apply(old.edit("f", 10, "ten"), "-m", "version 2")
    editor = {"GIT_SEQUENCE_EDITOR": "sed -i.bak '2s/^pick/fixup/'"}
    old.git(*hooks, "rebase", "-qi", "-Xtheirs", "upstream", env=editor)
    ((found, coverage),) = old.verify()
    assert found == status
    assert status == "stale" or coverage == 66.6


@pytest.mark.parametrize("options", [[], ["-m", "x"]])
def test_installed_hooks_go_on_to_follow_an_amend(old, options):
    old.upgrade()
    old.apply(old.edit("f", 5, "five"), *options)
    if not options:
        old.commit()
    old.substitute("f", "line 15", "by hand")
    old.commit("amended", "--amend")
    assert old.verify() == [("verified", 50)]
