"""Read a shell command line, and what it printed. Nothing here runs a command."""
