"""What the API returns."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

from scenario_compiler.effects.calls import Source
from scenario_compiler.prompt.sections import Section

Control = Literal["enforced", "prompted"]


@dataclass(frozen=True, slots=True)
class Compiled:
    """One episode as a self-contained prompt for a world model. It holds the answer: never show it to the agent.

    Attributes:
        system_prompt: The whole prompt.
        sections: Its parts, from the most shared to the least. Each has a `name` and a `text`.
        task: What the agent is asked to do.
        system: The agent's policy.
        answer: The task's answer, or None.
        tools: The tools' definitions, in OpenAI's format.
        seed: The seed that picked the episode.
        params: Every parameter's value.
        notes: What the token budget left out.

    Example:
        >>> import scenario
        >>> compiled = scenario.load("examples/refund_desk.scn").compile(seed=7)
        >>> compiled.task
        'Order A-... Refund it in full.'
        >>> compiled.sections[0].name
        'role'
    """

    system_prompt: str
    sections: list[Section]
    task: str
    system: str
    answer: Any
    tools: list[dict[str, Any]]
    seed: int
    params: dict[str, Any]
    notes: list[str]


@dataclass(frozen=True, slots=True)
class Start:
    """All that the agent may see at the start of an episode.

    Attributes:
        task: What the agent is asked to do.
        system: The agent's policy, for its system message. It may be empty.
        tools: The tools' definitions, in OpenAI's format.
        observation: What the agent sees first, such as a shell's prompt or a screen. Where the user speaks first, it
            ends with their words. It may be empty.

    Example:
        >>> import scenario
        >>> start = scenario.load("examples/refund_desk.scn").env().reset(7)
        >>> start.task, len(start.tools)
        ('Order A-... Refund it in full.', 3)
    """

    task: str
    system: str
    tools: list[dict[str, Any]]
    observation: str


@dataclass(slots=True)
class Step:
    """What came of an action. `source`, `perturbations` and `scores` are for the trainer, not the agent.

    Attributes:
        observation: What the agent sees.
        failed: Whether the call failed, as far as the agent can tell.
        done: Whether the episode has ended.
        truncated: Whether it ended because it ran out of turns.
        reward: The episode's reward. It is None until the end.
        scores: At the end, the score of each of the scenario's rewards, by name.
        source: What wrote the observation: `"declared"` (code), `"model"` or `"fallback"`.
        perturbations: The names of those that fired on this call.

    Example:
        >>> import scenario
        >>> env = scenario.load("examples/refund_desk.scn").env()
        >>> order = env.reset(7).task.split()[1]
        >>> step = env.step({"name": "refund", "arguments": {"id": order, "amount": 5}})
        >>> step.failed, step.source, step.perturbations, step.reward
        (True, 'declared', ['lost_confirmation'], None)
    """

    observation: str
    failed: bool = False
    done: bool = False
    truncated: bool = False
    reward: float | None = None
    scores: dict[str, float] = field(default_factory=dict)
    source: Source = "declared"
    perturbations: list[str] = field(default_factory=list)
