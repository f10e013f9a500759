"""What every agent does, and its place at one episode."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from scenario.agents.scripts import Move
from scenario.api.environment import Env
from scenario.api.inner import episode_of
from scenario.api.scenarios import Scenario
from scenario.models.messages import Usage
from scenario.records import Start, Step
from scenario.runtime.submission import Submission, recognised
from scenario.traces import records
from scenario.traces.recorder import voided


@dataclass(slots=True)
class Seat:
    """An episode that has been reset, and what its agent has said and spent so far."""

    env: Env
    start: Start
    member: int = 0
    watch: Callable[[Move], None] | None = None
    said: list[dict[str, Any]] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)

    async def move(self, move: Move) -> Step:
        step = await (self.env.astep(move.value) if move.kind == "step" else self.env.asubmit(move.value))
        if self.watch:
            self.watch(move)
        return step

    def trace(self, agent: Agent, failure: Exception | None = None, **more: Any) -> records.Trace:
        usage = records.Usage(prompt=self.usage.prompt, cached=self.usage.cached, generated=self.usage.generated)
        fields = {"member": self.member, "agent": agent.name, "agent_usage": usage, "agent_messages": self.said}
        trace = self.env.trace if failure is None else voided(self.env.trace, episode_of(self.env).attempt, failure)
        return trace.model_copy(update=fields | more)


def move_of(action: object) -> Move:
    """A call of `submit`, in any form, ends the episode. Any other action is a turn."""
    found = recognised(action)
    return Move("submit", found.reply) if isinstance(found, Submission) else Move("step", found)


class Agent(ABC):
    """One instance plays any number of episodes at once."""

    name: str

    @abstractmethod
    async def play(self, seat: Seat) -> None:
        """Plays the episode to its end, or raises `SimulationError`."""

    def check(self, scenario: Scenario) -> None:  # noqa: B027
        """Refuses a scenario that it cannot play."""

    def close(self) -> None:  # noqa: B027
        """Frees its connections."""
