"""Results and failures, laid out as text and as JSON. Nothing here prints."""
