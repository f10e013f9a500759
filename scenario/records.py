"""What the API returns."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

from scenario_compiler.effects.calls import Source
from scenario_compiler.prompt.sections import Section

Control = Literal["enforced", "prompted"]


@dataclass(frozen=True, slots=True)
class Compiled:
    """One episode as a self-contained prompt for a world model. It holds the answer: never show it to the agent."""

    system_prompt: str
    sections: list[Section]
    task: str
    system: str
    """The agent's policy."""
    answer: Any
    tools: list[dict[str, Any]]
    seed: int
    params: dict[str, Any]
    notes: list[str]
    """What the token budget left out."""


@dataclass(frozen=True, slots=True)
class Start:
    """All that the agent may see at the start of an episode."""

    task: str
    system: str
    tools: list[dict[str, Any]]
    """In OpenAI's format."""
    observation: str


@dataclass(slots=True)
class Step:
    """What came of an action. `source`, `perturbations` and `scores` are for the trainer, not the agent."""

    observation: str
    failed: bool = False
    done: bool = False
    truncated: bool = False
    reward: float | None = None
    scores: dict[str, float] = field(default_factory=dict)
    source: Source = "declared"
    perturbations: list[str] = field(default_factory=list)
