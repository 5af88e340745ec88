"""Place hunks and compute every new file, in memory. Nothing here writes to the worktree."""
