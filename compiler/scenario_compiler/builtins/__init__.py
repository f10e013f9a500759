"""The built-in functions. `pyproject.toml` registers each module here as an entry point."""
