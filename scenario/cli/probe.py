"""`scenario probe`."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from scenario.cli import options
from scenario.core.outputs import check_writable, written_whole
from scenario_compiler.core.diagnostics import did_you_mean
from scenario_compiler.core.errors import ScenarioError

if TYPE_CHECKING:
    from scenario.api.scenarios import Scenario
    from scenario.probes.episodes import Agent


def command(
    file: options.File,
    model: Annotated[str, typer.Option("--model", metavar="SPEC", help="The world model to measure.")],
    model_options: options.ModelOptions = None,
    seeds: Annotated[str, typer.Option("--seeds", metavar="A..B|all", help="The seeds to play.")] = "0..29",
    test: Annotated[
        str | None, typer.Option("--test", metavar="NAME", help="The agent: one of the file's tests.")
    ] = None,
    actions: options.Actions = None,
    judge: Annotated[
        str | None, typer.Option("--judge", metavar="SPEC", help="A model that scores each observation.")
    ] = None,
    concurrency: Annotated[int, typer.Option(metavar="N", min=1, help="Episodes played at once.")] = 16,
    token_budget: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Prompt token budget. Large state and tables are cut to fit.")
    ] = None,
    format: Annotated[Literal["text", "markdown", "json"], typer.Option("--format")] = "text",
    output: options.Output = None,
    sets: options.Set = None,
    params: options.ParamsFile = None,
    functions: options.FunctionsFile = None,
    root: options.Root = None,
) -> None:
    """Measure how well a world model follows a scenario, by playing the same actions prompted and enforced."""
    import asyncio

    from scenario.probes.episodes import Stage
    from scenario.probes.probe import probe
    from scenario.probes.tables import FORMATS
    from scenario_compiler.prompt.sections import TOKEN_BUDGET

    if test is not None and actions:
        raise typer.BadParameter("give --test or --actions, not both", param_hint="--test")
    chosen = options.read_seeds(seeds)
    check_writable(output, file, actions, params, functions)
    scenario = options.Loader(sets, params, functions, root).load(file)
    played = options.seeds_for(scenario, chosen)
    agent = options.read_actions(actions).steps if actions else _script(scenario, test)
    with options.opened_models(model, model_options, judge) as (world, judging):
        assert world
        stage = Stage(scenario, world, agent, token_budget or TOKEN_BUDGET)
        findings = asyncio.run(probe(stage, played, judging, concurrency, _progress))
    with written_whole(output) as out:
        print(FORMATS[format](findings), file=out)
    if findings.judge_error:
        raise ScenarioError(f"The judge failed, so its scores are missing. {findings.judge_error}")


def _progress(phase: str, done: int, total: int) -> None:
    if done * 4 // total > (done - 1) * 4 // total:
        typer.echo(f"{phase}: {done} of {total} episodes", err=True)


def _script(scenario: "Scenario", test: str | None) -> "Agent":
    from scenario.agents.scripts import solution_of, tests_of

    tests = {script.name.id: script for script in tests_of(scenario)}
    if found := solution_of(scenario) if test is None else tests.get(test):
        return found
    if test is None:
        raise ScenarioError(f"{scenario.name} has no `solution` to play: give --test NAME or --actions FILE.")
    hint = did_you_mean(test, tests)
    raise ScenarioError(f"{scenario.name} has no test {test!r}{f': {hint}' if hint else '.'}")
