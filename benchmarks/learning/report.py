"""The tables and the curves, from one run for each training seed."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from matplotlib.figure import Figure

from benchmarks.learning.design import ARMS
from benchmarks.measuring import row, table

Run = dict[str, Any]

KINDS = {"Perturbed": "outage", "Clean": "none"}
STUDENT = 4.303  # For 95%, with three seeds.
COLOURS = {"on": "#0b6fb8", "off": "#c4590c"}
SMOOTHING = 5  # Steps, for the training curves.


def curve(run: Run, arm: str, kind: str) -> dict[int, float]:
    """The share of the test episodes passed after each tested step."""
    tests = run[arm]["tests"].items()
    return {int(step): fmean(passes[KINDS[kind]]) for step, passes in tests}


def interval(values: Sequence[float], least: float = 0) -> str:
    mean, spread = fmean(values), STUDENT * stdev(values) / len(values) ** 0.5
    return f"{mean:.2f} ({max(mean - spread, least):.2f} to {min(mean + spread, 1):.2f})"


def print_tables(runs: Sequence[Run]) -> None:
    def scores(arm: str, kind: str, at: int = -1) -> list[float]:
        return [[*curve(run, arm, kind).values()][at] for run in runs]

    table("Test episodes", "Warmed up only", "Trained, off", "Trained, on", "On − off")
    for kind in KINDS:
        off, on = scores("off", kind), scores("on", kind)
        gains = [with_them - without for with_them, without in zip(on, off, strict=True)]
        row(kind, interval(scores("on", kind, 0)), interval(off), interval(on), interval(gains, -1))
    print()
    for arm in ARMS:
        print(f"{arm}: perturbed, by seed:", ", ".join(f"{score:.2f}" for score in scores(arm, "Perturbed")))
        print(f"{arm}: episodes and invalid ones:", [(run[arm]["episodes"], run[arm]["invalid"]) for run in runs])
    print(f"CPU minutes: {sum(run['seconds'] for run in runs) / 60:.0f}")


def plot(runs: Sequence[Run], path: Path) -> None:
    """A line for each seed."""
    figure = Figure(figsize=(10, 3.2), layout="constrained")
    training, *tests = figure.subplots(1, 3, sharey=True)
    for arm, colour in COLOURS.items():
        for number, run in enumerate(runs):
            rewards, label = run[arm]["training_rewards"], None if number else f"Perturbations {arm}"
            means = [fmean(rewards[max(0, end - SMOOTHING) : end]) for end in range(1, len(rewards) + 1)]
            training.plot(range(1, len(means) + 1), means, color=colour, linewidth=1, label=label)
            for axes, kind in zip(tests, KINDS, strict=True):
                axes.plot(*zip(*curve(run, arm, kind).items(), strict=True), "o-", color=colour, linewidth=1)
                axes.set(title=f"Test, {kind.lower()} episodes", xlabel="Step", ylabel="Pass rate")
    training.set(title="Training, each arm's own episodes", xlabel="Step", ylabel="Mean reward", ylim=(-0.03, 1.03))
    training.legend(loc="lower right")
    figure.savefig(path)
