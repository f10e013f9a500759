"""`scenario replay`."""

from pathlib import Path
from typing import Annotated

import typer

from scenario.api.inner import given_params, program_of
from scenario.cli import options
from scenario.core.wording import printable
from scenario_compiler.core.errors import ScenarioError


def command(
    trace: Annotated[Path, typer.Argument(metavar="TRACE", help="A file of traces.")],
    file: Annotated[
        Path | None, typer.Option("--scenario", metavar="FILE", help="Replays on this file, not the recorded source.")
    ] = None,
    sets: options.Set = None,
    params: options.ParamsFile = None,
    functions: options.FunctionsFile = None,
    root: options.Root = None,
) -> None:
    """Run each episode again from its recorded replies, with no model, and name the first turn that differs."""
    from scenario.replays.player import replay
    from scenario.replays.sources import scenario_of
    from scenario.traces.files import read_traces

    loader = options.Loader(sets, params, functions, root)
    scenario = loader.load(file) if file else None
    count = differing = 0
    for count, recorded in enumerate(read_traces(trace), 1):  # noqa: B007
        played = scenario or scenario_of(recorded)
        if changed := loader.params_for(program_of(played)):
            # A replay passes over unknown names, which here would hide a slip.
            program_of(played).bind({**given_params(played), **changed})
        result = replay(recorded.model_copy(update={"params": recorded.params | changed}), played)
        differing += result.difference is not None
        reward = "no reward" if result.reward is None else f"reward {result.reward:g}"
        print(
            printable(f"{recorded.scenario}, seed {recorded.seed}: {result.difference or f'the same, with {reward}'}")
        )
    if not count:
        raise ScenarioError(f"{trace} holds no trace.")
    if differing:
        raise typer.Exit(1)
