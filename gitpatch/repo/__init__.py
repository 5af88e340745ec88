"""The disk, libgit2 and the `git` program, behind one repository interface."""
