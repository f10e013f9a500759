"""Words results, each with the command that shows it again."""

from __future__ import annotations

import shlex
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from scenario.core.wording import counted, printable
from scenario.testing.results import AGENT, Result

_WIDTH = len("perturbations")
_MARKS = {"passed": "ok", "warning": "warn", "skipped": "skip", "failed": "FAIL"}


class Report(NamedTuple):
    file: str
    results: list[Result]
    options: Sequence[str] = ()
    """The options of `scenario test` that the results depend on."""
    agent_options: Sequence[str] = ()
    """Those that only the check `agent` depends on."""

    def command(self, result: Result) -> str | None:
        if (seeds := result.rerun) is None:
            return None
        span = f"{seeds[0]}..{seeds[-1]}" if len(seeds) > 1 else str(seeds[0])
        only = [] if result.check in ("compile", "draw") else ["--only", result.check]
        file = f"./{self.file}" if self.file.startswith("-") else self.file
        options = [*self.options, *(self.agent_options if result.check == AGENT else ())]
        return shlex.join(["scenario", "test", file, "--seeds", span, *only, *options])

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
    return words + _keyless("--model-option", options)


def agent_words(agent: str, options: Sequence[str]) -> list[str]:
    return ["--agent", _public(agent), *_keyless("--agent-option", options)]


def _keyless(option: str, pairs: Sequence[str]) -> list[str]:
    return [word for pair in pairs if pair.partition("=")[0].strip() != "api_key" for word in (option, pair)]


def _public(spec: str) -> str:
    if "://" not in spec:
        return spec
    from scenario.models.address import Address

    return ",".join(Address(url.strip(), "").public_url for url in spec.split(",") if url.strip())


def summary(reports: Sequence[Report]) -> str:
    counts = Counter(result.status for report in reports for result in report.results)
    rates = [(report.file, result.pass_rate) for report in reports for result in report.results if result.pass_rate]
    lines = []
    for verdict in ("too easy", "too hard"):
        if named := [f"  {rate.value:4.0%}  {printable(file)}" for file, rate in rates if rate.verdict == verdict]:
            lines += [f"{verdict.capitalize()} for this agent:", *named, ""]
    lines.append(
        f"{counted(len(reports), 'file')}: {counts['passed']} passed, {counts['failed']} failed, "
        f"{counts['skipped']} skipped, {counted(counts['warning'], 'warning')}"
    )
    return "\n".join(lines)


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
        | ({"pass_rate": result.pass_rate._asdict()} if result.pass_rate else {})
        for report in reports
        for result in report.results
    ]
    return {"format": "scenario.test", "version": 1, "results": results}
