"""Trains SmolLM2-135M with the perturbations on and off, and tests both on tools and replies that neither saw.

Run it in an environment that has TRL and matplotlib: `python -m benchmarks.learning [--folder DIR] [SEED...]`.
With a folder, a finished run is not repeated, so two processes can each take some of the seeds.
"""

from __future__ import annotations

import argparse
import copy
import importlib.util
import json
import tempfile
import time
from pathlib import Path

if not all(map(importlib.util.find_spec, ["trl", "matplotlib"])):
    raise SystemExit("Not run: this benchmark needs TRL and matplotlib in the environment.")

import torch

import scenario
from benchmarks.learning.design import ARMS, SEEDS, Design
from benchmarks.learning.episodes import SCENARIOS
from benchmarks.learning.policy import Policy
from benchmarks.learning.report import plot, print_tables
from benchmarks.learning.training import passes_of, train, warm_up


def run(seed: int, design: Design) -> dict[str, object]:
    """Both arms start from the same warmed-up weights."""
    training, testing = (scenario.load(SCENARIOS / f"{name}.scn") for name in ("train", "test"))
    began, policy = time.process_time(), Policy(design.trained_layers)
    torch.manual_seed(seed)
    warm_up(policy, training, seed, design)
    warmed, before = copy.deepcopy(policy.trained.state_dict()), passes_of(policy, testing, design.test_episodes)

    def arm(faults: list[str]) -> dict[str, object]:
        tests = {0: before}

        def test(step: int) -> None:
            if step % design.test_every == 0:
                tests[step] = passes_of(policy, testing, design.test_episodes)

        policy.trained.load_state_dict(warmed)
        return {**train(policy, training, faults, seed, design, test), "tests": tests}

    return {**{name: arm(faults) for name, faults in ARMS.items()}, "seconds": time.process_time() - began}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--plot", type=Path, default=Path("learning.png"), help="the file for the curves")
    parser.add_argument("seeds", nargs="*", type=int)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = options.folder or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        for seed in options.seeds or SEEDS:
            if not (path := folder / f"{seed}.json").exists():
                path.write_text(json.dumps(run(seed, Design())))
        paths = [folder / f"{seed}.json" for seed in SEEDS]
        if all(path.exists() for path in paths):
            runs = [json.loads(path.read_text()) for path in paths]
            print_tables(runs)
            plot(runs, options.plot)


main()
