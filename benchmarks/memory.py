"""Resident memory with many live episodes, and over many finished ones. It reads /proc, so it needs Linux."""

from __future__ import annotations

import os
from pathlib import Path

import scenario
from benchmarks.measuring import EXAMPLES, row, table


def megabytes() -> str:
    return f"{int(Path('/proc/self/statm').read_text().split()[1]) * os.sysconf('SC_PAGE_SIZE') / 1e6:,.0f} MB"


def searched(loaded: scenario.Scenario, world: int, episode: int) -> scenario.Env:
    env = loaded.env()
    names = [word for word in env.reset(world + 1000 * episode).task.split()[1:] if word[0].isupper()]
    assert not env.step({"name": "web_search", "arguments": {"queries": [" ".join(names[:2])]}}).failed
    return env


if __name__ == "__main__":
    mars = scenario.load(EXAMPLES / "mars_colony.scn")
    table("`mars_colony`, one search an episode", "Resident")
    for world in range(1000):
        for episode in range(100):
            searched(mars, world, episode).submit("")
        if world + 1 in (100, 250, 500, 1000):
            row(f"After {(world + 1) * 100:,} episodes on {world + 1:,} worlds", megabytes())
    live = [searched(mars, number % 10, number // 10) for number in range(10_000)]
    row(f"Then {len(live):,} live episodes on ten worlds", megabytes())
