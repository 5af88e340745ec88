"""One module for each verb. They return values, and never print."""
