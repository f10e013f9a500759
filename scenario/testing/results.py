"""What a check found: on one seed, and over all of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from scenario.core.wording import counted

Status = Literal["passed", "warning", "skipped", "failed"]

FULL = 1 - 1e-9  # A weighted mean of ones may fall a rounding error short.
AGENT = "agent"


class Outcome(NamedTuple):
    """One check on one seed. A seed is `excused` when the check does not apply to it."""

    seed: int
    status: Status | Literal["excused"] = "passed"
    message: str = ""
    reward: float | None = None
    chance: float = 0
    """What a blind guess would earn."""


class PassRate(NamedTuple):
    """What the check `agent` measured."""

    value: float
    low: float
    high: float
    seeds: int
    invalid: int
    verdict: str | None


@dataclass(frozen=True, slots=True)
class Result:
    check: str
    """The name that `--only` takes."""
    status: Status
    message: str
    seeds: Sequence[int] = ()
    """Those that failed, warned or were skipped. The message is about the first."""
    rerun: range | None = None
    """The seeds with which it shows again."""
    pass_rate: PassRate | None = None


def summed(check: str, outcomes: Sequence[Outcome], passed: str, rerun: range | None = None) -> Result:
    """The worst of the outcomes. One skipped seed is enough to keep a check from passing."""
    status: Status
    for status in ("failed", "warning", "skipped"):
        if found := [outcome for outcome in outcomes if outcome.status == status]:
            first, seeds = found[0], [outcome.seed for outcome in found]
            if status == "skipped":
                some = f"on {len(found):,} of {len(outcomes):,} seeds, " * (len(found) < len(outcomes))
                return Result(check, status, some + first.message, seeds)
            more = f" and {len(found) - 1:,} more" * (len(found) > 1)
            alone = range(first.seed, first.seed + 1)
            return Result(check, status, f"seed {first.seed}{more}: {first.message}", seeds, rerun or alone)
    excused = [outcome for outcome in outcomes if outcome.status == "excused"]
    parts = [f"{passed} on {counted(len(outcomes) - len(excused), 'seed')}"] * (len(excused) < len(outcomes))
    parts += [f"{excused[0].message} on {counted(len(excused), 'seed')}"] if excused else []
    return Result(check, "passed", "; ".join(parts))
