"""Compares two trace files seed by seed."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from scenario.rollouts.scores import Scores, by_seed, difference, earned, passes, read_pass_reward
from scenario.traces.contents import compact, digest_of
from scenario.traces.files import read_traces
from scenario.traces.recorder import switched_off
from scenario.traces.records import Trace
from scenario_compiler.core.errors import ScenarioError

FORMAT = "scenario.comparison"
VERSION = 1
_SAME = 1e-9
_PLAYERS = ("agent", "model", "judge", "control")


class Setting(NamedTuple):
    """What must be equal for two episodes of one file to count as tries at the same task, apart from the seed."""

    scenario: str
    without: tuple[str, ...]
    params: str
    file: str


@dataclass(slots=True)
class Run:
    """One file's episodes of one setting."""

    setting: Setting
    params: dict[str, Any]
    label: str = ""
    scores: Scores = field(default_factory=Scores)
    facts: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    """Who played, and on what. A difference in one of these may explain a difference in reward."""


@dataclass(slots=True)
class Side:
    path: Path
    runs: dict[Setting, Run] = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=lambda: Counter(episodes=0, invalid=0, unscored=0))

    def add(self, trace: Trace) -> None:
        reward = earned(trace)
        if reward is not None and not 0 <= reward <= 1:
            raise ScenarioError(
                f"{self.path}: seed {trace.seed} of {trace.scenario} has the reward {reward}, not one from 0 to 1."
            )
        params = json.dumps(trace.params, sort_keys=True)
        setting = Setting(trace.scenario, switched_off(trace), params, trace.file)
        if (run := self.runs.get(setting)) is None:
            run = self.runs[setting] = Run(setting, trace.params)
        run.scores.add(trace.seed, reward)
        for name in _PLAYERS:
            run.facts[name].add(getattr(trace, name) or "none")
        run.facts["source"].add((trace.digests.get(f"source:{trace.file}") or digest_of(compact(trace.source)))[:8])
        self.counts.update(episodes=1, invalid=trace.invalid, unscored=not trace.invalid and reward is None)


def compare(a: Path, b: Path, pass_reward: float) -> dict[str, Any]:
    """The report, as JSON data. Each difference is B's figure less A's."""
    figure = partial(_pass_share, read_pass_reward(pass_reward))
    sides = _read(a), _read(b)
    _label([run for side in sides for run in side.runs.values()])
    pairs = list(_pairs(*sides))
    total = _figures(pairs, figure)
    if not total["seeds"]:
        raise ScenarioError(
            f"No seed of any scenario has a reward in both files. {a} has {_described(sides[0])}, "
            f"and {b} has {_described(sides[1])}."
        )
    paired = {id(run) for pair in pairs for run in pair}
    alone = [
        {"scenario": run.label, "why": f"only_{name}", "seeds": sorted(seed for seed, _ in by_seed([run.scores]))}
        for name, side in zip("ab", sides, strict=True)
        for run in side.runs.values()
        if id(run) not in paired
    ]
    return {
        "format": FORMAT,
        "version": VERSION,
        **{name: {"path": str(side.path), **side.counts} for name, side in zip("ab", sides, strict=True)},
        "pass_reward": pass_reward,
        **total,
        "scenarios": [
            {"scenario": _name(*pair), **_figures([pair], figure), "changed": _changes(*pair)} for pair in pairs
        ],
        "differing": sorted((row for pair in pairs for row in _differing(*pair)), key=_largest_first),
        "unmatched": [row for pair in pairs for row in _unmatched(*pair)] + alone,
    }


def _read(path: Path) -> Side:
    side = Side(path)
    for trace in read_traces(path):
        side.add(trace)
    if not side.runs:
        raise ScenarioError(f"{path} holds no trace.")
    return side


def _label(runs: list[Run]) -> None:
    """A label has the scenario's name, and what tells the run from others of that name."""
    named: dict[str, list[Run]] = defaultdict(list)
    for run in runs:
        named[run.setting.scenario].append(run)
    for scenario, alike in named.items():
        first = alike[0].params
        varied = {name for run in alike for name in {*run.params, *first} if run.params.get(name) != first.get(name)}
        for run in alike:
            params = [f"{name}={json.dumps(value)}" for name, value in run.params.items() if name in varied]
            run.label = " ".join([scenario, *params, *(f"without {name}" for name in run.setting.without)])
    uses = Counter(run.label for run in runs)
    for run in runs:
        run.label += f" ({run.setting.file})" if uses[run.label] > 2 else ""


