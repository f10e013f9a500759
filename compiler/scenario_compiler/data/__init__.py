"""Reading the author's data files."""

from scenario_compiler.data.readers import load, read, read_tree

__all__ = ["load", "read", "read_tree"]
