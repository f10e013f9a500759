"""Episodes outside the trainer, as the chat messages that the trainer would show."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from scenario import Scenario

SCENARIOS = Path(__file__).parent / "scenarios"
FAULTS = ["none", "outage"]
STOP = "stop"


def choices_in(text: str) -> list[str]:
    """The two tools that the task in this text names, and `stop`."""
    ((first, second),) = re.findall(r"Tools: (\w+), (\w+)\.", text)
    return [first, second, STOP]


class Episode:
    def __init__(self, scn: Scenario, seed: int, fault: str) -> None:
        self._env = scn.env()
        start = self._env.reset(seed, {"faults": [fault]})
        self.messages: list[dict[str, Any]] = [
            {"role": "system", "content": start.system},
            {"role": "user", "content": start.task},
        ]
        self.choices = choices_in(start.task)
        (self.wanted,) = re.findall(r"Run (\w+)\.", start.task)
        self.reward: float | None = None

    def act(self, choice: str) -> None:
        call = {"name": choice, "arguments": {}}
        step = self._env.submit("") if choice == STOP else self._env.step(call)
        self.messages += [
            {"role": "assistant", "tool_calls": [{"type": "function", "function": call}]},
            {"role": "tool", "content": step.observation},
        ]
        if step.done:
            self.reward = step.reward


Player = Callable[[Sequence[Episode]], Sequence[str]]


def play(scn: Scenario, seeds: Sequence[int], fault: str, player: Player) -> list[bool]:
    """Whether each seed is passed. The player chooses for all the live episodes at once."""
    episodes = [Episode(scn, seed, fault) for seed in seeds]
    while live := [episode for episode in episodes if episode.reward is None]:
        for episode, choice in zip(live, player(live), strict=True):
            episode.act(choice)
    return [episode.reward == 1 for episode in episodes]
