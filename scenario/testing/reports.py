"""Words results, each with the command that shows it again."""

from __future__ import annotations

import shlex
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from scenario.core.wording import counted, printable
from scenario.testing.results import Result

_WIDTH = len("perturbations")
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
        return printable(text)

    def text(self) -> str:
        lines = [self.file]
        for result in self.results:
            first, *rest = self.explained(result).split("\n")
            # A long name has a line of its own, so that the messages stay in one column.
            name = result.check.ljust(_WIDTH) if len(result.check) <= _WIDTH else f"{result.check}\n{'':{8 + _WIDTH}}"
            lines.append(f"  {_MARKS[result.status]:4}  {name}  {first}".rstrip())
            lines += [f"        {line}".rstrip() for line in rest]
        return "\n".join(lines)


def model_words(model: str | None, judge: str | None = None, options: Sequence[str] = ()) -> list[str]:
    """The options that name the models, with no key or password in them: reports end up in CI logs."""
    specs = {"--model": model, "--judge": judge}
    words = [word for option, spec in specs.items() if spec for word in (option, _public(spec))]
    kept = [pair for pair in options if pair.partition("=")[0].strip() != "api_key"]
    return words + [word for pair in kept for word in ("--model-option", pair)]


def _public(spec: str) -> str:
    if "://" not in spec:
        return spec
    from scenario.models.address import Address

    return ",".join(Address(url.strip(), "").public_url for url in spec.split(",") if url.strip())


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
