"""A scenario as a Gymnasium environment."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import gymnasium

from scenario.adapters.session import Session
from scenario_compiler.core.errors import ScenarioError

if TYPE_CHECKING:
    from scenario.api.scenarios import Scenario
    from scenario.models import ModelSpec
    from scenario.traces.records import Trace

__all__ = ["ScenarioEnv"]


class _Texts(gymnasium.spaces.Space[Any]):
    """Values of the given kinds, sampled from a few. Gymnasium's `Text` needs an alphabet and a longest length."""

    def __init__(self, samples: Sequence[str], kinds: tuple[type, ...]) -> None:
        super().__init__()
        self._samples, self._kinds = list(samples), kinds

    @property
    def is_np_flattenable(self) -> bool:
        return False

    def sample(self, mask: Any = None, probability: Any = None) -> str:
        return self._samples[self.np_random.integers(len(self._samples))]

    def contains(self, x: Any) -> bool:
        return isinstance(x, self._kinds)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Texts) and self._kinds == other._kinds

    def __repr__(self) -> str:
        return f"Texts({', '.join(kind.__name__ for kind in self._kinds)})"


class ScenarioEnv(gymnasium.Env[str, Any]):
    """A scenario as a Gymnasium environment.

    An observation is text. An action is a tool call, and a call of `submit` ends the episode.

    Args:
        scn: The scenario.
        model: As for `Scenario.env`.
        invalid_reward: The reward of an episode in which the simulator fails. With None, `step` raises instead.
        **options: Other arguments of `Scenario.env`.

    Raises:
        ScenarioError: An argument is not allowed.

    Example:
        >>> import scenario
        >>> from scenario.adapters.gymnasium import ScenarioEnv
        >>> env = ScenarioEnv(scenario.load("examples/refund_desk.scn"))
        >>> observation, info = env.reset(seed=7)
        >>> text, reward, terminated, truncated, info = env.step({"name": "submit", "arguments": {"reply": "No."}})
        >>> reward, terminated, env.trace.reply
        (0.0, True, 'No.')
    """

    def __init__(
        self, scn: Scenario, model: ModelSpec | None = None, *, invalid_reward: float | None = None, **options: Any
    ) -> None:
        self._session = Session(scn.env(model, **options), invalid_reward)
        calls = [json.dumps({"name": tool["function"]["name"], "arguments": {}}) for tool in self._session.tools]
        self.action_space = _Texts(calls, (str, Mapping))
        self.observation_space = _Texts([""], (str,))

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[str, dict[str, Any]]:
        """Starts an episode.

        Args:
            seed: Picks the episode. With None, it is drawn from the environment's own generator.
            options: `{"params": {…}}` sets parameters for this episode.

        Returns:
            The task with the first observation, and an info that has the agent's `system` and `tools`.

        Raises:
            ScenarioError: An option or a parameter is not allowed, or the scenario's code fails.
        """
        if unknown := sorted((options or {}).keys() - {"params"}):
            raise ScenarioError(f'reset() has no option `{unknown[0]}`: write options={{"params": {{…}}}}.')
        super().reset(seed=seed)
        seed = int(self.np_random.integers(2**32)) if seed is None else seed
        start = self._session.reset(seed, (options or {}).get("params"))
        return self._session.opening(), {"system": start.system, "tools": self._session.tools}

    def step(self, action: Any) -> tuple[str, float, bool, bool, dict[str, Any]]:
        """Plays one action.

        Args:
            action: A tool call, as for `Env.step`.

        Returns:
            The observation, the reward (0 until the end), `terminated`, `truncated`, and an info for the trainer.

        Raises:
            gymnasium.error.ResetNeeded: No episode is under way.
            SimulationError: The simulator failed, and `invalid_reward` does not cover it.
            EvaluationError: The scenario's code fails.
        """
        session = self._session
        if session.start is None or session.done:
            raise gymnasium.error.ResetNeeded("No episode is running: call reset().")
        reply = session.act(action)
        if error := session.unscored_error:
            raise error
        info = {"failed": reply.failed, **session.result}
        truncated = bool(info.pop("truncated", False))
        return reply.text, session.reward or 0.0, session.done and not truncated, truncated, info

    def close(self) -> None:
        """Closes the services of an episode that is under way.

        Example:
            >>> import scenario
            >>> from scenario.adapters.gymnasium import ScenarioEnv
            >>> ScenarioEnv(scenario.load("examples/refund_desk.scn")).close()
        """
        self._session.env.close()

    @property
    def trace(self) -> Trace:
        """The record of the episode so far. It holds hidden state."""
        return self._session.trace
