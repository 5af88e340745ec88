"""What was applied, and whether a commit contains it: the journal, the notes and their checks."""
