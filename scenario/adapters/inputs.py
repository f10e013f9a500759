"""What a framework gives an adapter as plain data: a dataset's cells, and the names of files and models."""

from __future__ import annotations

import json
import operator
from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from scenario.api.inner import instance_of, program_of
from scenario.api.scenarios import Params, Scenario, load
from scenario.core.functions import functions_in
from scenario.core.inputs import ALL, All, seeds_of
from scenario.models import WorldModel, world_model
from scenario_compiler.core.errors import ScenarioError

__all__: list[str] = []


def dataset_seeds(scn: Scenario, seeds: Iterable[int] | All, params: Params | None) -> list[int]:
    if isinstance(seeds, str) and seeds == ALL:
        seeds = seeds_of(instance_of(scn, 0, params).binding, ALL)
    checked = []
    for seed in seeds:
        if not hasattr(seed, "__index__") or not -(2**63) <= seed < 2**63:
            raise ScenarioError(f"A dataset's seed is an integer of at most 64 bits, not {seed!r}.")
        checked.append(operator.index(seed))
    if not checked:
        raise ScenarioError("A dataset needs at least one seed.")
    return checked


def params_in(cell: object) -> Params | None:
    try:
        params = json.loads(cell) if isinstance(cell, str) else cell
    except ValueError:
        params = cell
    if not isinstance(params, Mapping | None):
        raise ScenarioError(f"A row's `params` is a record, or one as JSON text, not {cell!r}.")
    # In a column of records, Arrow puts None for each key that only other rows have.
    return {name: value for name, value in cell.items() if value is not None} if isinstance(cell, Mapping) else params


def episode_in(row: Mapping[str, Any]) -> tuple[int, Params | None]:
    if row.get("seed") is None:
        raise ScenarioError("The dataset's row has no `seed`, and a group's rollouts must share one.")
    return row["seed"], params_in(row.get("params"))


@lru_cache(maxsize=1024)
def scenario_named(file: str, functions: str | None) -> Scenario:
    """Compiled once in a process, since a framework builds its environment anew for each episode."""
    program = program_of(load(file))
    program.functions = functions_in(Path(functions), program.externs) if functions else {}
    return Scenario(program)


def model_named(spec: str | None, options: Mapping[str, Any] | None = None) -> WorldModel | None:
    """All episodes in a process share it."""
    return None if spec is None else _model(spec, json.dumps(dict(options or {}), default=dict))


@lru_cache(maxsize=8)
def _model(spec: str, options: str) -> WorldModel:
    return world_model(spec, **json.loads(options))
