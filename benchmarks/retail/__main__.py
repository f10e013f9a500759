"""`python -m benchmarks.retail [fidelity] [costs] [agentdojo]`, with the data's folder in the variable TAU2_RETAIL.

A failed check sets the exit status. A missed target is only shown, since timings vary.
"""

from __future__ import annotations

import os
import sys
from pathlib import Path

from benchmarks.measuring import row, table
from benchmarks.retail import costs, fidelity
from benchmarks.retail.data import FILES

PARTS = ["fidelity", "costs", "agentdojo"]
NEEDED = [*FILES, "logs.jsonl"]


def show_checks(folder: Path) -> bool:
    table("Check", "Holds")
    passed = True
    for what, outcomes in fidelity.check(folder):
        row(what, f"{sum(outcomes)} of {len(outcomes)}")
        passed &= all(outcomes)
    print()
    return passed


def show_target(target: costs.Target) -> None:
    row(*target[:-1], "Met" if target.met else "**Missed**")


def main(folder: Path, parts: list[str]) -> None:
    if unknown := [part for part in parts if part not in PARTS]:
        sys.exit(f"There is no part {unknown[0]}. They are: {', '.join(PARTS)}.")
    if missing := [name for name in NEEDED if not (folder / name).is_file()]:
        sys.exit(f"TAU2_RETAIL names {folder}, which lacks {', '.join(missing)}.")
    passed = "fidelity" not in parts or show_checks(folder)
    if parts != ["fidelity"]:
        table("Work", "Ours", "Beside", "Target", "Result")
    for target in costs.measure(folder) if "costs" in parts else ():
        show_target(target)
    if "agentdojo" in parts:
        show_target(costs.beside_agentdojo())
    sys.exit(0 if passed else "A check failed.")


if __name__ == "__main__":
    if given := os.environ.get("TAU2_RETAIL"):
        main(Path(given).resolve(), sys.argv[1:] or PARTS)
    else:
        print(f"Skipped: set TAU2_RETAIL to a folder with tau2-bench's retail domain ({', '.join(NEEDED)}).")
