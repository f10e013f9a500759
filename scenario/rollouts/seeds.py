"""The seeds of a rollout: which scenario of a mix gets each, and the order that keeps a world's together."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from scenario.api.inner import binding_of
from scenario.api.scenarios import Scenario
from scenario.core.inputs import ALL, All, seed_range
from scenario_compiler.core.errors import ScenarioError
from scenario_compiler.syntax import nodes

Seeds = range | dict[int, None]
"""Distinct, ordered, and quick to search."""

MOST_SEEDS = 100_000_000
_GOLDEN = 0x9E3779B97F4A7C15


class Share(NamedTuple):
    """A part of all seeds. Steps of the golden ratio spread any run of seeds evenly, so shares are nearly exact."""

    low: float = 0.0
    high: float = 1.0
    end: float = math.inf
    """It has no seed from here on."""

    def has(self, seed: int) -> bool:
        return seed < self.end and self.low * 2**64 <= seed * _GOLDEN % 2**64 < self.high * 2**64

    def count(self, seeds: Seeds) -> int:
        return len(seeds) if self == Share() else sum(map(self.has, seeds))


def read_seeds(given: object) -> Seeds | All:
    """Integers, the text `A..B` with both ends, or `all`."""
    if isinstance(given, str) and (written := seed_range(given)) is not None:
        if written == ALL:
            return ALL
        given = written
    return checked(given if isinstance(given, range) else _listed(given))


def checked(seeds: Seeds) -> Seeds:
    if not seeds:
        raise ScenarioError("There are no seeds in that range or list.")
    if isinstance(seeds, range) and seeds[MOST_SEEDS:]:
        raise ScenarioError(f"That is more than {MOST_SEEDS:,} seeds: split them among several rollouts.")
    return seeds


def _listed(given: object) -> dict[int, None]:
    try:
        if isinstance(given, str | bytes) or not isinstance(given, Iterable):
            raise TypeError
        listed = [operator.index(seed) for seed in given]
    except TypeError:
        raise ScenarioError("The seeds must be a range, as in 0..99, a list of integers, or `all`.") from None
    if len(seeds := dict.fromkeys(listed)) < len(listed):
        raise ScenarioError("A seed is listed twice: to play each seed several times, set `group`.")
    return seeds


def world_period(scenario: Scenario) -> int:
    """Seeds that are this far apart have the same worlds. It holds once an episode has been drawn without fault."""
    binding = binding_of(scenario)
    written = [symbol.node.get("variants") for symbol in binding.worlds if isinstance(symbol.node, nodes.World)]
    return math.lcm(*(binding.plain_value(node) for node in written if node))


def by_world(seeds: Seeds, period: int) -> Iterator[int]:
    """Each world is built once, and its prompt is in a server's cache while it is needed."""
    if not isinstance(seeds, range):
        return iter(sorted(seeds, key=lambda seed: seed % period))
    stride = period // math.gcd(period, seeds.step)
    return (seed for first in range(min(stride, len(seeds))) for seed in seeds[first::stride])
