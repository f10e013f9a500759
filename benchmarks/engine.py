"""`mars_colony` on the real vLLM: the prefix cache's share of the prompt tokens, and what batching and caching gain.

Run it in an environment that has vLLM.
"""

from __future__ import annotations

import asyncio
import importlib.util
import time
from typing import Any

import scenario
from benchmarks.measuring import EXAMPLES, SMALL_MODEL, row, table
from scenario.agents import scripts

MAX_TOKENS = 48


async def solved(mars: scenario.Scenario, model: scenario.WorldModel, seed: int) -> scenario.Trace:
    env, solution = mars.env(model), scripts.solution_of(mars)
    assert solution
    env.reset(seed)
    agent = scripts.moves(env, solution)
    move = next(agent)
    while move.kind == "step":
        move = agent.send(await env.astep(move.value))
    assert (await env.asubmit(move.value)).reward == 1
    return env.trace


def play(model: scenario.WorldModel, episodes: int, at_once: int) -> tuple[float, list[scenario.Trace]]:
    """Episodes a second, and their traces. The seeds are a thousand apart, so they share a world."""
    mars = scenario.load(EXAMPLES / "mars_colony.scn")
    places = asyncio.Semaphore(at_once)

    async def one(seed: int) -> scenario.Trace:
        async with places:
            return await solved(mars, model, seed)

    async def every() -> list[scenario.Trace]:
        return await asyncio.gather(*(one(1000 * number) for number in range(episodes)))

    start = time.perf_counter()
    traces = asyncio.run(every())
    return episodes / (time.perf_counter() - start), traces


def measure(episodes: int, at_once: int, **options: Any) -> tuple[float, list[scenario.Trace]]:
    with scenario.world_model(
        f"vllm:{SMALL_MODEL}", max_tokens=MAX_TOKENS, kv_cache_memory_bytes=6 << 30, **options
    ) as model:
        return play(model, episodes, at_once)


def cached_share(traces: list[scenario.Trace], tries: slice) -> str:
    usages = [exchange.usage for trace in traces for turn in trace.turns for exchange in turn.exchanges[tries]]
    cached, prompt = sum(usage.cached for usage in usages), sum(usage.prompt for usage in usages)
    return f"{cached / prompt:.0%} of {prompt:,}"


if __name__ == "__main__":
    if importlib.util.find_spec("vllm") is None:
        raise SystemExit("Not run: this benchmark needs vLLM in the environment.")
    together, played = measure(64, 32)
    table("Measure", "Figure")
    row("Prompt tokens cached, 64 episodes", cached_share(played, slice(None)))
    row("The same, first tries only", cached_share(played, slice(1)))
    row("Episodes a second, 32 at once", f"{together:.3f}")
    alone, _ = measure(6, 1, enable_prefix_caching=False)
    row("One at a time with no prefix cache, 6 episodes", f"{alone:.3f}")
    row("Times faster", f"{together / alone:.1f}")
