"""The notes: their format, their place in the repository, and the trailers that name them."""
