"""The environment that an agent acts in."""

from __future__ import annotations

import os
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, Self, TypeVar

from scenario.api.inner import instance_of, program_of
from scenario.errors import ServiceError
from scenario.records import Start, Step
from scenario.runtime.drivers import Models, Turnstile
from scenario.runtime.episode import Episode, Settings
from scenario.runtime.step import play_turn, start_of, submit
from scenario.runtime.tries import Asking
from scenario.runtime.turn import check_invariants
from scenario.runtime.user.person import open_talk, speaks_first
from scenario_compiler.core.errors import EvaluationError, Fault, ScenarioError
from scenario_compiler.core.patterns import searchable
from scenario_compiler.core.values import plain, to_text
from scenario_compiler.program.instance import Instance

if TYPE_CHECKING:
    from scenario.api.scenarios import Scenario
    from scenario.traces.records import Trace

T = TypeVar("T")


class Env:
    """Plays a scenario's episodes, one at a time. `Scenario.env` makes it.

    Turns sent at once, from threads or tasks, are played in the order that they came. `state`, `trace` and `fork` raise
    `ScenarioError` while a turn is under way. They, `seed` and `done` also raise it before the first `reset`.

    Attributes:
        scenario: The scenario that it plays.

    Example:
        >>> import scenario
        >>> with scenario.load("examples/refund_desk.scn").env() as env:
        ...     start = env.reset(seed=7)
        ...     step = env.step({"name": "refund", "arguments": {"id": "B-2041", "amount": 75}})
        >>> env.seed, env.done, env.state["refunds"], len(env.trace.turns)
        (7, False, [{'order': 'B-2041', 'amount': 75}], 1)
    """

    def __init__(self, scenario: Scenario, models: Models, settings: Settings) -> None:
        self.scenario = scenario
        self._models = models
        self._settings = settings
        self._turnstile = Turnstile()
        self._current: Episode | None = None
        self._unopened: Episode | None = None  # The episode, while it lacks its services or the user's first words.
        self._closed = False
        self._calls_out = bool(program_of(scenario).externs)

    def reset(self, seed: int | None = None, params: Mapping[str, Any] | None = None) -> Start:
        """Starts an episode, and closes the one before it.

        If the scenario's user speaks first, this waits for the model to write their words. With no model, they are left
        out.

        Args:
            seed: Picks the episode. With None, a random one is picked, and `env.seed` gives it.
            params: Parameters for this episode alone. They override the scenario's.

        Returns:
            All that the agent may see at the start.

        Raises:
            CompileError: A parameter is unknown, or its value is not allowed.
            EvaluationError: The scenario's code fails, or the first state breaks an invariant.
            SimulationError: A service does not start, or the user speaks first and the model is down or out of tries.
                The episode's `trace` can be read, but it cannot be played: reset again.
            ScenarioError: `seed` is not an integer, or `params` is not a mapping.

        Example:
            >>> import scenario
            >>> env = scenario.load("examples/refund_desk.scn").env()
            >>> env.reset(7).task == env.reset(7, {"flakiness": 0.0}).task
            True
        """
        episode = self._begin(self._draw(seed, params))
        if self._unopened is episode:
            self._models.run(self._open(episode), episode.instance.seed)
        return start_of(episode)

    async def areset(self, seed: int | None = None, params: Mapping[str, Any] | None = None) -> Start:
        """The async form of `reset`, with the same arguments, result and errors.

        Example:
            >>> import asyncio, scenario
            >>> env = scenario.load("examples/refund_desk.scn").env()
            >>> asyncio.run(env.areset(7)) == env.reset(7)
            True
        """
        episode = await self._waiting(lambda: self._begin(self._draw_apart(seed, params)))
        if self._unopened is episode:
            await self._arun(self._open(episode), episode)
        return start_of(episode)

    def _draw(self, seed: int | None, params: Mapping[str, Any] | None) -> Instance:
        try:
            return instance_of(self.scenario, int.from_bytes(os.urandom(4)) if seed is None else seed, params)
        except ServiceError as error:  # There is no episode yet that could be the invalid one.
            raise ScenarioError(str(error)) from None

    def _draw_apart(self, seed: int | None, params: Mapping[str, Any] | None) -> Instance:
        """A draw holds its world's lock, so it cannot be suspended in an `extern fn`: all of it leaves the loop."""
        if not program_of(self.scenario).extern_fns:
            return self._draw(seed, params)
        from scenario.runtime.services.functions import draw_on_worker

        return draw_on_worker(partial(self._draw, seed, params))

    def _begin(self, instance: Instance) -> Episode:
        episode = Episode(instance, self._settings)
        try:
            if instance.program.services:
                self._start_services(episode)
            check_invariants(episode, changed=True)
            opens = speaks_first(episode) and self._settings.has_model
        except BaseException as error:
            if isinstance(error, EvaluationError):
                error.seed = instance.seed
            if isinstance(error, ServiceError):
                self._take(episode)
            if self._current is episode:
                self.close()
            raise
        episode.state.release()
        self._take(episode)
        self._unopened = episode if opens else None
        return episode

    def _start_services(self, episode: Episode) -> None:
        self._take(episode)  # The last episode's services end first, as there may be no room for both.
        episode.services.start(episode)

    def _take(self, episode: Episode) -> None:
        if self._current is not episode:
            self.close()
            self._current, self._closed, self._unopened = episode, False, episode

    async def _waiting(self, work: Callable[[], T]) -> T:
        """Runs `work` so that, while it waits for the user's own code, the loop goes on."""
        if not self._calls_out:
            return work()
        from scenario.core.suspension import suspendable

        return await suspendable(work)

    def _arun(self, work: Asking[T], episode: Episode) -> Awaitable[T]:
        if not self._calls_out:
            return self._models.arun(work, episode.instance.seed)
        from scenario.core import suspension

        return suspension.suspendable(partial(self._models.run, work, episode.instance.seed, suspension.suspend))

    def _open(self, episode: Episode) -> Asking[None]:
        try:
            yield from open_talk(episode)
        except EvaluationError as error:
            error.seed = episode.instance.seed
            raise
        if self._unopened is episode:  # Another reset may have come meanwhile.
            self._unopened = None

    def step(self, action: object) -> Step:
        """Plays one action. A turn that raises changes nothing, so the action can be sent again.

        Args:
            action: `{"name": …, "arguments": …}`, an OpenAI or Anthropic tool call, or any of those as JSON text. A
                malformed action gives a failed step, and never raises.

        Returns:
            The observation, with the reward if the episode has ended.

        Raises:
            SimulationError: The turn needs a model, and it is missing, down or out of tries. Or a service fails.
            EvaluationError: The scenario's code fails.
            ScenarioError: No episode is under way.

        Example:
            >>> import scenario
            >>> env = scenario.load("examples/refund_desk.scn").env()
            >>> start = env.reset(7)
            >>> env.step({"name": "refund", "arguments": {"id": "B-2041", "amount": 75}}).observation
            '{"refund_id": "re_1", "status": "succeeded"}'
            >>> env.step("not a call").failed
            True
        """
        with self._turnstile:
            episode = self._live()
            return self._models.run(play_turn(episode, action), episode.instance.seed)

    async def astep(self, action: object) -> Step:
        """The async form of `step`, with the same argument, result and errors. A cancelled turn changes nothing.

        Example:
            >>> import asyncio, scenario
            >>> env = scenario.load("examples/refund_desk.scn").env()
            >>> start = env.reset(7)
            >>> asyncio.run(env.astep({"name": "refund", "arguments": {"id": "B-2041", "amount": 75}})).failed
            False
        """
        async with self._turnstile:
            episode = self._live()
            return await self._arun(play_turn(episode, action), episode)

    def submit(self, reply: object = "") -> Step:
        """Ends the episode with the agent's final answer. It costs no turn.

        Args:
            reply: The answer, as text or JSON data.

        Returns:
            A step that is `done`, with the reward and its scores.

        Raises:
            SimulationError: A reward needs a judge, and it is missing, down or out of tries.
            EvaluationError: A reward's code fails.
            ScenarioError: No episode is under way.
            TypeError: `reply` is neither text nor JSON data.

        Example:
            >>> import scenario
            >>> env = scenario.load("examples/refund_desk.scn").env()
            >>> start = env.reset(7)
            >>> env.submit("I did nothing.").reward
            0.0
        """
        with self._turnstile:
            episode = self._live()
            return self._models.run(submit(episode, _reply_text(reply)), episode.instance.seed)

    async def asubmit(self, reply: object = "") -> Step:
        """The async form of `submit`, with the same argument, result and errors.

        Example:
            >>> import asyncio, scenario
            >>> env = scenario.load("examples/refund_desk.scn").env()
            >>> start = env.reset(7)
            >>> asyncio.run(env.asubmit("I did nothing.")).done
            True
        """
        async with self._turnstile:
            episode = self._live()
            return await self._arun(submit(episode, _reply_text(reply)), episode)

    def fork(self) -> Env:
        """Returns an independent copy of the episode as it stands, for search and planning.

        Raises:
            ScenarioError: No episode has started, a turn is under way, or a service has no `fork()`.

        Example:
            >>> import scenario
            >>> env = scenario.load("examples/refund_desk.scn").env()
            >>> start = env.reset(7)
            >>> env.fork().submit().done, env.done
            (True, False)
        """
        return self._copy(shadow=False)

    def _copy(self, shadow: bool) -> Env:
        twin = Env(self.scenario, self._models, self._settings)
        twin._current = self._settled().fork(shadow)
        twin._unopened = self._unopened and twin._current
        return twin

    def close(self) -> None:
        """Closes the episode's services. Its state and trace can still be read, and `reset` starts another.

        The end of a `with` block calls it. Closing twice does no harm, and the models stay open.

        Example:
            >>> import scenario
            >>> env = scenario.load("examples/refund_desk.scn").env()
            >>> start = env.reset(7)
            >>> env.close()
            >>> env.state["refunds"]
            []
        """
        if self._current and not self._closed:
            self._closed = True
            self._current.close()

    async def aclose(self) -> None:
        """The async form of `close`. The end of an `async with` block calls it.

        Example:
            >>> import asyncio, scenario
            >>> async def refunds():
            ...     async with scenario.load("examples/refund_desk.scn").env() as env:
            ...         await env.areset(7)
            ...     return env.state["refunds"]
            >>> asyncio.run(refunds())
            []
        """
        await self._waiting(self.close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def seed(self) -> int:
        """The seed of the current episode."""
        return self._episode.instance.seed

    @property
    def done(self) -> bool:
        """Whether the episode has ended."""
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
        if self._unopened:
            raise ScenarioError("The user speaks first, and reset() did not get their words: call it again.")
        return self._episode


def _reply_text(reply: object) -> str:
    try:
        return searchable("" if reply is None else to_text(reply))
    except (Fault, TypeError, ValueError, RecursionError):
        raise TypeError(f"The reply must be text or JSON data, not this {type(reply).__name__}.") from None
