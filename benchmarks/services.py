"""What a service costs: a step on a method that does nothing, and 1,024 episodes on async tools that wait."""

from __future__ import annotations

import asyncio
import json
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import scenario
from benchmarks.measuring import row, table
from scenario.cli.process import tuned

STEPS, ROUNDS = 2000, 9
EPISODES, TURNS, WAIT = 1024, 10, 0.2
PING = {"name": "ping", "arguments": {"n": 1}}
TOOLS = [{"name": "ping", "inputSchema": {"type": "object", "properties": {"n": {"type": "integer"}}}}]
HEAD = f'scenario bench {{ domain: mcp }}\ntask {{ prompt: "Ping.", max_turns: {STEPS + 1} }}\n'
TAIL = f"reward done {{ score: turn == {TURNS} }}\nsolution {{ for _ in range({TURNS}) {{ ping(n=1) }} }}\n"


class Plain:
    def ping(self, n: int) -> str:
        return "pong"


class Async:
    async def ping(self, n: int) -> str:
        return "pong"


class Waiting:
    async def ping(self, n: int) -> str:
        await asyncio.sleep(WAIT)
        return "pong"


def loaded(service: type | None) -> scenario.Scenario:
    if service is None:
        return scenario.loads(HEAD + 'tool ping(n: int) { return "pong" }\n' + TAIL)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "tools.json").write_text(json.dumps(TOOLS))
        source = HEAD + 'extern service own\ntools "tools.json" { by: own }\n' + TAIL
        return scenario.loads(source, functions={"own": service}, name=f"{folder}/bench.scn")


async def step_seconds(scn: scenario.Scenario, blocking: bool) -> float:
    async with scn.env() as env:
        await env.areset(0)
        start = time.perf_counter()
        for _ in range(STEPS):
            step = env.step(PING) if blocking else await env.astep(PING)
        assert step.observation == "pong"
        return (time.perf_counter() - start) / STEPS


def steps() -> None:
    """The kinds take turns, so that a slow moment of the machine falls on all alike."""
    kinds = {"Declared": loaded(None), "Async method": loaded(Async), "Plain method": loaded(Plain)}
    table("Tool", "`astep`, µs", "× declared", "`step`, µs", "× declared")
    times: dict[tuple[str, bool], list[float]] = {(kind, blocking): [] for kind in kinds for blocking in (False, True)}
    for _ in range(ROUNDS):
        for (kind, blocking), seen in times.items():
            seen.append(asyncio.run(step_seconds(kinds[kind], blocking)))
    median = {key: statistics.median(seen) for key, seen in times.items()}
    for kind in kinds:
        cells = [
            (f"{median[kind, b] * 1e6:.0f}", f"{median[kind, b] / median['Declared', b]:.1f}") for b in (False, True)
        ]
        row(kind, *cells[0], *cells[1])


async def bare(_: int) -> None:
    service = Waiting()
    for _ in range(TURNS):
        await service.ping(1)


def all_at_once(episode: Callable[[int], Any]) -> None:
    async def play() -> None:
        await asyncio.gather(*map(episode, range(EPISODES)))

    asyncio.run(play())


def episodes() -> None:
    scn = loaded(Waiting)

    async def in_own_loop(seed: int) -> None:
        async with scn.env() as env:
            await env.areset(seed)
            for _ in range(TURNS):
                await env.astep(PING)
            assert (await env.asubmit()).reward == 1

    def in_rollout() -> None:
        assert scenario.rollout(scn, range(EPISODES), concurrency=EPISODES).reward == 1

    ways = {
        "Bare `asyncio`": lambda: all_at_once(bare),
        "`astep`": lambda: all_at_once(in_own_loop),
        "`rollout`": in_rollout,
    }
    table(f"{EPISODES:,} episodes of {TURNS} calls that wait {WAIT} s", "Calls a second", "Of bare")
    rates = []
    for name, play in ways.items():
        start = time.perf_counter()
        play()
        rates.append(EPISODES * TURNS / (time.perf_counter() - start))
        row(name, f"{rates[-1]:,.0f}", f"{rates[-1] / rates[0]:.0%}")


if __name__ == "__main__":
    with tuned():  # As the docs advise for hundreds of episodes at once.
        steps()
        print()
        episodes()
