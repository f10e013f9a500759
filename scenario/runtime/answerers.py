"""The interface of whatever answers a tool's calls, and the two simplest kinds: a function, and the model."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable

from scenario.runtime.simulation import simulate
from scenario.runtime.tries import Asking
from scenario.runtime.turn import Turn
from scenario_compiler.effects.calls import Reply
from scenario_compiler.evaluator.outcomes import Simulation
from scenario_compiler.program.tools import Tool

_FREE = Simulation(None)


class Answerer(ABC):
    """Answers one tool in every episode of a scenario. What belongs to an episode goes in a `Store`."""

    @abstractmethod
    def answer(self, turn: Turn) -> Asking[Reply | None]:
        """The call's own reply, before effects. Under `control="prompted"` it is None where only the model can say."""

    def suits(self, tool: Tool) -> bool:
        """Whether it also answers this tool, which has its name but is not built in."""
        return False

    def observe(self, turn: Turn, own: Reply | None, shown: Reply) -> None:  # noqa: B027
        """Hears what the agent was shown of a call, also of one that an effect kept from running."""


class Exact(Answerer):
    """Answers a tool with a function, and no model.

    Args:
        function: Takes the turn, and gives a `Reply`. It finds the call in `turn.call`, and its own state for the
            episode with `turn.store(cls)`.

    Example:
        >>> from scenario.plugins import Exact, Reply
        >>> echo = Exact(lambda turn: Reply(turn.call.args["text"]))
    """

    def __init__(self, function: Callable[[Turn], Reply]) -> None:
        self._function = function

    def answer(self, turn: Turn) -> Asking[Reply]:
        """Calls the function. The turn does this, for each call of the tool that runs."""
        yield from ()
        reply = self._function(turn)
        assert turn.tool.node
        turn.settle(turn.tool.node.span)
        return reply


class Replacement(Answerer):
    """`replaced` answers the built-in or imported tool of the same name, and still hears what the agent was shown."""

    def __init__(self, replaced: Answerer | None) -> None:
        self.replaced = replaced

    def observe(self, turn: Turn, own: Reply | None, shown: Reply) -> None:
        if self.replaced:
            self.replaced.observe(turn, own, shown)


class Model(Replacement):
    """The world model writes the reply."""

    def answer(self, turn: Turn) -> Asking[Reply | None]:
        return simulate(turn, _FREE)
