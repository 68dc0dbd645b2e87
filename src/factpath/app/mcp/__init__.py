"""The Model Context Protocol server of `factpath mcp`."""
