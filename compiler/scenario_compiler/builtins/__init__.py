"""The built-in functions. Importing a module adds its functions to the table."""

from scenario_compiler import effects, outcomes
from scenario_compiler.builtins import collections, data, draws, graders, text, worlds
from scenario_compiler.builtins.registry import BUILTINS

__all__ = ["BUILTINS", "collections", "data", "draws", "effects", "graders", "outcomes", "text", "worlds"]
