"""The benchmark's rows for a client's hooks, and for the commands that read the log."""

import itertools
import json
import os
import sys
import time

from _bench_tools import (
    FLOOR,
    OURS,
    grows,
    in_turn,
    measure,
    repository,
    row,
    section,
    source_text,
    total,
)
from _scratch import git, run

import gitpatch
from gitpatch.clients.settings import hook_command

calls = itertools.count()


def guarded(repo):
    run(repo, *OURS, "install", "--client", "claude")
    git(repo, "add", "-A")
    git(repo, "commit", "-qm", "settings")
    hook(repo, "SessionStart", source="startup")
    return repo


def hook(repo, event, command=None, **fields):
    """Time one hook of Claude Code: ours, or else `command`."""
    payload = {"session_id": "s", "cwd": str(repo), "hook_event_name": event, **fields}
    (repo.parent / "payload").write_text(json.dumps(payload))
    os.environ["CLAUDE_PROJECT_DIR"] = str(repo)
    return measure(repo, ["sh", "-c", command or hook_command("claude")], repo.parent / "payload")


def around(repo, tool, given, work):
    """Time both hooks of one call. `work` returns what the tool prints."""
    call = {"tool_name": tool, "tool_input": given, "tool_use_id": str(next(calls))}
    before = hook(repo, "PreToolUse", **call)
    response = {"stdout": work() or ""}
    return total(before, hook(repo, "PostToolUse", **call, tool_response=response))


def shell(line):
    return lambda repo: around(
        repo, "Bash", {"command": line}, lambda: run(repo, "sh", "-c", line).decode()
    )


def edit(repo):
    path = repo / "f"
    old = next(line for line in path.read_text().splitlines() if " value" in line)
    new = old.replace("value", "new_value")
    given = {"file_path": str(path), "old_string": old, "new_string": new}
    text = path.read_text().replace(old, new)
    return around(repo, "Edit", given, lambda: path.write_text(text) and None)


def build(repo):
    made = repo / "made"
    return around(
        repo, "Bash", {"command": "make"}, lambda: made.write_text(f"{next(calls)}\n") and None
    )


CALLS = (
    ("a command that only reads", shell("git status --short && grep -n value_10 f | head"), 0.8),
    ("a command that prints a file", shell("cat d1/f1"), 0.8),
    ("an edit", edit, 1),
    ("a command that may write", build, 1.5),
)


def checkout(folder, files=20_000, steps=100, lines=2000):
    """A guarded repository, with uncommitted applies to ten files and a person's change to ten."""
    names = ["f", *(f"g{number}" for number in range(9))]
    texts = {f"d{n % 200}/f{n}": source_text(20, n) for n in range(files)}
    texts |= dict.fromkeys(names, "count = 0\n" + source_text(2000))
    texts["f"] = "count = 0\n" + source_text(lines)
    repo = guarded(repository(folder / f"checkout-{files}-{steps}-{lines}", texts))
    for number in range(steps):
        name, count = names[number % 10], number // 10
        change = f"@@ -1 +1 @@\n-count = {count}\n+count = {count + 1}\n"
        gitpatch.apply(section(name, change), repo)
    for number in range(10, 20):
        (repo / f"d{number}/f{number}").write_text(source_text(21, number))
    # Git reads each file again that is as new as the index.
    time.sleep(2)
    git(repo, "status")
    os.sync()
    build(repo)
    return repo


