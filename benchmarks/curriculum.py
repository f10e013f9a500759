"""A curriculum against uniform sampling, for a scripted policy whose pass rates are known."""

from __future__ import annotations

import random
from collections import Counter, defaultdict
from collections.abc import Iterable
from statistics import fmean
from typing import Any

import scenario
from benchmarks.measuring import row, table
from scenario.api.scenarios import Scenario

GROUPS, GROUP, RUNS = 1000, 8, 5
SKILL = {
    "mastered": [1, 1, 1, 1, 1],
    "strong": [1, 1, 1, 0.6, 0.05],
    "weak": [1, 0.5, 0.02, 0, 0],
    "hopeless": [0, 0, 0, 0, 0],
}
"""The chance that the policy passes each scenario, at each level."""


def quiz(name: str, params: dict[str, Any] | None = None) -> Scenario:
    source = f"""
    scenario {name} {{ domain: mcp }}
    param difficulty: 1..5 = 3
    task {{ prompt: f"{name} {{difficulty}}" }}
    reward right {{ score: reply == "right" }}
    """
    return scenario.loads(source, params, name=f"{name}.scn")


def policy(messages: list[dict[str, Any]], tools: object, rng: random.Random) -> str:
    name, level = messages[0]["content"].split()
    return "right" if rng.random() < SKILL[name][int(level) - 1] else "wrong"


def uniform(seeds: range) -> list[scenario.Trace]:
    """Each seed gets one scenario at one level, and each such pair gets as many seeds."""
    pairs = [quiz(name, {"difficulty": level}) for name in SKILL for level in range(1, 6)]
    runs = (scenario.rollout(one, seeds[n :: len(pairs)], group=GROUP, agent=policy) for n, one in enumerate(pairs))
    return [trace for run in runs for trace in run.traces()]


def alike_share(traces: Iterable[scenario.Trace]) -> float:
    rewards = defaultdict(set)
    for trace in traces:
        rewards[trace.seed].add(trace.reward)
    return fmean(len(group) == 1 for group in rewards.values())


def _spread(shares: list[float]) -> str:
    return f"{fmean(shares):.0%} ({min(shares):.0%} to {max(shares):.0%})"


def main() -> None:
    alike: dict[str, list[float]] = defaultdict(list)
    levels: dict[str, list[int]] = defaultdict(list)
    played: Counter[str] = Counter()
    for run in range(RUNS):
        seeds = range(run * GROUPS, (run + 1) * GROUPS)
        curriculum = scenario.Curriculum([quiz(name) for name in SKILL], seed=run)
        traces = list(scenario.rollout(curriculum, seeds, group=GROUP, agent=policy).traces())
        alike["Uniform over scenarios and levels"].append(alike_share(uniform(seeds)))
        alike["Curriculum"].append(alike_share(traces))
        alike["Curriculum, second half"].append(alike_share(t for t in traces if t.seed in seeds[GROUPS // 2 :]))
        played.update(trace.scenario for trace in traces)
        for name, standing in curriculum.standings.items():
            levels[name].append(standing.level)
    table("Scenario", "Pass rate at levels 1 to 5", "Last level in each run", "Share of the episodes")
    for name, rates in SKILL.items():
        row(name, str(rates)[1:-1], str(levels[name])[1:-1], f"{played[name] / played.total():.0%}")
    print()
    table("Sampling", "Groups that score alike")
    for name, shares in alike.items():
        row(name, _spread(shares))


if __name__ == "__main__":
    main()
