"""Guard what an agent's own tools do: one event comes in, and one verdict goes out."""