def beside_peer(folder, rounds, peer):
    repo = checkout(folder)
    given = {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_use_id": "0"}
    for work, call, goal in CALLS:
        times = in_turn(
            5 * rounds,
            ours=lambda call=call: call(repo),
            peer=lambda: hook(repo, "PreToolUse", peer, **given),
        )
        row(f"Both hooks of {work}", times["ours"], "`cc-safety-net`", times["peer"], goal)
    writers = {
        f["path"]: f["writers"] for f in json.loads(run(repo, *OURS, "status", "--json"))["files"]
    }
    (session,) = writers["made"]
    if writers["f"][session] != 5 * rounds:
        sys.exit("a call was not logged")


def long_log(folder, rounds):
    short, long = checkout(folder), checkout(folder, steps=10_000)
    for work, call, _ in CALLS:
        times = in_turn(3 * rounds, long=lambda c=call: c(long), short=lambda c=call: c(short))
        row(
            f"Both hooks of {work}, after 10,000 steps",
            times["long"],
            "after 100",
            times["short"],
            1.2,
        )


def shared(folder, files=200, writers=3, lines=200, turns=1):
    """A repository in whose files all writers have uncommitted lines. The last one is a person."""
    names = [f"d{n % 20}/f{n}" for n in range(files)]
    texts = {f"d{n % 20}/clean{n}": source_text(20, n) for n in range(2000)}
    texts |= {name: source_text(lines, n) for n, name in enumerate(names)}
    repo = guarded(repository(folder / "shared", texts))
    for change in range(turns * (writers - 1)):
        line = 1 + change * 2
        start = f"@@ -{line} +{line} @@\n-    value_{line} = compute({line}, "
        patch = "".join(
            section(name, f"{start}{n})\n+    by = {change}\n") for n, name in enumerate(names)
        )
        gitpatch.apply(patch, repo, agent=f"agent{change % (writers - 1)}")
    for name in names:
        with (repo / name).open("a") as file:
            file.write("    by = hand\n")
    return repo


def readers(folder, rounds):
    repo = shared(folder)
    for work, command in ("`status`", ["status"]), ("`blame` of one file", ["blame", "d0/f0"]):
        times = in_turn(
            3 * rounds,
            ours=lambda command=command: measure(repo, [*OURS, *command]),
            git=lambda command=command: measure(repo, ["git", *command]),
            floor=lambda: measure(repo, FLOOR),
        )
        theirs = total(times["floor"], times["git"])
        work += ", repeated, with 200 files changed by three writers"
        row(work, times["ours"], f"the floor and `git {command[0]}`", theirs, 2)
    files = json.loads(run(repo, *OURS, "status", "--json"))["files"]
    if [len(file["writers"]) for file in files] != [3] * 200:
        sys.exit("`status` lacks a writer")


def first(*command, size, **usual):
    """Return the work of a command that is the first to ask who wrote the lines."""

    def once(folder, value):
        return measure(shared(folder, **usual, **{size: value}), [*OURS, *command])

    return lambda folder, rounds, value: in_turn(min(rounds, 3), ours=lambda: once(folder, value))


def hooks_of(call, size):
    def work(folder, rounds, value):
        repo = checkout(folder, **{"files": 200, size: value})
        return in_turn(rounds, ours=lambda: call(repo))

    return work


def loose_edit(folder, rounds, lines):
    """An edit whose old text is nowhere in a repetitive file, which a person has changed."""
    text = "".join(f"    value = compute({n % 7}, {n})\n" for n in range(lines))
    repo = guarded(repository(folder / "loose", {"f": text}))
    (repo / "f").write_text(text.replace("(3, 10)", "(3, 11)"))
    old = "".join(f"    value = compute({n % 7}, {n}) + 1\n" for n in range(20))
    given = {"file_path": str(repo / "f"), "old_string": old, "new_string": "x\n"}
    call = {"tool_name": "Edit", "tool_input": given, "tool_use_id": "0"}
    times = in_turn(rounds, ours=lambda: hook(repo, "PreToolUse", **call))
    if b'"deny"' not in run(repo, *OURS, "hook", "claude", stdin=(folder / "payload").read_bytes()):
        sys.exit("a stale edit was not denied")
    return times


def many_files(repo):
    (repo / "new").mkdir()
    for number in range(20_000):
        (repo / f"new/{number}").write_text(source_text(20, number))


def large_file(repo):
    with (repo / "large").open("wb") as file:
        file.writelines(os.urandom(1 << 20) for _ in range(500))


def much_created(folder, rounds):
    for work, create, files in ("20,000 files", many_files, 20_000), ("500 MB", large_file, 1):
        repo = folder / "created"

        def once(create=create, repo=repo):
            guarded(repository(repo, {"f": "x\n"}))
            return around(repo, "Bash", {"command": "make"}, lambda: create(repo))

        for name, timed in (
            (f"Both hooks of a command that creates {work}", once),
            ("`status` after that", lambda repo=repo: measure(repo, [*OURS, "status"])),
        ):
            row(name, in_turn(min(rounds, 3), ours=timed)["ours"])
        if len(json.loads(run(repo, *OURS, "status", "--json"))["files"]) != files:
            sys.exit("a file was not logged")


GROWTH = {
    "tracked-files": grows(
        "Both hooks of a command among 200,000 files", hooks_of(build, "files"), 200_000
    ),
    "edited-lines": grows(
        "Both hooks of an edit in 200,000 lines", hooks_of(edit, "lines"), 200_000
    ),
    "loose-edit": grows("An inexact, stale edit in 50,000 like lines", loose_edit, 50_000),
    "changed-files": grows(
        "The first `status` of 2,000 changed files", first("status", size="files"), 2000
    ),
    "writers": grows(
        "The same of 20 files with 100 writers", first("status", size="writers", files=20), 100
    ),
    "steps": grows(
        "The first `blame` after 1,000 steps in one file",
        first("blame", "d0/f0", size="turns", files=1, lines=4000),
        500,
    ),
    "blamed-lines": grows(
        "The same after three, in 100,000 lines",
        first("blame", "d0/f0", size="lines", files=1),
        100_000,
    ),
}
