"""What an episode of the port costs in time, memory and disk, each beside its target."""

from __future__ import annotations

import gc
import json
import statistics
import tempfile
import time
import tracemalloc
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import scenario
from benchmarks.measuring import seconds_each
from benchmarks.peers import agentdojo_seconds, declared_step_seconds
from benchmarks.retail.data import FILES, Call, load_port, played, reference_calls, write_enlarged

ROUNDS = 7


class Target(NamedTuple):
    work: str
    ours: str
    beside: str
    target: str
    met: bool


class Costs(NamedTuple):
    """Means over the tasks, in seconds and bytes."""

    reset: float
    step: float
    same_state: float
    memory: float


def measure(folder: Path) -> Iterator[Target]:
    tasks = reference_calls(folder)
    costs = costs_of(load_port(folder), tasks)
    text = (folder / "db.json").read_text("utf-8")
    parsing, declared = seconds_each(lambda _: json.loads(text), 3), declared_step_seconds()
    beside = f"`json.loads` of the database: {ms(parsing)}, {parsing / costs.reset:,.0f} times as long"
    yield Target("`reset`", ms(costs.reset), beside, "100 times faster", parsing >= 100 * costs.reset)
    beside = f"{costs.step / declared:.1f} times a declared step of `refund_desk`"
    yield Target("The mean step", ms(costs.step), beside, "At most 3 times", costs.step <= 3 * declared)
    yield Target("A live episode, after its calls", kb(costs.memory), "", "Under 150 KB", costs.memory < 150_000)
    yield traces(folder, len(tasks))

    with tempfile.TemporaryDirectory() as enlarged:
        write_enlarged(folder, Path(enlarged), 10)
        large = costs_of(load_port(Path(enlarged)), tasks)
    names = ["`reset`", "A step", "`submit`, which runs `same_state`", "An episode's memory"]
    for name, show, before, after in zip(names, [ms, ms, ms, kb], costs, large, strict=True):
        beside = f"{after / before:.2f} times {show(before)}"
        yield Target(f"{name}, at ten times the data", show(after), beside, "At most 1.5 times", after <= 1.5 * before)


def costs_of(port: scenario.Scenario, tasks: list[list[Call]]) -> Costs:
    """Each round has seeds of its own, so that none finds what an earlier one kept."""
    rounds = [timed_round(port, tasks, first_seed=number * len(tasks)) for number in range(ROUNDS)]
    reset, step, same_state = map(statistics.median, zip(*rounds, strict=True))
    gc.collect()
    tracemalloc.start()
    live = [played(port, seed, calls) for seed, calls in enumerate(tasks, ROUNDS * len(tasks))]
    gc.collect()
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return Costs(reset, step, same_state, held / len(live))


def timed_round(port: scenario.Scenario, tasks: list[list[Call]], first_seed: int) -> tuple[float, float, float]:
    envs = [port.env() for _ in tasks]
    start = time.perf_counter()
    for seed, env in enumerate(envs, first_seed):
        env.reset(seed)
    reset = time.perf_counter()
    for env, calls in zip(envs, tasks, strict=True):
        for call in calls:
            env.step(call)
    stepped = time.perf_counter()
    rewards = [env.submit().reward for env in envs]
    scored = time.perf_counter()
    assert set(rewards) == {1}
    return (reset - start) / len(envs), (stepped - reset) / sum(map(len, tasks)), (scored - stepped) / len(envs)


def traces(folder: Path, count: int) -> Target:
    data = sum((folder / name).stat().st_size for name in FILES)
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "traces.jsonl")
        summary = scenario.rollout(load_port(folder), range(count), out=out)
        assert (summary.episodes, summary.reward, summary.invalid) == (count, 1, 0)
        size = out.stat().st_size
    most = 1.5 * data + 80_000 * count
    return Target(f"{count} traces", kb(size), f"The data files: {kb(data)}", f"At most {kb(most)}", size <= most)


def beside_agentdojo() -> Target:
    runs = [(declared_step_seconds(), agentdojo_seconds()[1]) for _ in range(ROUNDS)]
    ratios = [theirs / ours for ours, theirs in runs]
    return Target(
        "A declared step of `refund_desk`",
        ms(statistics.median(ours for ours, _ in runs)),
        f"agentdojo: {min(ratios):.1f} to {max(ratios):.1f} times as long",
        f"12 times faster on each of {ROUNDS} runs",
        min(ratios) >= 12,
    )


def ms(seconds: float) -> str:
    return f"{seconds * 1000:,.3f} ms"


def kb(size: float) -> str:
    return f"{size / 1000:,.0f} KB"
