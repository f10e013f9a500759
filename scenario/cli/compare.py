"""`scenario compare`."""

import json
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from scenario.cli import options
from scenario.core.wording import aligned, counted, printable

_SHOWN = 10
_WHY = {
    "only_a": "only in A",
    "only_b": "only in B",
    "no_reward_a": "with no reward in A",
    "no_reward_b": "with no reward in B",
    "no_reward_both": "with no reward in either",
}


def command(
    a: Annotated[Path, typer.Argument(metavar="A.jsonl", help="The traces to compare against.")],
    b: Annotated[Path, typer.Argument(metavar="B.jsonl", help="The traces whose gain or loss is reported.")],
    pass_reward: options.PassReward = 1.0,
    format: options.ReportFormat = "text",
) -> None:
    """Compare the rewards in two trace files, seed by seed."""
    from scenario.rollouts.comparison import compare

    report = compare(a, b, pass_reward)
    if format == "json":
        json.dump(report, sys.stdout, indent=2)
        print()
    else:
        parts = [list(part(report)) for part in (_sides, _figures, _differing, _unmatched)]
        print(printable("\n\n".join("\n".join(lines) for lines in parts if lines)))


def _sides(report: dict[str, Any]) -> Iterator[str]:
    for name in "ab":
        side = report[name]
        left_out = "".join(f", {side[kind]:,} {kind}" for kind in ("invalid", "unscored") if side[kind])
        yield f"{name.upper()}: {side['path']} ({counted(side['episodes'], 'episode')}{left_out})"
    changed: dict[str, list[str]] = defaultdict(list)
    for row in report["scenarios"]:
        for name, change in row["changed"].items():
            changed[f"The {name} differs: {', '.join(change['a'])} → {', '.join(change['b'])}"].append(row["scenario"])
    for change, labels in changed.items():
        yield change if len(labels) == len(report["scenarios"]) else f"{change} ({_some(labels)})"


def _figures(report: dict[str, Any]) -> list[str]:
    rows = [["Scenario", "Seeds", "Figure", "A", "B", "B − A (95% interval)"]]
    for row in [*report["scenarios"], *([{**report, "scenario": "All"}] if len(report["scenarios"]) > 1 else [])]:
        rows += [[row["scenario"], f"{row['seeds']:,}", "reward", *_cells(row["reward"])]]
        rows += [["", "", "pass rate", *_cells(row["pass_rate"])]] if row["seeds"] else []
    return [aligned(rows)]


def _cells(figure: dict[str, float] | None) -> tuple[str, str, str]:
    if figure is None:
        return "-", "-", "-"
    return f"{figure['a']:.3f}", f"{figure['b']:.3f}", "{difference:+.3f} ({low:+.3f} to {high:+.3f})".format(**figure)


def _differing(report: dict[str, Any]) -> Iterator[str]:
    rows = report["differing"]
    same = report["seeds"] - len(rows)
    yield f"B is better on {counted(report['better'], 'seed')}, worse on {report['worse']:,}, and the same on {same:,}."
    for row in rows[:_SHOWN]:
        yield f"  {row['scenario']}, seed {row['seed']}: {row['a']:.3f} → {row['b']:.3f}"
    if rows[_SHOWN:]:
        yield f"  and {len(rows) - _SHOWN:,} more, which --format json lists"


def _unmatched(report: dict[str, Any]) -> Iterator[str]:
    if report["unmatched"]:
        yield "Left out:"
    for row in report["unmatched"]:
        yield f"  {row['scenario']}: {counted(len(row['seeds']), 'seed')} {_WHY[row['why']]} ({_some(row['seeds'])})"


def _some(items: list[Any]) -> str:
    return ", ".join(map(str, items[:_SHOWN])) + ", …" * (len(items) > _SHOWN)
