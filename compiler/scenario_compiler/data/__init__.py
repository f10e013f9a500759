"""Reading the author's data files."""

from scenario_compiler.data.files import load, read, read_tree

__all__ = ["load", "read", "read_tree"]
