"""How an episode was graded, and whose fault an invalid one was. A trace of version 1 recorded little of this."""

from __future__ import annotations

from typing import Any, NamedTuple

from scenario.traces.records import Trace
from scenario_compiler.core.errors import EvaluationError
from scenario_compiler.core.values import plain
from scenario_compiler.program.instance import Instance
from scenario_compiler.syntax import nodes


class Grading(NamedTuple):
    answer: Any
    gates: list[str]
    weights: dict[str, float]


def declared_grading(instance: Instance) -> Grading:
    """What the source says. A weight is fixed at reset."""
    rewards = {reward.name.id: reward for reward in instance.program.rewards}
    gates = [name for name, reward in rewards.items() if reward.get("gate")]
    weights = {name: _weight(reward, instance) for name, reward in rewards.items() if name not in gates}
    known = {name: weight for name, weight in weights.items() if isinstance(weight, int | float)}
    return Grading(plain(instance.task("answer")), gates, known)


def _weight(reward: nodes.Reward, instance: Instance) -> object:
    node = reward.get("weight")
    try:
        return instance.evaluate(node, "reward", reward.name.id, "weight") if node else 1
    except EvaluationError:  # Its reward's `when` may rule this seed out.
        return None


def recorded_grading(trace: Trace) -> Grading | None:
    return Grading(trace.answer, trace.gates, trace.weights) if trace.version > 1 else None


def fault_of(trace: Trace) -> str | None:
    """Version 1 has only the error, in the words of release 0.1.0."""
    if trace.version > 1 or not trace.error:
        return trace.fault
    if trace.error.startswith("The agent"):
        return "agent"
    if trace.error.startswith("The model gave no usable reply"):
        return "judge" if "as the judge of" in trace.error else "model"
    return None
