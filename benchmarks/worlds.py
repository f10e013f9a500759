"""The figures of docs/worlds.md. From the repository's root: `python -m benchmarks.worlds [previews | scaling]`."""

from __future__ import annotations

import argparse
import multiprocessing
import resource
import sys
import time
from pathlib import Path

import scenario
from tests.compiler.worlds.searcher import play

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"


def previews(seeds: int) -> None:
    """The mean reward of one scripted reader, with and without `withhold`, and with and without opening pages."""
    path = EXAMPLES / "mars_history_hops.scn"
    print(f"{path.name}, forward hops, seeds 0..{seeds - 1}\n")
    print("| Agent | Without `withhold` | With `withhold` |\n|---|---|---|")
    agents = {"Reads only previews": False, "Also opens pages": True}
    totals: dict[str, list[float]] = {agent: [] for agent in agents}
    for spoilers in (True, False):
        env = scenario.load(path, params={"kinds": ["hops"], "spoilers": spoilers}).env()
        rewards = [[play(env, seed, opens_pages) for opens_pages in agents.values()] for seed in range(seeds)]
        for agent, column in zip(agents, zip(*rewards, strict=True), strict=True):
            totals[agent].append(sum(column))
    for agent, (shown, hidden) in totals.items():
        print(f"| {agent} | {shown / seeds:.3f} | {hidden / seeds:.3f} |")


def scaling() -> None:
    print("mars_colony.scn, CPU time\n")
    print("| Colonists | Build and first question | Index and first search | A further episode | Added memory |")
    print("|---|---|---|---|---|")
    for colonists in (1_000, 10_000, 100_000):
        # A process for each size, since peak memory never falls. A spawned one would inherit this one's peak.
        with multiprocessing.get_context("forkserver").Pool(1) as pool:
            print(pool.apply(_measure, (colonists,)))


def _measure(colonists: int) -> str:
    path = EXAMPLES / "mars_colony.scn"
    _search(scenario.load(path, params={"colonists": 20}).env(), seed=0)  # Imports and word lists are not the world's.
    env = scenario.load(path, params={"colonists": colonists}).env()
    memory, start = _peak_megabytes(), time.process_time()
    env.reset(seed=0)
    built = time.process_time()
    _search(env, seed=0)
    indexed = time.process_time()
    for episode in range(1, 21):
        _search(env, seed=1_000 * episode)  # The same variant of the world.
    further = (time.process_time() - indexed) / 20
    figures = f"{built - start:.2f} s | {indexed - built:.2f} s | {further * 1000:.1f} ms"
    return f"| {colonists:,} | {figures} | {_peak_megabytes() - memory:.0f} MB |"


def _search(env: scenario.Env, seed: int) -> None:
    env.step({"name": "web_search", "arguments": {"queries": [env.reset(seed=seed).task]}})


def _peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=["previews", "scaling"])
    parser.add_argument("--seeds", type=int, default=200)
    options = parser.parse_args()
    if options.part != "scaling":
        previews(options.seeds)
    if options.part != "previews":
        scaling()


if __name__ == "__main__":
    main()
