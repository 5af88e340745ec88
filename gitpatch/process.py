"""Say whose process this is. Settings that hold for a whole process are changed only in ours."""

is_ours = False
"""Whether this is the command, and not a program that uses the library."""
