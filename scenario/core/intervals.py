"""95% intervals for shares and paired differences."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

_Z = 1.959963984540054  # For 95%.


class Estimate(NamedTuple):
    """A figure and its 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.3f} ({self.low:.3f} to {self.high:.3f})"


def wilson(held: float, trials: float) -> tuple[float, float]:
    """The 95% Wilson score interval of a proportion."""
    centre = held + _Z**2 / 2
    spread = _Z * math.sqrt(held * (trials - held) / trials + _Z**2 / 4)
    scale = trials + _Z**2
    return (centre - spread) / scale if held else 0.0, (centre + spread) / scale if held < trials else 1.0


def _student(freedom: int) -> float:
    """Student's t in place of `_Z`, by its series. It is within 1% from five degrees of freedom."""
    return _Z + (_Z**3 + _Z) / (4 * freedom) + (5 * _Z**5 + 16 * _Z**3 + 3 * _Z) / (96 * freedom**2)


class _Sums:
    """All that an interval needs of the clusters, which it reads once and does not keep."""

    def __init__(self) -> None:
        self.clusters = self.size = self._sizes_squared = 0
        self.total = self._totals_squared = self._products = 0.0

    def add(self, clusters: Iterable[Sequence[float]]) -> _Sums:
        for values in filter(None, clusters):
            total, size = math.fsum(values), len(values)
            self.clusters += 1
            self.size += size
            self.total += total
            self._totals_squared += total**2
            self._products += total * size
            self._sizes_squared += size**2
        return self

    @property
    def mean(self) -> float:
        return self.total / self.size

    def variance(self) -> float:
        """Of the mean, from how much the clusters vary. It needs two of them."""
        spread = self._totals_squared - 2 * self.mean * self._products + self.mean**2 * self._sizes_squared
        return max(spread, 0.0) / self.size**2 * self.clusters / (self.clusters - 1)


def clustered_share(clusters: Iterable[Sequence[float]]) -> Estimate | None:
    """The mean of values from 0 to 1 that are independent only between clusters, or None if there is no value.

    The interval is Wilson's, for the number of independent trials that would vary as much as the clusters do. That
    number lies between the count of clusters and the count of values. It is lowered when there are few clusters to
    estimate their variance from, as Korn and Graubard do.
    """
    sums = _Sums().add(clusters)
    if not sums.size:
        return None
    count, size, share = sums.clusters, sums.size, sums.mean
    trials = float(count)
    if count > 1 and 0 < share < 1:
        variance = sums.variance() * (_student(count - 1) / _Z) ** 2
        trials = max(count, min(size, share * (1 - share) / variance)) if variance else size
    return Estimate(share, *wilson(share * trials, trials))


def clustered_difference(clusters: Iterable[Sequence[float]]) -> Estimate | None:
    """The mean of paired differences from -1 to 1 that are independent only between clusters, or None with no value.

    The interval is the normal one after adding a cluster of -1s and one of 1s, as Bonett and Price do for paired
    proportions. So it does not shrink to a point when the few pairs that were seen happen to agree.
    """
    sums = _Sums().add(clusters)
    if not sums.size:
        return None
    mean, usual = sums.mean, round(sums.size / sums.clusters)
    sums.add([[-1.0] * usual, [1.0] * usual])
    spread = _Z * math.sqrt(sums.variance())
    return Estimate(mean, max(-1.0, min(mean, sums.mean - spread)), min(1.0, max(mean, sums.mean + spread)))
