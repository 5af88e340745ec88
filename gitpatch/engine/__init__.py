"""Places hunks and computes every new file, in memory. Nothing here writes to the worktree."""
