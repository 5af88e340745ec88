"""`verify`: check commits against their records, and against a team's policy."""
