"""`hook`: one module for each of git's hooks, and the shell script that calls them."""
