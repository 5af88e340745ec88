"""Work out and check a commit's account, from the journal, the notes and git's history."""
