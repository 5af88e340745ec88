"""The log of a worktree: its steps and contents, who wrote each line, and who has seen it."""
