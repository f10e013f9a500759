"""`scenario run`."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scenario.cli import options
from scenario.cli.trace_files import check_trace_file, write_trace
from scenario_compiler.core.errors import EvaluationError

if TYPE_CHECKING:
    from scenario.agents.base import Agent, Seat
    from scenario.agents.scripts import Move
    from scenario.cli.display import Display


def command(
    file: options.File,
    seed: options.Seed = 0,
    model: options.Model = None,
    model_options: options.ModelOptions = None,
    judge: options.JudgeModel = None,
    control: options.ControlMode = "enforced",
    agent: options.AgentSpec = None,
    agent_options: options.AgentOptions = None,
    actions: options.Actions = None,
    trace: Annotated[Path | None, typer.Option(metavar="PATH", help="Writes the episode's trace.")] = None,
    full: Annotated[bool, typer.Option("--full", help="Shows long observations whole.")] = False,
    sets: options.Set = None,
    params: options.ParamsFile = None,
    functions: options.FunctionsFile = None,
    root: options.Root = None,
) -> None:
    """Play one episode, and show it turn by turn. The agent is the file's solution, unless another is given."""
    from scenario.agents import make_agent
    from scenario.agents.base import Seat
    from scenario.api.inner import episode_of
    from scenario.cli.display import Display
    from scenario.errors import SimulationError
    from scenario.runtime.step import start_of

    if actions and (agent or agent_options):
        raise typer.BadParameter("give --agent or --actions, not both", param_hint="--actions")
    check_trace_file(trace, file, actions, params, functions)
    scenario = options.Loader(sets, params, functions, root).load(file)
    settings = options.read_settings(agent_options, "--agent-option")
    player = options.read_actions(actions) if actions else make_agent(agent, settings)
    player.check(scenario)
    display = Display(full)
    with (
        closing(player),
        options.opened_models(model, model_options, judge) as (world, judging),
        scenario.env(world, control=control, judge=judging) as env,
    ):
        try:
            seat = Seat(env, env.reset(seed))
        except SimulationError as error:  # A service did not start, or the user's opening failed.
            if trace:
                write_trace(Seat(env, start_of(episode_of(env))).trace(player, error), trace)
            raise
        display.start(scenario.name, seed, seat.start)
        _play(player, seat, display, trace)
    if unplayed := getattr(player, "unplayed", 0):
        typer.echo(f"note: the episode was over with {unplayed} of the actions in {actions} left", err=True)


def _play(player: "Agent", seat: "Seat", display: "Display", trace: Path | None) -> None:
    import asyncio

    from scenario.errors import SimulationError

    def watch(move: "Move") -> None:
        if move.kind == "step":
            display.turn(seat.env.trace.turns[-1])

    seat.watch, failure = watch, None
    try:
        asyncio.run(player.play(seat))
        display.ending(seat.env.trace)
    except (SimulationError, EvaluationError) as error:
        failure = error
        raise
    finally:
        if trace:
            write_trace(seat.trace(player, failure), trace)
