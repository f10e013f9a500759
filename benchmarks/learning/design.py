"""The experiment's settings."""

from __future__ import annotations

from dataclasses import dataclass

SEEDS = [0, 1, 2]
ARMS = {"on": ["outage", "none"], "off": ["none"]}


@dataclass(frozen=True)
class Design:
    trained_layers: int = 12
    warm_up_steps: int = 10
    warm_up_episodes: int = 8  # In a step.
    warm_up_rate: float = 1e-3
    smoothing: float = 0.6
    steps: int = 60
    groups: int = 8  # In a step.
    group_size: int = 8
    rate: float = 4e-4
    exploration: float = 0.05
    test_every: int = 20
    test_episodes: int = 100  # For each fault.
