"""Reasoning about the lines of one file's versions. Pure functions: no I/O, no repository."""
