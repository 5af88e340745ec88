"""What the benchmark's rows share: timing, the table, and repositories to work on."""

import os
import shutil
import subprocess
import sys
from statistics import quantiles
from typing import NamedTuple

from _scratch import git, run

OURS = ["git", "apply-tagged"]
GIT_APPLY = ["git", "apply"]
PATCH = ["patch", "-p1", "-s", "--no-backup-if-mismatch"]
FLOOR = [sys.executable, "-c", "import click, pygit2, xxhash"]
# A child's peak memory counts its parent's at the time of the fork, so a small one starts it.
LAUNCHER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - started, usage.ru_maxrss, file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Sample(NamedTuple):
    seconds: float
    megabytes: float = 0
    spread: float = 0
    """For a median: the range of the middle half of its samples, as a share of it."""


def measure(folder, command, stdin=None, status=0):
    with open(stdin or os.devnull, "rb") as source:
        done = subprocess.run(
            [sys.executable, "-S", "-c", LAUNCHER, *command],
            cwd=folder,
            stdin=source,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
        )
    if done.returncode != status:
        sys.exit(f"{command} failed: {done.stderr.decode()[-2000:]}")
    seconds, peak = done.stderr.split()[-2:]
    return Sample(float(seconds), int(peak) / (1024 if sys.platform == "linux" else 1 << 20))


def in_turn(rounds, **contenders):
    samples = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, contender in contenders.items():
            samples[name].append(contender())
    return {name: _typical(own) for name, own in samples.items()}


def _typical(samples):
    times = [sample.seconds for sample in samples]
    low, middle, high = quantiles(times, method="inclusive") if times[1:] else times * 3
    return Sample(middle, max(sample.megabytes for sample in samples), (high - low) / middle)


def total(*samples):
    """Return the time of them all, and the memory of the largest."""
    seconds = sum(sample.seconds for sample in samples)
    spread = sum(sample.spread * sample.seconds for sample in samples) / seconds
    return Sample(seconds, max(sample.megabytes for sample in samples), spread)


def less(sample, other):
    return sample._replace(seconds=sample.seconds - other.seconds)


def heading(title):
    print(f"\n{title}\n\n| Work | Ours, ms | Our MB | Against | Its ms | Ratio | Goal |")
    print("|---|--:|--:|---|--:|--:|---|")


def row(work, ours, against="", theirs=None, goal=None, ratio=None):
    """Print one row. Unless it is given, the ratio is that of our time to theirs."""

    def time_of(sample):
        digits = int(sample.seconds < 0.1)
        return f"{sample.seconds * 1000:,.{digits}f} \u00b1{sample.spread * 50:.0f}%"

    cells = [work, time_of(ours), f"{ours.megabytes:.0f}" if ours.megabytes else "", against]
    if theirs:
        ratio = round(ratio or ours.seconds / theirs.seconds, 2)
        judged = f"{goal:g}" + ", **missed**" * (ratio > goal) if goal else ""
        cells += [time_of(theirs), f"{ratio:.2f}", judged]
    print("|", " | ".join([*cells, "", "", ""][:7]), "|", flush=True)


def grows(work, build, size):
    """Return a row's function. It compares the work at `size` with the work at a tenth of that."""

    def bench(folder, rounds):
        full, tenth = (build(folder, rounds, n)["ours"] for n in (size, size // 10))
        ratio = max(full.seconds / tenth.seconds, full.megabytes / tenth.megabytes)
        row(work, full, "a tenth", tenth, 10, ratio)

    return bench


def source_text(lines, salt=0):
    return "".join(f"    value_{n} = compute({n}, {salt})\n" for n in range(1, lines + 1))


def hunk(line, salt=0):
    def text(n):
        return f"    value_{n} = compute({n}, {salt})\n"

    header = f"@@ -{line - 3},7 +{line - 3},7 @@\n"
    body = [" " + text(n) for n in range(line - 3, line + 4)]
    body[3] = f"-{text(line)}+    changed = {line}\n"
    return header + "".join(body)


def section(path, hunks):
    return f"--- a/{path}\n+++ b/{path}\n{hunks}"


def repository(folder, files):
    """One commit of `files`, checked out."""
    shutil.rmtree(folder, ignore_errors=True)
    git(folder.parent, "init", "-q", folder)
    fast_import(folder, [commit_stream("main", files)])
    git(folder, "reset", "-q", "--hard")
    return folder


def commit_stream(ref, files):
    ref = ref if "/" in ref else f"refs/heads/{ref}"
    head = f"commit {ref}\ncommitter B <b@example.com> 1700000000 +0000\ndata 1\nc\n"
    return head + "".join(f"M 644 inline {p}\ndata {len(t)}\n{t}\n" for p, t in files.items())


def fast_import(folder, commits):
    git(folder, "fast-import", "--quiet", stdin="".join(commits).encode())


def race(repo, patch_text, paths, rounds, peer=None, **more):
    """Apply one patch, also with a peer's command, from the same start to the same end."""
    patch_file = repo.parent / "bench.patch"
    patch_file.write_text(patch_text)
    before = {path: (repo / path).read_bytes() for path in paths}
    results = set()

    def contender(command):
        def once():
            sample = measure(repo, command, patch_file)
            results.add(hash(tuple((repo / path).read_bytes() for path in paths)))
            if len(results) > 1 or hash(tuple(before.values())) in results:
                sys.exit(f"{command} gave another result")
            for path, data in before.items():
                (repo / path).unlink()
                (repo / path).write_bytes(data)
            if command is OURS:
                run(repo, *OURS, "forget")
            if len(paths) > 1:
                os.sync()
            return sample

        return once

    theirs = {"peer": contender(peer)} if peer else {}
    return in_turn(rounds, ours=contender(OURS), **theirs, **more)
