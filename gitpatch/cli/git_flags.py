"""The flags of `git apply` that we do not offer, each with the reason and what to use."""

NOT_OFFERED = {
    flag: (reason, hint)
    for flags, reason, hint in (
        (
            "-3 --3way --ours --theirs --union",
            "it merges, and we apply only what was written",
            "pass --relocate to follow lines that only moved",
        ),
        ("--reject", "it applies a part of a patch", "leave the failing files out with --exclude"),
        (
            "-C",
            "it ignores context that differs",
            "pass --relocate to follow lines that only moved",
        ),
        (
            "--ignore-whitespace --ignore-space-change",
            "it matches other text than the patch quotes",
            "copy the lines from `git apply-tagged show`; line endings may differ anyway",
        ),
        ("--inaccurate-eof", "a missing '\\ No newline' marker is forgiven anyway", "leave it out"),
        ("--no-add", "it applies a part of a patch", "send a patch without the added lines"),
        ("--allow-overlap", "two changes of one line have no exact result", "merge the hunks"),
        (
            "--unsafe-paths",
            "nothing outside the worktree is written",
            "run the command in that folder",
        ),
        (
            "-N --intent-to-add",
            "new files are staged whole or not at all",
            "pass --index, or run `git add -N` afterwards",
        ),
        ("--build-fake-ancestor", "it serves git's own merges", "use `git apply` for that"),
    )
    for flag in flags.split()
}
