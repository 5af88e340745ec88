"""The benchmark's rows for the log: hooks as it grows, and commands that create very much."""

import itertools
import json
import os
import sys

from _bench_tools import OURS, Sample, in_turn, measure, repository, row, source_text
from _scratch import git, run

import gitpatch
from gitpatch.clients.settings import hook_command

calls = itertools.count()


def guarded(repo):
    run(repo, *OURS, "install", "--client", "claude")
    git(repo, "add", "-A")
    git(repo, "commit", "-qm", "settings")
    hook(repo, "SessionStart", None, None)
    return repo


def hook(repo, event, tool, given, call=0):
    payload = {"session_id": "s", "cwd": str(repo), "hook_event_name": event}
    payload |= {"tool_name": tool, "tool_input": given, "tool_use_id": str(call)}
    (repo.parent / "payload").write_text(json.dumps(payload))
    os.environ["CLAUDE_PROJECT_DIR"] = str(repo)
    return measure(repo, ["sh", "-c", hook_command("claude")], repo.parent / "payload")


def around(repo, tool, given, work):
    """Time both hooks of one call."""
    call = next(calls)
    before = hook(repo, "PreToolUse", tool, given, call)
    work()
    after = hook(repo, "PostToolUse", tool, given, call)
    return Sample(before.seconds + after.seconds, max(before.megabytes, after.megabytes))


def edit(repo):
    old, path = f"value_{next(calls) + 1} =", repo / "f"
    given = {"file_path": str(path), "old_string": old, "new_string": f"new_{old}"}
    text = path.read_text().replace(old, f"new_{old}")
    return around(repo, "Edit", given, lambda: path.write_text(text))


def command(repo):
    return around(
        repo, "Bash", {"command": "make"}, lambda: (repo / "made").write_text(f"{next(calls)}\n")
    )


def with_steps(folder, steps):
    """A guarded repository whose log has this many applies, to ten files, none committed."""
    names = ["f", *(f"g{number}" for number in range(9))]
    files = dict.fromkeys(names, "count = 0\n" + source_text(2000))
    repo = guarded(repository(folder / f"steps-{steps}", files))
    for number in range(steps):
        name, count = names[number % 10], number // 10
        hunk = f"@@ -1 +1 @@\n-count = {count}\n+count = {count + 1}\n"
        gitpatch.apply(f"--- a/{name}\n+++ b/{name}\n{hunk}", repo)
    return repo


def long_log(folder, rounds):
    short, long = with_steps(folder, 100), with_steps(folder, 10_000)
    for work, call in ("an edit", edit), ("a command that writes", command):
        times = in_turn(3 * rounds, ours=lambda c=call: c(long), floor=lambda c=call: c(short))
        row(f"Both hooks of {work} after 10,000 steps; the floor is after 100", times, "floor", 1.2)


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
            times = in_turn(min(rounds, 3), ours=timed)
            row(name, times, "", 300, times["ours"].megabytes, "MB")
        if len(json.loads(run(repo, *OURS, "status", "--json"))["files"]) != files:
            sys.exit("a file was not logged")


ROWS = {"log": long_log, "created": much_created}
