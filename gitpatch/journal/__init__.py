"""The journal: a worktree's private history of the edits that wait for a commit."""
