"""`undo` and `restore`: put files back. Each is a step too, and so can be taken back."""
