"""Watch what other programs write: commands, and the tools of an agent's client."""
