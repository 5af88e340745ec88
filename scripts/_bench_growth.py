"""The benchmark's rows on large work, and on how its cost grows."""

import os
import re
import sys

from _bench_tools import (
    FLOOR,
    GIT_APPLY,
    OURS,
    PATCH,
    commit_stream,
    fast_import,
    grows,
    hunk,
    in_turn,
    less,
    measure,
    race,
    repository,
    row,
    section,
    source_text,
    total,
)
from _scratch import git, run

import gitpatch


def refusal(folder, rounds, text, patch):
    repo = repository(folder / "refused", {"f": text})
    (folder / "bench.patch").write_text(patch)
    return in_turn(rounds, ours=lambda: measure(repo, OURS, folder / "bench.patch", status=1))


def envelope(folder, rounds, lines):
    body = "".join(f"    step({n})\n" for n in range(9))
    repo = repository(
        folder / "envelope", {"f": "".join(f"def f{n}():\n{body}" for n in range(lines // 10))}
    )
    # Every other heading gives only the start of its line.
    headings = (f"def f{n}" + "():" * (n % 2) for n in range(lines // 10))
    chunks = "".join(f"@@ {heading}\n-    step(4)\n+    changed()\n" for heading in headings)
    return race(
        repo, f"*** Begin Patch\n*** Update File: f\n{chunks}*** End Patch\n", ["f"], rounds
    )


def ambiguous_hunks(folder, rounds, count):
    return refusal(folder, rounds, "a\nb\n" * 5 * count, section("f", "@@\n a\n-b\n+c\n" * count))


def ambiguous_hunk(folder, rounds, lines):
    return refusal(
        folder, rounds, "a\n" * lines, section("f", "@@\n" + " a\n" * (lines // 2) + "+b\n")
    )


def long_line(folder, rounds, size):
    line = "x" * size
    return refusal(folder, rounds, f"{line}a\n", section("f", f"@@ -1 +1 @@\n-{line}b\n+c\n"))


def sections(folder, rounds, count):
    repo = repository(folder / "sections", {"f": source_text(4700)})
    lines = range(1, 4 * count, 4)
    hunks = (
        f"@@ -{n} +{n} @@\n-    value_{n} = compute({n}, 0)\n+    changed = {n}\n" for n in lines
    )
    return race(repo, "".join(section("f", each) for each in hunks), ["f"], rounds)


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def large_edits(folder, rounds, lines):
    repo = repository(folder / "large", {"f": source_text(lines)})
    places = iter(range(10, lines, lines // 30))

    def edit():
        (folder / "bench.patch").write_text(section("f", hunk(next(places))))
        return measure(repo, OURS, folder / "bench.patch")

    times = in_turn(30, ours=edit)
    if size_of(repo / ".git/apply-tagged") > 4 * (repo / "f").stat().st_size > 1 << 20:
        sys.exit("the log keeps whole copies")
    return times


def shown_binary(folder, rounds, size):
    repo = repository(folder / "binary", {"f": "x\n"})
    (repo / "b").write_bytes(b"\0" + os.urandom(size))
    before = size_of(repo / ".git")
    times = in_turn(rounds, ours=lambda: measure(repo, [*OURS, "show", "b"]))
    if size_of(repo / ".git") != before:
        sys.exit("`show` stored a binary file")
    return times


def mixed_work(folder, applies):
    """Commit and verify one file of 20,000 lines."""
    repo = repository(folder / "mixed", {"f": source_text(20_000)})
    run(repo, *OURS, "install")
    for n in range(applies):
        gitpatch.apply(section("f", hunk(10 + n * 97)), repo)
        if n % 2:
            line = 50 + (n * 61 % 200) * 97
            (repo / "f").write_text(
                (repo / "f").read_text().replace(f"value_{line} =", f"by_hand_{n} =")
            )
    committed = measure(repo, ["git", "commit", "-qam", "c"])
    return total(committed, measure(repo, [*OURS, "verify", "--require"]))


def hand_edits(folder, rounds, applies):
    return in_turn(min(rounds, 3), ours=lambda: mixed_work(folder, applies))


def many_hunks(folder, rounds, count, peer=None):
    text = "".join(f"{n}\n" for n in range(1, 100 * count + 1))
    repo = repository(folder / "long", {"f": text})
    hunks = "".join(
        f"@@ -{line - 1},3 +{line - 1 + n},4 @@\n {line - 1}\n-{line}\n+a\n+b\n {line + 1}\n"
        for n, line in enumerate(range(50, 100 * count, 100))
    )
    return race(repo, section("f", hunks), ["f"], rounds, peer)


def many_files(folder, rounds, count, peer=None):
    files = {f"d{n % 100}/f{n}": source_text(20, n) for n in range(count)}
    repo = repository(folder / "wide", files)
    patch = "".join(section(path, hunk(10, salt=n)) for n, path in enumerate(files))
    return race(repo, patch, [*files], rounds, peer)


def hunks_beside_patch(folder, rounds):
    # `git apply` copies the whole file for each hunk, and takes a minute.
    times = many_hunks(folder, 2 * rounds, 10_000, PATCH)
    row("10,000 hunks in a million lines", times["ours"], "GNU patch", times["peer"], 8)


def files_beside_git(folder, rounds):
    times = many_files(folder, rounds, 10_000, GIT_APPLY)
    row("One hunk in each of 10,000 files", times["ours"], "`git apply`", times["peer"], 6)


def recorded_history(folder, count, notes):
    """Recorded commits, each with one hunk in one of 50 files of 500 lines.

    The other notes have the same shape, and are about 1,000 files.
    """
    repo = repository(folder / "deep", {f"f{n}": source_text(500, n) for n in range(50)})
    for n in range(count):
        patch = section(f"f{n % 50}", hunk(10 + 10 * (n // 50), salt=n % 50))
        gitpatch.apply(patch, repo, message="edit")
    note = git(repo, "notes", "--ref=apply-tagged", "show")
    names = (os.urandom(20).hex() for _ in range(notes - count))
    filler = {f"{name[:2]}/{name[2:]}": another(note, n) for n, name in enumerate(names)}
    ref = "refs/notes/apply-tagged"
    fast_import(repo, [commit_stream(ref, filler).replace("\nc\n", f"\nc\nfrom {ref}^0\n", 1)])
    git(repo, "gc", "-q")
    return repo


def another(note, number):
    fresh = re.sub("[0-9a-f]{16,}", lambda found: os.urandom(len(found[0]) // 2).hex(), note)
    return re.sub(r'"f\d+"', f'"f{number % 1000}"', fresh) + "\n"


def by_content(folder, rounds, notes):
    repo = recorded_history(folder, 20, notes)
    squashed = git(repo, "commit-tree", "HEAD^{tree}", "-p", "HEAD~10", "-m", "squashed")
    verify = [*OURS, "verify", "--require", "--min-coverage=100", squashed]
    return in_turn(rounds, ours=lambda: measure(repo, verify))


def many_commits(folder, rounds, count):
    repo = recorded_history(folder, count, 100 * count)
    verify = [*OURS, "verify", "--require", "--min-coverage=100", f"HEAD~{count}..HEAD"]
    log = ["git", "log", "-p", verify[-1]]
    return in_turn(rounds, ours=lambda: measure(repo, verify), git=lambda: measure(repo, log))


def verify(folder, rounds):
    times = many_commits(folder, rounds, 1000)
    work = "`verify` of 1,000 commits among 100,000 notes"
    row(work, times["ours"], "`git log -p`", times["git"], 3)


def blame(folder, rounds):
    repo = repository(folder / "blamed", {"f": source_text(5010)})
    for n in range(500):
        gitpatch.apply(section("f", hunk(10 + 10 * n)), repo, message="edit")
    git(repo, "gc", "-q")
    times = in_turn(
        rounds,
        ours=lambda: measure(repo, [*OURS, "blame", "f"]),
        git=lambda: measure(repo, ["git", "blame", "f"]),
        floor=lambda: measure(repo, FLOOR),
    )
    work = "`blame` of a file with 500 commits, less the floor"
    row(work, less(times["ours"], times["floor"]), "`git blame`", times["git"], 3)


GROWTH = {
    "many-hunks": grows("10,000 hunks in a million lines", many_hunks, 10_000),
    "many-files": grows("One hunk in each of 10,000 files", many_files, 10_000),
    "many-commits": grows("`verify` of 1,000 commits among 100,000 notes", many_commits, 1000),
    "notes": grows("`verify` of a squash, found among 100,000 notes", by_content, 100_000),
    "hand-edits": grows("Commit and `verify` of 200 applies and 100 hand edits", hand_edits, 200),
    "envelope": grows(
        "An envelope with an `@@` chunk for each 10 of 100,000 lines", envelope, 100_000
    ),
    "ambiguous-hunks": grows("5,000 ambiguous bare hunks", ambiguous_hunks, 5000),
    "ambiguous-hunk": grows("One ambiguous hunk of 50,000 lines", ambiguous_hunk, 100_000),
    "sections": grows("1,000 sections for one 155 kB file", sections, 1000),
    "edits": grows("One line of a 5 MB file edited", large_edits, 140_000),
    "long-line": grows("A mismatch in one line of 20 MB", long_line, 20_000_000),
    "binary": grows(
        "`show` of an untracked binary of 50 MB, which is not stored", shown_binary, 50_000_000
    ),
}
