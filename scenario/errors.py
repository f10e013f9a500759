"""The exceptions of the runtime."""

from scenario_compiler.core.errors import ScenarioError


class SimulationError(ScenarioError):
    """The simulator failed: no model, a model that is down, or one that is out of tries. Never the agent's fault."""


class ContextOverflow(SimulationError):
    """The messages do not fit in the model's window."""


class NeedsModel(SimulationError):
    """A turn or a reward needs a model, and the environment has none."""


def is_scorable(error: Exception | None) -> bool:
    """Whether `invalid_reward` covers it. An author's bug, or a model that was never given, must be mended instead."""
    return isinstance(error, SimulationError) and not isinstance(error, NeedsModel)
