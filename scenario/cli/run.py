"""`scenario run`."""

from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from scenario.cli import options
from scenario.writing import check_writable, written_whole
from scenario_compiler.errors import ScenarioError

if TYPE_CHECKING:
    from scenario.environment import Env
    from scenario.scenarios import Scenario
    from scenario.scripts import Moves


class Control(StrEnum):
    enforced = "enforced"
    prompted = "prompted"


def command(
    file: options.File,
    seed: options.Seed = 0,
    model: options.Model = None,
    model_options: options.ModelOptions = None,
    judge: options.JudgeModel = None,
    control: Annotated[
        Control, typer.Option(help="Whether code holds the model to the declarations.")
    ] = Control.enforced,
    actions: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The agent: actions in JSON, JSON Lines or YAML.")
    ] = None,
    trace: Annotated[Path | None, typer.Option(metavar="PATH", help="Writes the episode's trace.")] = None,
    full: Annotated[bool, typer.Option("--full", help="Shows long observations whole.")] = False,
    sets: options.Set = None,
    params: options.ParamsFile = None,
    functions: options.FunctionsFile = None,
) -> None:
    """Play one episode, and show it turn by turn. The agent is the file's solution, unless another is given."""
    from scenario.cli.showing import Display
    from scenario.errors import SimulationError
    from scenario.scripts import Move, play

    check_writable(trace, file, actions, params, functions)
    scenario = options.Loader(sets, params, functions).load(file)
    agent = _listed(actions) if actions else _solution(scenario)
    display = Display(full)
    with options.opened_model(model, model_options) as world, options.opened_model(judge) as judging:
        env = scenario.env(world, control=control.value, judge=judging)
        display.start(scenario.name, seed, env.reset(seed))
        failure: dict[str, Any] = {}

        def watch(move: Move, _: object) -> None:
            if move.kind == "step":
                display.turn(env.trace.turns[-1])

        try:
            play(env, agent(env), watch)
            display.ending(env.trace)
        except SimulationError as error:
            failure = {"invalid": True, "error": str(error)}
            raise
        finally:
            if trace:
                with written_whole(trace) as out:
                    print(env.trace.model_copy(update=failure).to_json(), file=out)


def _solution(scenario: "Scenario") -> "Callable[[Env], Moves]":
    from scenario.scripts import moves, solution_of

    solution = solution_of(scenario)
    if solution is None:
        raise ScenarioError(f"{scenario.name} has no `solution` to play: give --actions FILE or --agent URL.")
    return lambda env: moves(env, solution)


def _listed(path: Path) -> "Callable[[Env], Moves]":
    """A list of actions. `{"submit": reply}` ends it; without one, nothing is submitted."""
    from scenario.scripts import Move

    listed = options.read_data(path)
    listed = listed if isinstance(listed, list) else [listed]

    def agent(env: "Env") -> "Moves":
        for number, action in enumerate(listed, 1):
            is_record = isinstance(action, dict)
            if is_record and action.get("name") == "submit" and isinstance(action.get("arguments", {}), dict):
                action = {"submit": next(iter(action.get("arguments", {}).values()), "")}
            submits = is_record and list(action) == ["submit"]
            if env.done:
                typer.echo(f"note: the episode was over before action {number} of {path}", err=True)
                break
            yield Move("submit", action["submit"]) if submits else Move("step", action)
        if not env.done:
            yield Move("submit", "")
        return None

    return agent
