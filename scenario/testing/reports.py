"""Words results, each with the command that shows it again."""

from __future__ import annotations

import shlex
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from scenario.testing.results import Result, counted

_MARKS = {"passed": "ok", "warning": "warn", "skipped": "skip", "failed": "FAIL"}


class Report(NamedTuple):
    file: str
    results: list[Result]
    options: Sequence[str] = ()
    """The options of `scenario test` that the results depend on."""

    def command(self, result: Result) -> str | None:
        if (seeds := result.rerun) is None:
            return None
        span = f"{seeds[0]}..{seeds[-1]}" if len(seeds) > 1 else str(seeds[0])
        only = [] if result.check in ("compile", "draw") else ["--only", result.check]
        file = f"./{self.file}" if self.file.startswith("-") else self.file
        return shlex.join(["scenario", "test", file, "--seeds", span, *only, *self.options])

    def explained(self, result: Result) -> str:
        command = self.command(result)
        text = result.message + (f"\nreproduce: {command}" if command else "")
        return "".join(char if char.isprintable() or char in "\n\t" else repr(char)[1:-1] for char in text)

    def text(self) -> str:
        width = min(40, max((len(result.check) for result in self.results), default=0))
        lines = [self.file]
        for result in self.results:
            first, *rest = self.explained(result).split("\n")
            lines.append(f"  {_MARKS[result.status]:4}  {result.check:{width}}  {first}")
            lines += [f"        {line}".rstrip() for line in rest]
        return "\n".join(lines)


def summary(reports: Sequence[Report]) -> str:
    counts = Counter(result.status for report in reports for result in report.results)
    return (
        f"{counted(len(reports), 'file')}: {counts['passed']} passed, {counts['failed']} failed, "
        f"{counts['skipped']} skipped, {counted(counts['warning'], 'warning')}"
    )


def as_data(reports: Sequence[Report]) -> dict[str, Any]:
    results = [
        {
            "file": report.file,
            "check": result.check,
            "status": result.status,
            "message": result.message,
            "seeds": list(result.seeds),
            "command": report.command(result),
        }
        for report in reports
        for result in report.results
    ]
    return {"format": "scenario.test", "version": 1, "results": results}
