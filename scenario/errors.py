"""The exceptions of the runtime."""

from scenario_compiler.core.errors import ScenarioError


class SimulationError(ScenarioError):
    """The simulator failed: there is no model, it is down, or it is out of tries. It is never the agent's fault.

    The turn is undone, so the action can be sent again. Rollouts and adapters mark the episode invalid.

    Example:
        >>> import scenario
        >>> env = scenario.load("examples/refund_desk.scn").env(model=None)
        >>> start = env.reset(7)
        >>> try:
        ...     env.step({"name": "support_notes", "arguments": {"id": "B-2041"}})
        ... except scenario.SimulationError:
        ...     print(len(env.trace.turns), "turns")
        0 turns
    """


class ContextOverflow(SimulationError):
    """The messages do not fit in the model's window.

    When a model raises it, the environment drops the older half of the history and asks again. It reaches the caller
    only if the turn does not fit with no history and its long texts shortened.

    Example:
        >>> import scenario
        >>> def tiny(messages):
        ...     raise scenario.models.ContextOverflow("The window is full.")
        >>> env = scenario.load("examples/refund_desk.scn").env(tiny)
        >>> start = env.reset(7)
        >>> env.step({"name": "support_notes", "arguments": {"id": "B-2041"}})
        Traceback (most recent call last):
        scenario.errors.ContextOverflow: ...
    """


class NeedsModel(SimulationError):
    """A turn or a reward needs a model, and the environment has none."""


class OverBudget(SimulationError):
    """The author's own text leaves a request no room within `token_budget`."""


class ServiceError(SimulationError):
    """The user's own code gave no result: it raised an error that is not in `errors`, timed out, or died."""


class AgentFailed(SimulationError):
    """The agent made no move: its server is down, or its function raised. That says nothing about the policy."""


def is_scorable(error: Exception | None) -> bool:
    """Whether `invalid_reward` covers it. An author's bug, or a model that was never given, must be mended instead."""
    return isinstance(error, SimulationError) and not isinstance(error, NeedsModel | OverBudget)
