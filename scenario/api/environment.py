"""The environment that an agent acts in."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

from scenario.api.inner import instance_of
from scenario.records import Start, Step
from scenario.runtime.drivers import Models, Turnstile
from scenario.runtime.episode import Episode, Settings
from scenario.runtime.step import play_turn, submit
from scenario.runtime.turn import check_invariants
from scenario_compiler.core.errors import EvaluationError, Fault, ScenarioError
from scenario_compiler.core.patterns import searchable
from scenario_compiler.core.values import plain, to_text

if TYPE_CHECKING:
    from scenario.api.scenarios import Scenario
    from scenario.traces.records import Trace


class Env:
    """One episode at a time. Turns sent at once, from threads or tasks, are played in the order that they came."""

    def __init__(self, scenario: Scenario, models: Models, settings: Settings) -> None:
        self.scenario = scenario
        self._models = models
        self._settings = settings
        self._turnstile = Turnstile()
        self._current: Episode | None = None
        self._closed = False

    def reset(self, seed: int | None = None, params: Mapping[str, Any] | None = None) -> Start:
        """Starts the episode of a seed, or of a random one. `params` apply to this episode, over the scenario's."""
        instance = instance_of(self.scenario, int.from_bytes(os.urandom(4)) if seed is None else seed, params)
        episode = Episode(instance, self._settings)
        try:
            check_invariants(episode, changed=True)
        except EvaluationError as error:
            error.seed = instance.seed
            raise
        self.close()
        self._current, self._closed = episode, False
        tools = [tool.definition() for tool in instance.binding.tools.values()]
        return Start(instance.task_text("prompt"), instance.task_text("system"), tools, instance.start)

    def step(self, action: object) -> Step:
        """Plays one action. Whatever the action is, only the simulator's or the author's fault raises."""
        with self._turnstile:
            episode = self._live()
            return self._models.run(play_turn(episode, action), episode.instance.seed)

    async def astep(self, action: object) -> Step:
        async with self._turnstile:
            episode = self._live()
            return await self._models.arun(play_turn(episode, action), episode.instance.seed)

    def submit(self, reply: object = "") -> Step:
        """Ends the episode with the agent's final answer, and gives the reward. It costs no turn."""
        with self._turnstile:
            episode = self._live()
            return self._models.run(submit(episode, _reply_text(reply)), episode.instance.seed)

    async def asubmit(self, reply: object = "") -> Step:
        async with self._turnstile:
            episode = self._live()
            return await self._models.arun(submit(episode, _reply_text(reply)), episode.instance.seed)

    def fork(self) -> Env:
        """An independent copy of the episode as it stands."""
        twin = Env(self.scenario, self._models, self._settings)
        twin._current = self._settled().fork()
        return twin

    def close(self) -> None:
        """Frees what the episode holds. Its state and trace can still be read, and `reset` starts another."""
        if self._current and not self._closed:
            self._closed = True
            self._current.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def seed(self) -> int:
        return self._episode.instance.seed

    @property
    def done(self) -> bool:
        return self._episode.ending is not None

    @property
    def state(self) -> dict[str, Any]:
        """A plain-data copy of the hidden state."""
        state: dict[str, Any] = plain(self._settled().state.values)
        return state

    @property
    def trace(self) -> Trace:
        """The record of the episode so far."""
        from scenario.traces.recorder import record

        return record(self._settled(), self._models)

    @property
    def _episode(self) -> Episode:
        if self._current is None:
            raise ScenarioError("No episode has started: call reset() first.")
        return self._current

    def _settled(self) -> Episode:
        if self._turnstile.busy:
            raise ScenarioError("A turn is in progress and could still be rolled back: wait for its step to return.")
        return self._episode

    def _live(self) -> Episode:
        if self._episode.ending is not None:
            raise ScenarioError("The episode is over: call reset() to start another.")
        if self._closed:
            raise ScenarioError("The environment is closed: call reset() to start another episode.")
        return self._episode


def _reply_text(reply: object) -> str:
    try:
        return searchable("" if reply is None else to_text(reply))
    except (Fault, TypeError, ValueError, RecursionError):
        raise TypeError(f"The reply must be text or JSON data, not this {type(reply).__name__}.") from None
