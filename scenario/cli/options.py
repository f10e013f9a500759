"""The options that several commands take, and how each is read."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from scenario_compiler.data.json_text import parse_json
from scenario_compiler.errors import Fault, ScenarioError
from scenario_compiler.values import plain

if TYPE_CHECKING:
    from scenario.models import WorldModel
    from scenario.scenarios import Scenario
    from scenario_compiler.host import Functions

File = Annotated[Path, typer.Argument(metavar="FILE", help="A .scn file.")]
Paths = Annotated[list[Path], typer.Argument(metavar="PATH...", help=".scn files, or folders of them.")]
Seed = Annotated[int, typer.Option("--seed", metavar="N", help="Which episode.")]
Set = Annotated[
    list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Sets a parameter. May be repeated.")
]
ParamsFile = Annotated[Path | None, typer.Option("--params", metavar="FILE", help="Parameters, in YAML or JSON.")]
FunctionsFile = Annotated[
    Path | None, typer.Option("--functions", metavar="FILE.py", help="A Python file that defines the `extern fn`s.")
]
Model = Annotated[
    str | None, typer.Option("--model", metavar="SPEC", help="The world model: vllm:NAME, hf:NAME, or servers' URLs.")
]
JudgeModel = Annotated[str | None, typer.Option("--judge", metavar="SPEC", help="The judge. Default: the world model.")]
ModelOptions = Annotated[
    list[str] | None,
    typer.Option(
        "--model-option", metavar="NAME=VALUE", help="max_tokens, thinking or an engine argument. May be repeated."
    ),
]


def read_seeds(text: str) -> range:
    """`7`, or `0..99` with both ends."""
    match = re.fullmatch(r"\s*(-?[0-9]{1,400})\s*(?:\.\.\s*(-?[0-9]{1,400})\s*)?", text)
    if not match or int(match[2] or match[1]) < int(match[1]):
        raise typer.BadParameter(f"write a range such as 0..99, not {text!r}", param_hint="--seeds")
    if int(match[2] or match[1]) - int(match[1]) >= sys.maxsize:
        raise typer.BadParameter("that is too many seeds", param_hint="--seeds")
    return range(int(match[1]), int(match[2] or match[1]) + 1)


def _pairs(given: list[str] | None, option: str) -> dict[str, str]:
    for pair in given or ():
        if "=" not in pair[1:]:
            raise typer.BadParameter(f"write NAME=VALUE, not {pair!r}", param_hint=option)
    return {name.strip(): value for name, _, value in (pair.partition("=") for pair in given or ())}


def _guessed(text: str) -> Any:
    try:
        return parse_json({"True": "true", "False": "false", "None": "null"}.get(text, text))
    except ValueError:
        return text


def read_data(path: Path) -> Any:
    """A JSON, JSON Lines or YAML file of the user's."""
    from scenario_compiler import data

    try:
        return plain(data.load(path))
    except Fault as fault:
        raise ScenarioError(fault.message + (f" ({fault.hint})" if fault.hint else "")) from None


class Loader:
    """Loads files under the options `--set`, `--params` and `--functions`."""

    def __init__(self, sets: list[str] | None, params_file: Path | None, functions_file: Path | None = None) -> None:
        self.sets = _pairs(sets, "--set")
        self.from_file = (read_data(params_file) or {}) if params_file else {}
        if not isinstance(self.from_file, dict):
            raise ScenarioError(f"{params_file} must map parameters' names to their values.")
        self.functions_file = functions_file

    @property
    def names(self) -> list[str]:
        """The parameters that were set."""
        return list({**self.from_file, **self.sets})

    def load(self, path: Path, known_only: bool = False, module: bool = False) -> Scenario:
        """`known_only` passes over the parameters that this file lacks, for a command that takes many files."""
        from scenario.scenarios import Scenario
        from scenario_compiler.files import Files
        from scenario_compiler.program import Program, open_source

        files = Files()
        program = Program.compile(open_source(str(path), files), files, module=module)
        program.functions = self._functions(program.externs)
        typed = {name: text if program.takes_text(name) else _guessed(text) for name, text in self.sets.items()}
        params = {**self.from_file, **typed}
        return Scenario(program, {n: v for n, v in params.items() if not known_only or n in program.parameter_names})

    def _functions(self, names: list[str]) -> Functions:
        if self.functions_file is None or not names:
            return {}
        from scenario.functions import functions_in

        return functions_in(self.functions_file, names)


def scenario_files(paths: list[Path]) -> list[Path]:
    """The files named, and the `.scn` files under the folders named."""
    found: list[Path] = []
    for path in paths:
        under = (
            [file for file in sorted(path.rglob("*.scn")) if not _is_hidden(file.relative_to(path))]
            if path.is_dir()
            else [path]
        )
        if not under:
            raise ScenarioError(f"There is no .scn file under {path}.")
        found += under
    return list(dict.fromkeys(found))


def _is_hidden(path: Path) -> bool:
    return any(part.startswith(".") for part in path.parts)


@contextmanager
def opened_model(spec: str | None, options: list[str] | None = None) -> Iterator[WorldModel | None]:
    if spec is None:
        if options:
            raise typer.BadParameter("there is no --model for it", param_hint="--model-option")
        yield None
        return
    from scenario.models import world_model

    given = _pairs(options, "--model-option")
    with world_model(
        spec, **{name: text if name == "name" else _guessed(text) for name, text in given.items()}
    ) as model:
        yield model
