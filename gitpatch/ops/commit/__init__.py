"""Make commits of only some of what is uncommitted."""
