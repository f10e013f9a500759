"""Episodes' rewards by seed, and what is estimated from them: pass@k, pass^k and paired differences."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from statistics import fmean
from typing import NamedTuple, TypeAlias

from scenario.core.intervals import Estimate, clustered_difference, clustered_share
from scenario.traces.records import Trace
from scenario_compiler.core.errors import ScenarioError

PASS_REWARD = 1.0
_SHARDS = 61  # A prime, so that seeds in steps of any usual size spread over all of them.
_ROUNDING = 1e-9  # A weighted mean of scores can fall just short of its true value.

Rate: TypeAlias = Callable[[int, int, int], float]


class Measure(NamedTuple):
    """A figure that was estimated over seeds.

    Attributes:
        value: The estimate.
        low: The lower end of its 95% interval.
        high: The upper end.
        seeds: How many seeds it rests on.

    Example:
        >>> import scenario
        >>> rate = scenario.rollout("examples/refund_desk.scn", range(20)).pass_at(1)
        >>> rate.value, rate.seeds, str(rate)
        (1.0, 20, '1.000 (0.839 to 1.000)')
    """

    value: float
    low: float
    high: float
    seeds: int

    def __str__(self) -> str:
        return str(Estimate(self.value, self.low, self.high))


class Scores:
    """The rewards of one scenario's episodes, at about ten bytes each. They are unpacked one shard at a time."""

    def __init__(self) -> None:
        self.shards: dict[int, bytearray] = defaultdict(bytearray)

    def add(self, seed: int, reward: float | None) -> None:
        """With None, the seed was played and has nothing to show for it."""
        self.shards[seed % _SHARDS] += b"%x:%s " % (seed, b"" if reward is None else repr(reward).encode())


def earned(trace: Trace) -> float | None:
    """An invalid episode says nothing about the agent, whatever `invalid_reward` gave it."""
    return None if trace.invalid else trace.reward


def by_seed(tables: Sequence[Scores]) -> Iterator[tuple[int, dict[int, list[float]]]]:
    """Each seed, with its rewards in each table that played it, by that table's index."""
    for shard in range(_SHARDS):
        found: dict[int, dict[int, list[float]]] = defaultdict(dict)
        for index, table in enumerate(tables):
            for entry in table.shards.get(shard, b"").split():
                seed, _, reward = entry.partition(b":")
                found[int(seed, 16)].setdefault(index, []).extend([float(reward)] if reward else [])
        yield from sorted(found.items())


def read_pass_reward(given: object) -> float:
    if isinstance(given, bool) or not isinstance(given, int | float) or not 0 < given <= 1:
        raise ScenarioError(f"The reward that counts as a pass is a number above 0 and up to 1, not {given!r}.")
    return float(given)


def passes(reward: float, pass_reward: float = PASS_REWARD) -> bool:
    return reward >= pass_reward * (1 - _ROUNDING)


def all_pass(episodes: int, passed: int, k: int) -> float:
    """The share of the ways to pick `k` of the episodes in which all of them passed."""
    return math.comb(passed, k) / math.comb(episodes, k)


def any_passes(episodes: int, passed: int, k: int) -> float:
    return 1 - all_pass(episodes, episodes - passed, k)


def pass_rate(tables: Sequence[Scores], rate: Rate, k: int, pass_reward: float) -> Measure | None:
    """The mean of `rate` over the groups that have at least `k` rewards."""
    if isinstance(k, bool) or not isinstance(k, int) or k < 1:
        raise ScenarioError(f"`k` is a whole number from 1, not {k!r}.")

    def values(groups: dict[int, list[float]]) -> list[float]:
        large = (group for group in groups.values() if len(group) >= k)
        return [rate(len(group), sum(passes(reward, pass_reward) for reward in group), k) for group in large]

    return _over_seeds(tables, values, clustered_share)


def difference(
    pairs: Sequence[tuple[Scores, Scores]], figure: Callable[[list[float]], float] = fmean
) -> Measure | None:
    """The second table's `figure` less the first's, over the seeds that have a reward in both tables of a pair."""

    def values(groups: dict[int, list[float]]) -> list[float]:
        both = (first for first in groups if first % 2 == 0 and groups[first] and groups.get(first + 1))
        return [figure(groups[first + 1]) - figure(groups[first]) for first in both]

    return _over_seeds([table for pair in pairs for table in pair], values, clustered_difference)


def _over_seeds(
    tables: Sequence[Scores],
    values: Callable[[dict[int, list[float]]], list[float]],
    estimate: Callable[[Iterator[list[float]]], Estimate | None],
) -> Measure | None:
    """A seed has the same luck in every table, so its values are one cluster."""
    seeds = 0

    def clusters() -> Iterator[list[float]]:
        nonlocal seeds
        for _, groups in by_seed(tables):
            if cluster := values(groups):
                seeds += 1
                yield cluster

    found = estimate(clusters())
    return None if found is None else Measure(*found, seeds)
