"""Run the command as `python -m gitpatch`."""

from gitpatch.cli import main

main()
