"""Word what the guard says to a model, and to the person."""
