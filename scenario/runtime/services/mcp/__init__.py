"""A service that is an MCP server."""
