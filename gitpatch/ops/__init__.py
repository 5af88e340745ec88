"""One module or package for each command. They return values, and never print."""
