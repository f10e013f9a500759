"""The options that several commands take, and how each is read."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from scenario.api.inner import binding_of
from scenario.core.inputs import All, guessed, read_data, read_program, seed_range, seeds_of, typed_params
from scenario.records import Control
from scenario_compiler.core.errors import ScenarioError

if TYPE_CHECKING:
    from scenario.agents.scripted import ListedAgent
    from scenario.api.scenarios import Scenario
    from scenario.models import WorldModel
    from scenario_compiler.data.host import Functions
    from scenario_compiler.program.program import Program

File = Annotated[Path, typer.Argument(metavar="FILE", help="A .scn file.")]
Paths = Annotated[list[Path], typer.Argument(metavar="PATH...", help=".scn files, or folders of them.")]
Seed = Annotated[int, typer.Option("--seed", metavar="N", help="The episode's seed.")]
Set = Annotated[
    list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Sets a parameter. May be repeated.")
]
ParamsFile = Annotated[Path | None, typer.Option("--params", metavar="FILE", help="Parameters, in YAML or JSON.")]
FunctionsFile = Annotated[
    Path | None, typer.Option("--functions", metavar="FILE.py", help="A Python file that defines the `extern` names.")
]
Root = Annotated[
    Path | None, typer.Option("--root", metavar="DIR", help="Refuses any scenario file or data outside this folder.")
]
Model = Annotated[
    str | None,
    typer.Option(
        "--model", metavar="SPEC", help="The world model: vllm:NAME, hf:NAME, servers' URLs, or FILE.py:NAME."
    ),
]
JudgeModel = Annotated[str | None, typer.Option("--judge", metavar="SPEC", help="The judge. Default: the world model.")]
ModelOptions = Annotated[
    list[str] | None,
    typer.Option(
        "--model-option", metavar="NAME=VALUE", help="max_tokens, thinking or an engine argument. May be repeated."
    ),
]
ControlMode = Annotated[Control, typer.Option("--control", help="Whether code enforces the declarations.")]
AgentSpec = Annotated[
    str | None,
    typer.Option("--agent", metavar="URL", help="The agent: tool-calling servers' URLs, or FILE.py:FUNCTION."),
]
AgentOptions = Annotated[
    list[str] | None,
    typer.Option("--agent-option", metavar="NAME=VALUE", help="name, temperature, max_tokens… May be repeated."),
]
Actions = Annotated[
    Path | None, typer.Option("--actions", metavar="FILE", help="The agent: actions in JSON, JSON Lines or YAML.")
]
Output = Annotated[Path | None, typer.Option("--output", "-o", metavar="PATH", help="Default: standard output.")]
PassReward = Annotated[float, typer.Option(metavar="X", help="The least reward that counts as a pass.")]
ReportFormat = Annotated[Literal["text", "json"], typer.Option("--format")]


def read_seeds(text: str) -> range | All:
    if not (seeds := seed_range(text)):
        raise typer.BadParameter(f"write a range such as 0..99, or `all`, not {text!r}", param_hint="--seeds")
    if isinstance(seeds, range) and seeds.stop - seeds.start > sys.maxsize:
        raise typer.BadParameter("that is too many seeds", param_hint="--seeds")
    return seeds


def seeds_for(scenario: Scenario, chosen: range | All) -> range:
    return seeds_of(binding_of(scenario), chosen)


def read_settings(given: list[str] | None, option: str) -> dict[str, Any]:
    """A model's or an agent's options."""
    return {name: text if name == "name" else guessed(text) for name, text in _pairs(given, option).items()}


def read_actions(path: Path) -> ListedAgent:
    from scenario.agents.scripted import ListedAgent

    listed = read_data(path)
    return ListedAgent(listed if isinstance(listed, list) else [listed])


def _pairs(given: list[str] | None, option: str) -> dict[str, str]:
    for pair in given or ():
        if "=" not in pair[1:]:
            raise typer.BadParameter(f"write NAME=VALUE, not {pair!r}", param_hint=option)
    return {name.strip(): value for name, _, value in (pair.partition("=") for pair in given or ())}


class Loader:
    """Loads files under the options `--set`, `--params`, `--functions` and `--root`."""

    def __init__(
        self,
        sets: list[str] | None,
        params_file: Path | None,
        functions_file: Path | None = None,
        root: Path | None = None,
    ) -> None:
        self.sets = _pairs(sets, "--set")
        self.from_file = (read_data(params_file) or {}) if params_file else {}
        if not isinstance(self.from_file, dict):
            raise ScenarioError(f"{params_file} must map parameters' names to their values.")
        self.functions_file = functions_file
        self.root = root

    @property
    def names(self) -> list[str]:
        """The parameters that were set."""
        return list({**self.from_file, **self.sets})

    def load(self, path: Path, known_only: bool = False, module: bool = False) -> Scenario:
        """`known_only` passes over the parameters that this file lacks, for a command that takes many files."""
        from scenario.api.scenarios import Scenario

        program = read_program(path, module, {**self.from_file, **self.sets}, self.root)
        program.functions = self._functions(program.externs)
        params = self.params_for(program)
        return Scenario(program, {n: v for n, v in params.items() if not known_only or n in program.parameter_names})

    def params_for(self, program: Program) -> dict[str, Any]:
        return {**self.from_file, **typed_params(program, self.sets)}

    def _functions(self, names: list[str]) -> Functions:
        if self.functions_file is None or not names:
            return {}
        from scenario.core.functions import functions_in

        return functions_in(self.functions_file, names)


@contextmanager
def opened_models(
    spec: str | None, options: list[str] | None, judge: str | None
) -> Iterator[tuple[WorldModel | None, WorldModel | None]]:
    """The world model and the judge. One that is named for both is made once, since two engines may not fit."""
    from scenario.models import world_model

    if spec is None and options:
        raise typer.BadParameter("it needs --model", param_hint="--model-option")
    settings = read_settings(options, "--model-option")
    with ExitStack() as stack:
        world = None if spec is None else stack.enter_context(world_model(spec, **settings))
        if judge == spec:
            yield world, world
        else:
            yield world, None if judge is None else stack.enter_context(world_model(judge))
