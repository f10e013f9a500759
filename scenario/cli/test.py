"""`scenario test`."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scenario.cli import options
from scenario.core.inputs import scenario_files
from scenario_compiler.core.diagnostics import did_you_mean
from scenario_compiler.core.errors import CompileError, EvaluationError, ScenarioError

if TYPE_CHECKING:
    from scenario.api.scenarios import Scenario
    from scenario.testing.pass_rates import Policy


def command(
    paths: options.Paths,
    seeds: Annotated[str, typer.Option("--seeds", metavar="A..B|all", help="The seeds to play.")] = "0..99",
    only: Annotated[
        list[str] | None, typer.Option("--only", metavar="CHECK", help="Runs just this check. May be repeated.")
    ] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Exits 1 on a warning or a skip too.")] = False,
    format: options.ReportFormat = "text",
    agent: options.AgentSpec = None,
    agent_options: options.AgentOptions = None,
    group: Annotated[int, typer.Option(metavar="N", min=1, help="The agent plays each seed this many times.")] = 1,
    pass_reward: options.PassReward = 1.0,
    model: options.Model = None,
    model_options: options.ModelOptions = None,
    judge: options.JudgeModel = None,
    sets: options.Set = None,
    params: options.ParamsFile = None,
    functions: options.FunctionsFile = None,
    root: options.Root = None,
) -> None:
    """Play the tests and the solution on many seeds, then audit the reward with agents that cheat.

    With --agent, also report its pass rate, and name the scenarios that are too easy or too hard for it.
    """
    from scenario.testing.pass_rates import check_agent
    from scenario.testing.reports import Report, agent_words, as_data, model_words, summary
    from scenario.testing.results import AGENT, Result
    from scenario.testing.suite import run_checks

    chosen, loader = options.read_seeds(seeds), options.Loader(sets, params, functions, root)
    policy = _policy(agent, agent_options, group, pass_reward, only or ())
    loaded = _load(paths, loader)
    _check_names(only or (), loader, loaded.values(), [AGENT] if policy else [])
    # Before any is played. A file that did not compile has no size, and fails on any seed.
    seeds_in = {
        file: options.seeds_for(found, chosen) for file, found in loaded.items() if not isinstance(found, ScenarioError)
    }
    first = chosen[:1] if isinstance(chosen, range) else range(1)
    files = {"--params": params, "--functions": functions, "--root": root}
    shared = [word for option, path in files.items() if path for word in (option, str(path))]
    shared += model_words(model, judge, model_options or ())
    playing = agent_words(agent, agent_options or ()) if agent else []
    playing += ["--group", str(group)] * (group != 1) + ["--pass-reward", str(pass_reward)] * (pass_reward != 1)
    reports = []
    with options.opened_models(model, model_options, judge) as (world, judging):
        for file, scenario in loaded.items():
            if isinstance(scenario, ScenarioError):
                own, results = loader.sets, [Result("compile", "failed", f"\n{scenario}", (), first)]
            else:
                own = {name: text for name, text in loader.sets.items() if name in scenario.params}
                results = run_checks(scenario, seeds_in[file], world, judging, only or ())
                if policy and (not only or AGENT in only):
                    results.append(check_agent(scenario, seeds_in[file], policy, world, judging))
            setting = [word for name, text in own.items() for word in ("--set", f"{name}={text}")]
            reports.append(Report(str(file), results, [*setting, *shared], playing))
            if format == "text" and results:
                print(reports[-1].text(), end="\n\n", flush=True)
    print(summary(reports) if format == "text" else json.dumps(as_data(reports), indent=2))
    allowed = {"passed"} if strict else {"passed", "warning", "skipped"}
    if any(result.status not in allowed for report in reports for result in report.results):
        raise typer.Exit(1)


def _policy(
    agent: str | None, given: list[str] | None, group: int, pass_reward: float, only: Collection[str]
) -> "Policy | None":
    """A mistake in these options must not wait for the first file's checks, or for a model to load."""
    from scenario.agents import make_agent
    from scenario.rollouts.scores import read_pass_reward
    from scenario.testing.pass_rates import Policy
    from scenario.testing.results import AGENT

    if agent is None:
        used = {
            "--agent-option": given,
            "--group": group != 1,
            "--pass-reward": pass_reward != 1,
            "--only": AGENT in only,
        }
        if needless := [option for option, is_used in used.items() if is_used]:
            raise typer.BadParameter("it needs --agent", param_hint=needless[0])
        return None
    policy = Policy(agent, options.read_settings(given, "--agent-option"), group, read_pass_reward(pass_reward))
    make_agent(policy.agent, policy.options).close()
    return policy


def _load(paths: list[Path], loader: options.Loader) -> "dict[Path, Scenario | ScenarioError]":
    """A file that does not compile fails by itself, and the others still run. Modules have nothing to play."""
    loaded: dict[Path, Scenario | ScenarioError] = {}
    files = scenario_files(paths)
    for file in files:
        try:
            scenario = loader.load(file, known_only=True, module=len(files) > 1)
        except (CompileError, EvaluationError) as error:
            loaded[file] = error
        else:
            loaded |= {file: scenario} if scenario.name else {}
    if not loaded:
        raise ScenarioError("These files are all modules: none has a `scenario` block.")
    return loaded


def _check_names(
    only: Collection[str], loader: options.Loader, loaded: "Collection[Scenario | ScenarioError]", more: list[str]
) -> None:
    """A misspelt name must not make a run pass."""
    from scenario.testing.suite import checks_of

    scenarios = [scenario for scenario in loaded if not isinstance(scenario, ScenarioError)]
    if len(scenarios) < len(loaded):
        return  # The name may belong to a file that did not compile, and the run fails anyway.
    checks = list(dict.fromkeys(name for scenario in scenarios for name in checks_of(scenario))) + more
    if unknown := [name for name in only if name not in checks]:
        raise typer.BadParameter(
            f"there is no check {unknown[0]!r} here, only {', '.join(checks)}", param_hint="--only"
        )
    known = [name for scenario in scenarios for name in scenario.params]
    # The command that reproduces a failure has `--only`, and one file, which may lack some of a shared `--params`.
    if unused := [name for name in (loader.sets if only else loader.names) if name not in known]:
        hint = did_you_mean(str(unused[0]), known)
        raise ScenarioError(f"None of these files has a parameter `{unused[0]}`{f': {hint}' if hint else '.'}")
