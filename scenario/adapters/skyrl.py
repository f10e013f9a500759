"""A scenario as a text environment of SkyRL-gym."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from skyrl_gym.envs.base_text_env import BaseTextEnv, BaseTextEnvStepOutput

from scenario.adapters.inputs import episode_in
from scenario.adapters.text import configured

__all__ = ["ScenarioEnv"]


class ScenarioEnv(BaseTextEnv):
    """Plays the episode that a dataset's row names. SkyRL builds one for each rollout.

    Args:
        env_config: Settings from SkyRL's configuration. They override `settings`.
        extras: The row, with its `seed` and perhaps its `params`.
        **settings: `file` is the scenario, and `functions` is a Python file of its `extern` names. `model` and `judge`
            are specs, and `model_options` are the options of `world_model`. The others, such as `invalid_reward` and
            `trace`, are those of `TextEnv`. `tools_in_prompt` is on, because SkyRL gives the chat template no tools.

    Example:
        >>> from scenario.adapters.skyrl import ScenarioEnv
        >>> env = ScenarioEnv(extras={"seed": 7}, file="examples/refund_desk.scn")
        >>> messages, _ = env.init([])
        >>> env.step("I did nothing.")["reward"], env.get_metrics()["scores/paid_back_once"]
        (0.0, 0.0)
        >>> env.close()
    """

    def __init__(
        self, env_config: Mapping[str, Any] | None = None, extras: Mapping[str, Any] | None = None, **settings: Any
    ) -> None:
        super().__init__()
        self._episode = episode_in(extras or {})
        self._env = configured(**{"tools_in_prompt": True, **settings, **(env_config or {})})
        self._metrics: dict[str, float] = {}

    def init(self, prompt: list[dict[str, Any]]) -> tuple[list[dict[str, Any]], dict[str, Any]]:
        """Starts the episode, and gives its first messages.

        Args:
            prompt: The row's prompt, which is not used: the scenario has its own.
        """
        self._metrics = {}
        return self._env.reset(*self._episode)[0], {}

    def step(self, action: str) -> BaseTextEnvStepOutput:
        """Plays one message. The reward is 0 on every step but the last. It raises as `TextEnv.step` does.

        Args:
            action: The policy's text.
        """
        step = self._env.step(action)
        if step.done:
            scores = {f"scores/{name}": score for name, score in step.scores.items()}
            self._metrics = {"invalid": float(step.invalid), "truncated": float(step.truncated), **scores}
        reward = 0.0 if step.reward is None else step.reward
        return BaseTextEnvStepOutput(observations=step.messages, reward=reward, done=step.done, metadata={})

    def get_metrics(self) -> dict[str, float]:
        """`invalid`, `truncated` and `scores/NAME`, once the episode has ended."""
        return dict(self._metrics)

    def close(self) -> None:
        """Closes the episode's services."""
        self._env.close()
