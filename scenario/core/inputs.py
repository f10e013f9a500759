"""Reads what users name and type, the same way for the command line, `rollout` and the adapters."""

from __future__ import annotations

import math
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Final, Literal, TypeAlias

from scenario_compiler.core.errors import Fault, ScenarioError
from scenario_compiler.core.json_text import parse_json
from scenario_compiler.core.values import plain

if TYPE_CHECKING:
    from scenario_compiler.program.binding import Binding
    from scenario_compiler.program.program import Program

All: TypeAlias = Literal["all"]
ALL: Final = "all"
"""As seeds: one for each combination of a scenario's `each`es."""


def seeds_of(binding: Binding, chosen: range | All) -> range:
    if chosen != ALL:
        return chosen
    if (size := binding.banks.size) is None:
        hint = "give a range such as 0..99, or declare a bank of tasks with `each NAME in LIST`"
        raise binding.program.misuse("this scenario has no `each`, so `all` cannot stand for its seeds", hint)
    if size > sys.maxsize:
        raise binding.program.misuse("its `each`es have too many combinations to play them all", "give a range")
    return range(size)


def seed_range(text: str) -> range | All | None:
    """`7`, `0..99` with both ends, or `all`. None for any other text."""
    if text.strip() == ALL:
        return ALL
    ends = re.fullmatch(r"\s*(-?[0-9]{1,400})\s*(?:\.\.\s*(-?[0-9]{1,400})\s*)?", text)
    return range(int(ends[1]), int(ends[2] or ends[1]) + 1) if ends else None


def guessed(text: str) -> Any:
    """The JSON value that the text spells, or else the text."""
    try:
        return parse_json({"True": "true", "False": "false", "None": "null"}.get(text, text))
    except ValueError:
        return text


def typed_params(program: Program, given: Mapping[str, Any]) -> dict[str, Any]:
    """A value from a command line is text, whatever the parameter's type."""
    return {
        name: guessed(value) if isinstance(value, str) and not program.takes_text(name) else value
        for name, value in given.items()
    }


def read_invalid_reward(given: object) -> float | None:
    if given is None:
        return None
    if not isinstance(given, int | float) or not math.isfinite(given):
        raise ScenarioError(f"`invalid_reward` is a finite number or None, not {given!r}.")
    return float(given)


def read_data(path: Path) -> Any:
    """A JSON, JSON Lines or YAML file of the user's."""
    from scenario_compiler import data

    try:
        return plain(data.load(path))
    except Fault as fault:
        raise ScenarioError(fault.message + (f" ({fault.hint})" if fault.hint else "")) from None


def read_text(path: Path) -> str:
    """A text file of the user's, in any encoding that `read` detects."""
    from scenario_compiler import data

    try:
        return data.read(path)
    except Fault as fault:
        raise ScenarioError(f"C{fault.message[1:]}.") from None  # The message begins "cannot read".


def read_program(
    path: Path | str, module: bool = False, params: Mapping[str, Any] | None = None, root: Path | None = None
) -> Program:
    """With `module`, the file need not have a `scenario` block. `params` may choose its files of tools."""
    from scenario_compiler.data.files import Files
    from scenario_compiler.program.program import Program, open_source

    files = Files(root=root)
    return Program.compile(open_source(str(path), files), files, module=module, params=params)


def scenario_files(paths: list[Path]) -> list[Path]:
    """The files named, the `.scn` files under the folders named, and the families of the catalogue's sets."""
    from scenario_compiler.data.catalogue import families_at

    found: list[Path] = []
    for path in paths:
        under = (
            [file for file in sorted(path.rglob("*.scn")) if not _is_hidden(file.relative_to(path))]
            if path.is_dir()
            else [Path(family.name) for family in families_at(path)] or [path]
        )
        if not under:
            raise ScenarioError(f"There is no .scn file under {path}.")
        found += under
    return list(dict.fromkeys(found))


def _is_hidden(path: Path) -> bool:
    return any(part.startswith(".") for part in path.parts)


def check_prompt_options(base_prompt: object = None, reminder: object = None, token_budget: object = 1) -> None:
    for name, value in (("base_prompt", base_prompt), ("reminder", reminder)):
        if not isinstance(value, str | None):
            raise ScenarioError(f"`{name}` is the text itself, not this {type(value).__name__}.")
    if not isinstance(token_budget, int | float):
        raise ScenarioError(f"`token_budget` is a number, not {token_budget!r}.")