def _pairs(a: Side, b: Side) -> Iterator[tuple[Run, Run]]:
    """Equal settings pair. The path, and then the parameters, may differ where that leaves one choice on each side."""
    partners: dict[Setting, Setting] = {}
    for length in (4, 3, 2):
        ours, theirs = (_unique(side, length) for side in (a, b))
        partners |= {setting: theirs[key] for key, setting in ours.items() if key in theirs}
    return ((a.runs[setting], b.runs[partners[setting]]) for setting in sorted(partners))


def _unique(side: Side, length: int) -> dict[Hashable, Setting]:
    uses = Counter(setting[:length] for setting in side.runs)
    return {setting[:length]: setting for setting in side.runs if uses[setting[:length]] == 1}


def _name(a: Run, b: Run) -> str:
    return a.label if a.label == b.label else f"{a.label} → {b.label}"


def _matched(a: Run, b: Run) -> Iterator[tuple[int, list[float], list[float]]]:
    for seed, groups in by_seed([a.scores, b.scores]):
        if groups.get(0) and groups.get(1):
            yield seed, groups[0], groups[1]


def _pass_share(pass_reward: float, rewards: list[float]) -> float:
    return fmean([passes(reward, pass_reward) for reward in rewards])


def _figures(pairs: list[tuple[Run, Run]], pass_share: Callable[[list[float]], float]) -> dict[str, Any]:
    """`seeds` counts a seed once for each scenario that has it."""
    figures: dict[str, Callable[[list[float]], float]] = {"reward": fmean, "pass_rate": pass_share}
    counts, sums = Counter(seeds=0, better=0, worse=0), defaultdict[tuple[str, str], float](float)
    for pair in pairs:
        for _, ours, theirs in _matched(*pair):
            change = fmean(theirs) - fmean(ours)
            counts.update(seeds=1, better=change > _SAME, worse=change < -_SAME)
            for name, figure in figures.items():
                sums[name, "a"] += figure(ours)
                sums[name, "b"] += figure(theirs)
    report: dict[str, Any] = dict(counts)
    for name, figure in figures.items():
        found = difference([(a.scores, b.scores) for a, b in pairs], figure)
        means = {side: sums[name, side] / counts["seeds"] for side in "ab" if found}
        report[name] = found and {**means, "difference": found.value, "low": found.low, "high": found.high}
    return report


def _changes(a: Run, b: Run) -> dict[str, dict[str, list[str]]]:
    names = (name for name in a.facts if a.facts[name] != b.facts[name])
    return {name: {"a": sorted(a.facts[name]), "b": sorted(b.facts[name])} for name in names}


def _differing(a: Run, b: Run) -> Iterator[dict[str, Any]]:
    name = _name(a, b)
    for seed, ours, theirs in _matched(a, b):
        if abs((after := fmean(theirs)) - (before := fmean(ours))) > _SAME:
            yield {"scenario": name, "seed": seed, "a": before, "b": after}


def _largest_first(row: dict[str, Any]) -> tuple[float, int]:
    return -abs(row["b"] - row["a"]), row["seed"]


def _unmatched(a: Run, b: Run) -> Iterator[dict[str, Any]]:
    seeds: dict[str, list[int]] = defaultdict(list)
    for seed, groups in by_seed([a.scores, b.scores]):
        if len(groups) == 1:
            seeds["only_a" if 0 in groups else "only_b"].append(seed)
        elif not (groups[0] and groups[1]):
            seeds[f"no_reward_{'a' if groups[1] else 'b' if groups[0] else 'both'}"].append(seed)
    return ({"scenario": _name(a, b), "why": why, "seeds": sorted(seeds[why])} for why in sorted(seeds))


def _described(side: Side) -> str:
    runs, scored = list(side.runs.values()), side.counts["episodes"] - side.counts["invalid"] - side.counts["unscored"]
    seeds = [seed for seed, _ in by_seed([run.scores for run in runs])]
    names = ", ".join(run.label for run in runs[:3]) + ", …" * (len(runs) > 3)
    return f"{names} (seeds {min(seeds)} to {max(seeds)}; {scored:,} of {side.counts['episodes']:,} episodes scored)"
