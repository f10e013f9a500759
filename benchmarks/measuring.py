"""What the benchmarks share."""

from __future__ import annotations

import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
EXAMPLES = ROOT / "examples"
SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def seconds_each(work: Callable[[int], object], count: int, rounds: int = 7) -> float:
    """The median, over some rounds, of the mean time of `count` calls. No two calls get the same number."""
    means = []
    for turn in range(rounds):
        start = time.perf_counter()
        for number in range(turn * count, (turn + 1) * count):
            work(number)
        means.append((time.perf_counter() - start) / count)
    return statistics.median(means)


def process_seconds(command: Sequence[object], rounds: int) -> float:
    """The median wall time of a whole process, after one run that fills the caches of the disk and of bytecode."""

    def run(_: int) -> None:
        done = subprocess.run([str(part) for part in command], cwd=ROOT, capture_output=True, text=True, check=False)
        if done.returncode:
            raise SystemExit(f"{command[0]} failed:\n{done.stderr[-2000:]}")

    run(0)
    return seconds_each(run, 1, rounds)


def table(*headings: str) -> None:
    row(*headings)
    print("|---" * len(headings) + "|")


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
