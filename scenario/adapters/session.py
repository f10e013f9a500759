"""What every adapter shares: an episode in which no fault can pass for an observation or a reward."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

from scenario.api.inner import episode_of, program_of
from scenario.core.inputs import read_invalid_reward
from scenario.errors import SimulationError, is_scorable
from scenario.runtime.drivers import Turnstile
from scenario.runtime.step import start_of
from scenario.runtime.submission import HOW_TO_END, Submission, recognised, submit_tool
from scenario.runtime.user.person import missing_opening
from scenario_compiler.core.errors import ScenarioError

if TYPE_CHECKING:
    from scenario.api.environment import Env
    from scenario.api.scenarios import Scenario
    from scenario.records import Start, Step
    from scenario.traces.records import Trace

__all__: list[str] = []

OVER = "The episode is over."
INVALID = "The episode is invalid: the environment failed, through no fault of the agent. The server's log says how."


class Reply(NamedTuple):
    """All that the policy may see of a turn."""

    text: str
    failed: bool = False


class Session:
    """One episode at a time. The first fault ends it, and is kept in `error`, since its text may hold hidden state.

    Without `submits`, the agent has no `submit` tool, and the adapter sends its last message as a `Submission`.
    """

    def __init__(
        self,
        env: Env,
        invalid_reward: float | None = None,
        *,
        submits: bool = True,
        on_end: Callable[[Session], None] | None = None,
    ) -> None:
        self.env = env
        self.error: Exception | None = None
        self.ending: Step | None = None
        self.start: Start | None = None
        self.turns = 0
        self.failed_opening: SimulationError | None = None
        self._invalid_reward = read_invalid_reward(invalid_reward)
        self._submits = submits
        self._on_end = on_end
        self._turnstile = Turnstile()

    def reset(self, seed: int | None, params: Mapping[str, Any] | None = None) -> Start:
        with self._turnstile, self._resetting():
            self.env.reset(seed, params)
        return self._started()

    async def areset(self, seed: int | None, params: Mapping[str, Any] | None = None) -> Start:
        async with self._turnstile:
            with self._resetting():
                await self.env.areset(seed, params)
        return self._started()

    @contextmanager
    def _resetting(self) -> Iterator[None]:
        """No framework lets a reset end an episode, so a failed opening waits, and ends it at the first action."""
        # If this reset fails, the last episode must not go on in the new one's name.
        self.start, self.ending, self.error, self.turns = None, None, None, 0
        try:
            yield
            self.failed_opening = missing_opening(episode_of(self.env))
        except SimulationError as error:
            self.failed_opening = error
        self.start = start_of(episode_of(self.env))

    def _started(self) -> Start:
        assert self.start
        return self.start

    def act(self, action: object) -> Reply:
        """An episode's services are closed as soon as it is over, since a framework may never say."""
        with self._turnstile:
            try:
                return self._act(action)
            finally:
                if self.done:
                    self.env.close()

    def _act(self, action: object) -> Reply:
        if not self.is_live():
            return Reply(OVER, failed=True)
        if self.failed_opening:
            return self.void(self.failed_opening)
        try:
            move = recognised(action) if self._submits else action
            step = self.env.submit(move.reply) if isinstance(move, Submission) else self.env.step(move)
        except Exception as error:
            return self.void(error)
        return self._settle(move, step)

    async def aact(self, action: object) -> Reply:
        async with self._turnstile:
            try:
                return await self._aact(action)
            finally:
                if self.done:
                    await self.env.aclose()

    async def _aact(self, action: object) -> Reply:
        if not self.is_live():
            return Reply(OVER, failed=True)
        if self.failed_opening:
            return self.void(self.failed_opening)
        try:
            move = recognised(action) if self._submits else action
            step = await (self.env.asubmit(move.reply) if isinstance(move, Submission) else self.env.astep(move))
        except Exception as error:
            return self.void(error)
        return self._settle(move, step)

    def void(self, error: Exception) -> Reply:
        """Ends the episode as invalid."""
        self.error = error
        if self._on_end:
            self._on_end(self)
        return Reply(OVER, failed=True)

    def is_live(self) -> bool:
        if self.start is None:
            raise ScenarioError("No episode has started: call reset() first.")
        return not self.done

    def _settle(self, move: object, step: Step) -> Reply:
        submitted = isinstance(move, Submission)
        self.turns += not submitted
        if step.done:
            self.ending = step
            if self._on_end:
                self._on_end(self)
        return Reply(OVER) if submitted else Reply(step.observation, step.failed)

    @property
    def done(self) -> bool:
        return self.ending is not None or self.error is not None

    @property
    def busy(self) -> bool:
        return self._turnstile.busy

    @property
    def simulator_failed(self) -> bool:
        return is_scorable(self.error)

    @property
    def reward(self) -> float | None:
        if self.error is not None:
            return self._invalid_reward if self.simulator_failed else None
        return self.ending.reward if self.ending else None

    @property
    def unscored_error(self) -> Exception | None:
        """The fault that left this episode with no reward, which must reach the trainer as an error."""
        return self.error if self.reward is None else None

    @property
    def result(self) -> dict[str, Any]:
        """How the episode ended, for the trainer. It is empty until then."""
        if self.error is not None:
            return {"invalid": True, "truncated": False, "scores": {}}
        if self.ending is None:
            return {}
        return {"invalid": False, "truncated": self.ending.truncated, "scores": dict(self.ending.scores)}

    @property
    def trace(self) -> Trace:
        from scenario.traces.recorder import voided

        trace = self.env.trace
        return trace if self.error is None else voided(trace, episode_of(self.env).attempt, self.error, self.reward)

    @property
    def tools(self) -> list[dict[str, Any]]:
        """In OpenAI's format."""
        own = self.start.tools if self.start else self.env.scenario.tools
        return [*own, submit_tool()] if self._submits else own

    def opening(self, with_system: bool = False) -> str:
        """The agent's first message."""
        start = self._started()
        parts = [
            start.system if with_system else "",
            start.task,
            HOW_TO_END if self._submits else "",
            start.observation,
        ]
        return "\n\n".join(filter(None, parts))


def require_reward(scenario: Scenario) -> None:
    if not program_of(scenario).rewards:
        raise ScenarioError(f"{scenario.name} has no `reward`, so a trainer could learn nothing from it: declare one.")
