"""Work out and check a commit's account, from the log, the notes and git's history."""
