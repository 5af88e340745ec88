"""The tools that a model calls: in process, or over MCP."""
