"""Drafts a scenario from what a team has: tools, logs, a Python class, an MCP server, or a sentence and a model."""
