"""The patch model, a reader for each dialect, and the writer. No I/O happens here."""
