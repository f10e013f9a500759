"""What `scenario rollout` shows on standard error: its progress, and then its summary."""

from __future__ import annotations

import sys
import time
from pathlib import Path
from typing import Self

from rich import progress
from rich.console import Console

from scenario.core.wording import aligned, printable
from scenario.models.messages import Usage
from scenario.rollouts.curriculum import Curriculum
from scenario.rollouts.output import is_stream
from scenario.rollouts.summary import NO_PERTURBATION, Summary, Tally

_LOG_SECONDS = 30.0
_ERRORS_SHOWN = 5


class Report:
    """A bar on a terminal, and a line now and then in a log."""

    def __init__(self, out: Path, curriculum: Curriculum | None = None) -> None:
        self._out = out
        self._curriculum = curriculum
        self._console = Console(stderr=True, highlight=False, markup=False, emoji=False, soft_wrap=True)
        self._bar = progress.Progress(
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeRemainingColumn(),
            progress.TextColumn("{task.description}"),
            console=self._console,
            transient=True,
            refresh_per_second=4,
            redirect_stdout=False,
            disable=not self._console.is_terminal or (str(out) == "-" and sys.stdout.isatty()),
        )
        self._summary: Summary | None = None
        self._began = self._logged = time.monotonic()
        self._has_warned = False

    def __enter__(self) -> Self:
        return self

    def update(self, summary: Summary) -> None:
        if self._summary is None:
            self._summary, self._has_warned = summary, bool(summary.errors)
            self._bar.add_task("", total=summary.planned, completed=summary.episodes)
            self._bar.start()
        if summary.errors and not self._has_warned:  # A wrong URL should not have to wait for the summary.
            self._has_warned = True
            self._console.print(printable(f"warning: an episode is invalid: {next(iter(summary.errors))}"))
        state = f"reward {_reward(summary)}, {summary.invalid:,} invalid"
        self._bar.update(self._bar.task_ids[0], completed=summary.episodes, description=state)
        if self._bar.disable and time.monotonic() > self._logged + _LOG_SECONDS:
            self._logged = time.monotonic()
            self._console.print(f"{summary.episodes:,} of {summary.planned:,} episodes: {state}")

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if not self._bar.disable:
            self._bar.stop()
        if self._summary is None or kind is BrokenPipeError:
            return
        summary = self._summary
        lines = summary_lines(summary, time.monotonic() - self._began) if kind in (None, KeyboardInterrupt) else []
        if kind is None and self._curriculum:
            lines += ["", _standings(self._curriculum)]
        if kind is not None and not is_stream(self._out):
            lines.append(f"Stopped. {self._out} has {summary.episodes:,} of {summary.planned:,} episodes.")
            lines[-1] += " Add --resume to continue." if kind is KeyboardInterrupt else ""
        if lines:
            self._console.print(printable("\n".join(lines)))


def summary_lines(summary: Summary, seconds: float) -> list[str]:
    rows = [("Scenario, and perturbation", "Episodes", "Reward", "Turns", "Invalid")]
    for label, tally in summary.scenarios.items():
        fired = summary.perturbations.get(label, {})
        names = [] if list(fired) == [NO_PERTURBATION] else sorted(fired, key=lambda n: (n == NO_PERTURBATION, n))
        rows += [_row(label, tally), *(_row(f"  {name}", fired[name]) for name in names)]
    rows += [_row("All", summary)] if len(summary.scenarios) > 1 else []
    width = max(len(row[0]) for row in rows)
    lines = [first.ljust(width) + "".join(cell.rjust(11) for cell in cells) for first, *cells in rows]
    lines += [*_pass_lines(summary), *_cost_lines(summary)]

    earlier = f", after {summary.resumed:,} from the earlier run" if summary.resumed else ""
    lines += ["", f"Episodes played: {summary.episodes - summary.resumed:,} in {seconds:,.1f} s{earlier}."]
    lines.append(f"World model: {summary.model_calls:,} calls, {summary.shared_replies:,} shared replies.")
    lines.append(f"World model's tokens: {_tokens(summary.usage)}.")
    lines += [f"Agent's tokens: {_tokens(summary.agent_usage)}."] if summary.agent_usage != Usage() else []
    lines.append(f"Invalid: {summary.invalid:,} ({summary.invalid_share:.1%}).")
    return lines + [f"  {count:,}× {error}" for error, count in summary.errors.most_common(_ERRORS_SHOWN)]


def _pass_lines(summary: Summary) -> list[str]:
    labels: list[str | None] = [*summary.scenarios, *([None] if len(summary.scenarios) > 1 else [])]
    rows = [
        [label or "All", str(k), f"{some.seeds:,}", str(some), str(summary.pass_all(k, label) if k > 1 else some)]
        for label in labels
        for k in sorted({1, summary.group})
        if (some := summary.pass_at(k, label))
    ]
    heading = [f"Passes (reward {summary.pass_reward:g})", "k", "Seeds", "pass@k (95% interval)", "pass^k"]
    return ["", aligned([heading, *rows])] if rows else []


def _cost_lines(summary: Summary) -> list[str]:
    rows = [
        [f"{label}: {name}", f"{cost.seeds if cost else 0:,}", str(cost or "-")]
        for label, costs in summary.costs.items()
        for name, cost in costs.items()
    ]
    return ["", aligned([["Cost of a perturbation", "Seeds", "Reward lost (95% interval)"], *rows])] if rows else []


def _standings(curriculum: Curriculum) -> str:
    rows = [
        [
            label,
            "-" if level is None else str(level),
            "-" if rate is None else f"{rate:.0%}",
            f"{share:.1%}",
            f"{groups:,}",
        ]
        for label, (level, rate, share, groups) in curriculum.standings.items()
    ]
    return aligned([["Curriculum, at the end", "Level", "Pass rate", "Share", "Groups"], *rows])


def _reward(tally: Tally) -> str:
    return "-" if tally.reward is None else f"{tally.reward:.3f}"


def _row(name: str, tally: Tally) -> tuple[str, str, str, str, str]:
    turns = f"{tally.turns / tally.episodes:.1f}" if tally.episodes else "-"
    return name, f"{tally.episodes:,}", _reward(tally), turns, f"{tally.invalid_share:.1%}"


def _tokens(usage: Usage) -> str:
    share = f"{usage.cached / usage.prompt:.0%}" if usage.prompt else "0%"
    return f"{usage.prompt:,} prompt, {usage.cached:,} of them cache hits ({share}); {usage.generated:,} generated"
