"""The benchmark's rows on large work, and on how its cost grows."""

import os
import re
import sys

from _bench_tools import (
    FLOOR,
    OURS,
    Sample,
    commit_stream,
    fast_import,
    hunk,
    in_turn,
    measure,
    race,
    repository,
    row,
    section,
    source_text,
)
from _scratch import git, run

import gitpatch

MAX_GROWTH = 12


def grows(work, build, size):
    """Return a row's function. It compares the work at `size` with the work at a tenth of that."""

    def bench(folder, rounds):
        full, tenth = (build(folder, rounds, n)["ours"] for n in (size, size // 10))
        growth_row(work, full, tenth)
        return full

    return bench


def growth_row(work, full, tenth):
    ratio = max(full.seconds / tenth.seconds, full.megabytes / tenth.megabytes)
    row(work, {"ours": full}, "a tenth", MAX_GROWTH, ratio)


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
        repo, f"*** Begin Patch\n*** Update File: f\n{chunks}*** End Patch\n", ["f"], rounds, False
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
    return race(repo, "".join(section("f", each) for each in hunks), ["f"], rounds, False)


def many_sections(folder, rounds):
    full = grows("1,000 sections for one 155 kB file", sections, 1000)(folder, rounds)
    row("Its memory", {"ours": Sample(0)}, "", 150, full.megabytes, "MB")


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def large_edits(folder, rounds, lines):
    repo = repository(folder / "large", {"f": source_text(lines)})
    places = iter(range(10, lines, lines // 30))

    def edit():
        (folder / "bench.patch").write_text(section("f", hunk(next(places))))
        return measure(repo, OURS, folder / "bench.patch")

    times = in_turn(30, ours=edit)
    if lines > 100_000:
        ratio = size_of(repo / ".git/apply-tagged") / (repo / "f").stat().st_size
        row(
            "The log after 30 one-line edits of a 5 MB file",
            {"ours": Sample(0)},
            "the file",
            4,
            ratio,
        )
    return times


def shown_binary(folder, rounds, size):
    repo = repository(folder / "binary", {"f": "x\n"})
    (repo / "b").write_bytes(b"\0" + os.urandom(size))
    before = size_of(repo / ".git")
    times = in_turn(rounds, ours=lambda: measure(repo, [*OURS, "show", "b"]))
    if size_of(repo / ".git") != before:
        sys.exit("`show` stored a binary file")
    return times


def mixed_work(folder, applies, by_hand):
    """Commit and verify one file of 20,000 lines."""
    repo = repository(folder / "mixed", {"f": source_text(20_000)})
    run(repo, *OURS, "install")
    for n in range(applies):
        gitpatch.apply(section("f", hunk(10 + n * 97)), repo)
        if by_hand and n % 2:
            line = 50 + (n * 61 % 200) * 97
            (repo / "f").write_text(
                (repo / "f").read_text().replace(f"value_{line} =", f"by_hand_{n} =")
            )
    both = [
        measure(repo, command)
        for command in (["git", "commit", "-qam", "c"], [*OURS, "verify", "--require"])
    ]
    return Sample(sum(sample.seconds for sample in both), max(sample.megabytes for sample in both))


def hand_edits(folder, rounds):
    times = in_turn(
        min(rounds, 3),
        ours=lambda: mixed_work(folder, 200, True),
        without=lambda: mixed_work(folder, 200, False),
        tenth=lambda: mixed_work(folder, 20, True),
    )
    row("Commit and `verify` with 100 hand edits among 200 applies", times, "without", 4)
    growth_row("The same", times["ours"], times["tenth"])


def many_hunks(folder, rounds, count, peers):
    # Short lines, since git copies the whole file for each hunk and would take minutes.
    text = "".join(f"{n}\n" for n in range(1, 100 * count + 1))
    repo = repository(folder / "long", {"f": text})
    hunks = "".join(
        f"@@ -{line - 1},3 +{line - 1 + n},4 @@\n {line - 1}\n-{line}\n+a\n+b\n {line + 1}\n"
        for n, line in enumerate(range(50, 100 * count, 100))
    )
    # Git takes a minute for each run, so it gets one.
    with_git = race(repo, section("f", hunks), ["f"], 1) if peers else {}
    return with_git | race(repo, section("f", hunks), ["f"], rounds, peers, with_git=False)


def many_files(folder, rounds, count, peers):
    files = {f"d{n % 100}/f{n}": source_text(20, n) for n in range(count)}
    repo = repository(folder / "wide", files)
    patch = "".join(section(path, hunk(10, salt=n)) for n, path in enumerate(files))
    return race(repo, patch, [*files], rounds, peers)


def recorded_history(folder, count):
    """Recorded commits, each with one hunk in one of 50 files of 500 lines.

    Beside each commit's note are 99 others of the same shape, about 1,000 files.
    """
    repo = repository(folder / "deep", {f"f{n}": source_text(500, n) for n in range(50)})
    for n in range(count):
        patch = section(f"f{n % 50}", hunk(10 + 10 * (n // 50), salt=n % 50))
        gitpatch.apply(patch, repo, message="edit")
    note = git(repo, "notes", "--ref=apply-tagged", "show")
    names = (os.urandom(20).hex() for _ in range(100 * count - count))
    filler = {f"{name[:2]}/{name[2:]}": another(note, n) for n, name in enumerate(names)}
    ref = "refs/notes/apply-tagged"
    fast_import(repo, [commit_stream(ref, filler).replace("\nc\n", f"\nc\nfrom {ref}^0\n", 1)])
    git(repo, "gc", "-q")
    return repo


def another(note, number):
    fresh = re.sub("[0-9a-f]{16,}", lambda found: os.urandom(len(found[0]) // 2).hex(), note)
    return re.sub(r'"f\d+"', f'"f{number % 1000}"', fresh) + "\n"


def by_content(folder, rounds):
    repo = recorded_history(folder, 1000)
    squashed = git(repo, "commit-tree", "HEAD^{tree}", "-p", "HEAD~10", "-m", "squashed")
    verify = [*OURS, "verify", "--require", "--min-coverage=100", squashed]
    times = in_turn(rounds, ours=lambda: measure(repo, verify), floor=lambda: measure(repo, FLOOR))
    row("`verify` of a squash of ten, found by content among 100,000 notes", times, "floor")


def many_commits(folder, rounds, count, peers):
    repo = recorded_history(folder, count)
    span = f"HEAD~{count}..HEAD"
    verify = [*OURS, "verify", "--require", "--min-coverage=100", span]
    log = {"git": lambda: measure(repo, ["git", "log", "-p", span])} if peers else {}
    return in_turn(rounds, ours=lambda: measure(repo, verify), **log)


def at_scale(build, count, work, against, target):
    def bench(folder, rounds):
        full = build(folder, rounds, count, True)
        row(work, full, against, target)
        growth_row("The same", full["ours"], build(folder, rounds, count // 10, False)["ours"])

    return bench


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
    ratio = (times["ours"].seconds - times["floor"].seconds) / times["git"].seconds
    row("`blame` of a file with 500 commits; the result is less the floor", times, "git", 3, ratio)


ROWS = {
    "hunks": at_scale(many_hunks, 10_000, "10,000 growing hunks in 1,000,000 lines", "patch", 8),
    "files": at_scale(many_files, 10_000, "One hunk in each of 10,000 files", "git", 4),
    "verify": at_scale(
        many_commits,
        1000,
        "`verify` of 1,000 commits among 100,000 notes, beside `git log -p`",
        "git",
        3,
    ),
    "content": by_content,
    "blame": blame,
    "hand-edits": hand_edits,
    "envelope": grows(
        "An envelope with an `@@` chunk for each 10 of 100,000 lines", envelope, 100_000
    ),
    "ambiguous-hunks": grows("5,000 ambiguous bare hunks", ambiguous_hunks, 5000),
    "ambiguous-hunk": grows("One ambiguous hunk of 50,000 lines", ambiguous_hunk, 100_000),
    "sections": many_sections,
    "edits": grows("One such edit", large_edits, 140_000),
    "long-line": grows("A mismatch in one line of 20 MB", long_line, 20_000_000),
    "binary": grows(
        "`show` of an untracked binary of 50 MB, which is not stored", shown_binary, 50_000_000
    ),
}
