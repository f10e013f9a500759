"""The levels of a scenario: the values of its difficulty parameter, from easy to hard."""

from __future__ import annotations

from typing import Any

from scenario.api.inner import program_of
from scenario.api.scenarios import Scenario
from scenario_compiler.syntax import nodes

DIFFICULTY = "difficulty"
EASY = 0.9
"""From this pass rate up, a level has little left to teach."""
HARD = 0.1
_MOST_STEPS = 10


def declared_levels(scenario: Scenario, parameter: str) -> list[Any]:
    """Numbers ascend, and other choices keep their order. It is empty unless the type is a range or a choice."""
    analysis = program_of(scenario).analysis
    written = next((node.type for node in analysis.each(nodes.Param) if node.name.id == parameter), None)
    schema = analysis.schemas[written] if written else {}
    if choices := schema.get("enum"):
        return sorted(choices) if schema.get("type") in ("integer", "number") else list(choices)
    if not {"minimum", "maximum"} <= schema.keys():
        return []
    low, high, steps = schema["minimum"], schema["maximum"], range(_MOST_STEPS)
    if schema.get("type") == "integer":
        return list(dict.fromkeys([*(low + (high - low) * step // _MOST_STEPS for step in steps), high]))
    between = [float(f"{low + (high - low) * step / _MOST_STEPS:.12g}") for step in steps[1:]]
    return list(dict.fromkeys([low, *between, high]))
