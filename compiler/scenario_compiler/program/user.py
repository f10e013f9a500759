"""The settings of the `user` block."""

from __future__ import annotations

from scenario_compiler.core.errors import EvaluationError
from scenario_compiler.core.values import preview
from scenario_compiler.program.instance import Instance

MOST_CALLS = 8
"""Of the user's own tools, in one turn."""


def user_flag(instance: Instance, name: str) -> bool:
    """The value of `opens` or `ends` in this episode."""
    user = instance.program.user
    node = user.get(name) if user else None
    if node is None:
        return False
    value = instance.evaluate(node, "User", name)
    if not isinstance(value, int):  # Text such as "no" would count as true.
        error = EvaluationError(node.span, f"`{name}` needs true or false, not {preview(value)}")
        error.seed = instance.seed
        raise error
    return bool(value)
