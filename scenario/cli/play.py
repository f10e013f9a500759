"""`scenario play`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scenario.cli import options
from scenario.cli.trace_files import check_trace_file

if TYPE_CHECKING:
    from scenario.api.environment import Env


def command(
    file: options.File,
    seed: options.Seed = 0,
    model: options.Model = None,
    model_options: options.ModelOptions = None,
    judge: options.JudgeModel = None,
    control: options.ControlMode = "enforced",
    trace: Annotated[Path | None, typer.Option(metavar="PATH", help="Writes the trace when you leave.")] = None,
    sets: options.Set = None,
    params: options.ParamsFile = None,
    functions: options.FunctionsFile = None,
    root: options.Root = None,
) -> None:
    """Play an episode as the agent: type calls, undo them, and inspect the hidden state and the prompt."""
    from scenario.cli.console.session import Session
    from scenario.cli.console.terminal import sit
    from scenario.cli.display import Display

    inputs = [path for path in (file, params, functions) if path]
    check_trace_file(trace, *inputs)
    loader = options.Loader(sets, params, functions, root)
    loader.load(file)  # A fault in the file is reported before a model takes minutes to start.
    with options.opened_models(model, model_options, judge) as (world, judging):

        def make_env() -> "Env":
            return loader.load(file).env(world, control=control, judge=judging)

        session = Session(make_env, seed, Display(full=True), inputs)
        try:
            is_clean = sit(session)
        finally:
            session.close()
            if trace:
                session.write_trace(trace)
    if not is_clean:
        raise typer.Exit(1)
