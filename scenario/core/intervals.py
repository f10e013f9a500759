"""95% intervals for shares and means."""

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


def clustered_share(clusters: Iterable[Sequence[float]]) -> Estimate | None:
    """The mean of values from 0 to 1 that are independent only between clusters, or None if there is no value.

    The interval is Wilson's, for the number of independent trials that would vary as much as the clusters do. That
    number lies between the count of clusters and the count of values.
    """
    totals = [(math.fsum(values), len(values)) for values in clusters if values]
    if not totals:
        return None
    count, size = len(totals), sum(size for _, size in totals)
    share, trials = math.fsum(total for total, _ in totals) / size, float(count)
    if count > 1 and 0 < share < 1:
        variance = math.fsum((total - share * n) ** 2 for total, n in totals) / size**2 * count / (count - 1)
        trials = max(count, min(size, share * (1 - share) / variance)) if variance else size
    return Estimate(share, *wilson(share * trials, trials))
