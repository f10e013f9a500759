"""`scenario replay`."""

from pathlib import Path
from typing import Annotated

import typer

from scenario.cli import options
from scenario_compiler.errors import ScenarioError


def command(
    trace: Annotated[Path, typer.Argument(metavar="TRACE", help="A file of traces.")],
    file: Annotated[
        Path | None, typer.Option("--scenario", metavar="FILE", help="Replays on this file, not the recorded source.")
    ] = None,
    functions: options.FunctionsFile = None,
) -> None:
    """Run each episode again from its recorded replies, with no model, and name the first turn that differs."""
    from scenario.cli.showing import printable
    from scenario.traces.files import read_traces
    from scenario.traces.replaying import replay

    scenario = options.Loader(None, None, functions).load(file) if file else None
    count = differing = 0
    for count, recorded in enumerate(read_traces(trace), 1):  # noqa: B007
        result = replay(recorded, scenario)
        differing += result.difference is not None
        reward = "no reward" if result.reward is None else f"reward {result.reward:g}"
        print(
            printable(f"{recorded.scenario}, seed {recorded.seed}: {result.difference or f'the same, with {reward}'}")
        )
    if not count:
        raise ScenarioError(f"{trace} holds no trace.")
    if differing:
        raise typer.Exit(1)
