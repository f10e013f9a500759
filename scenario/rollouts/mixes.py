"""Reads a mix: a YAML file that shares the seeds among scenarios by weight, and sweeps their parameters."""

from __future__ import annotations

import itertools
import math
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from scenario.api.inner import given_params, program_of
from scenario.api.scenarios import Scenario
from scenario.core.inputs import All, read_data
from scenario.rollouts.seeds import Seeds, Share, read_seeds
from scenario_compiler.core.diagnostics import did_you_mean
from scenario_compiler.core.errors import ScenarioError
from scenario_compiler.core.values import to_json
from scenario_compiler.data.catalogue import families_at

SUFFIXES = (".yaml", ".yml", ".json")
_MOST_SETTINGS = 10_000


class Part(NamedTuple):
    """A scenario with its parameters set, and the seeds that are its to play."""

    scenario: Scenario
    label: str
    share: Share = Share()
    without: str | None = None
    """The perturbation that is switched off, in an ablation of the part that has the same label."""


class Mix(NamedTuple):
    parts: list[Part]
    seeds: Seeds | All | None = None
    group: int | None = None


class _Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    params: dict[str, Any] = {}
    sweep: dict[str, list[Any]] = {}


class _Entry(_Settings):
    file: str
    weight: float = Field(1, ge=0, le=1e100)


class _File(_Settings):
    version: Literal[1] = 1
    seeds: Any = None
    group: int | None = Field(None, ge=1)
    scenarios: list[_Entry] = Field(min_length=1)

    @field_validator("scenarios", mode="before")
    @classmethod
    def _name_files(cls, entries: Any) -> Any:
        if not isinstance(entries, list):
            return entries
        return [{"file": entry} if isinstance(entry, str) else entry for entry in entries]


def read_mix(path: Path, load: Callable[[Path], Scenario]) -> Mix:
    """Parameters that `load` sets win over the file's."""
    mix = _validated(path)
    edges = [0.0, *itertools.accumulate(entry.weight for entry in mix.scenarios)]
    if not edges[-1]:
        raise ScenarioError(f"{path}: every weight is 0, so there is nothing to play.")
    parts, known = [], set()
    for entry, (low, high) in zip(mix.scenarios, itertools.pairwise(edges), strict=True):
        files = _files(path, entry)
        cuts = [*(low + (high - low) * n / len(files) for n in range(len(files))), high]
        for scenario, (start, end) in zip(map(load, files), itertools.pairwise(cuts), strict=True):
            known |= set(program_of(scenario).parameter_names)
            share, settings = Share(start / edges[-1], end / edges[-1]), _settings(path, mix, entry, scenario)
            parts += [_part(scenario, params, share) for params in settings if entry.weight]
    for name in sorted({*mix.params, *mix.sweep} - known):
        hint = did_you_mean(name, known)
        raise ScenarioError(f"{path}: none of its scenarios has a parameter `{name}`{f'; {hint}' if hint else '.'}")
    try:
        return Mix(parts, None if mix.seeds is None else read_seeds(mix.seeds), mix.group)
    except ScenarioError as error:
        raise ScenarioError(f"{path}: {error}") from None


def _files(path: Path, entry: _Entry) -> list[Path]:
    """The entry's file, or the families of the catalogue that it names, which share its weight equally."""
    file = Path(os.path.normpath(path.parent / entry.file.replace("\\", "/")))
    families = [] if os.path.lexists(file) else families_at(entry.file)
    return [Path(family.name) for family in families] or [file]


def _settings(path: Path, mix: _File, entry: _Entry, scenario: Scenario) -> Iterable[dict[str, Any]]:
    """Every combination of the swept values. What the top level sets is for the scenarios that have the parameter."""
    names = program_of(scenario).parameter_names
    choices = {name: values for name, values in _choices(path, mix).items() if name in names} | _choices(path, entry)
    choices = {name: values for name, values in choices.items() if name not in given_params(scenario)}
    if math.prod(map(len, choices.values())) > _MOST_SETTINGS:
        raise ScenarioError(f"{path}: the sweep of {entry.file} has more than {_MOST_SETTINGS:,} combinations.")
    return (dict(zip(choices, values, strict=True)) for values in itertools.product(*choices.values()))


def _choices(path: Path, settings: _Settings) -> dict[str, list[Any]]:
    for name, values in settings.sweep.items():
        if not values or name in settings.params:
            raise ScenarioError(f"{path}: `{name}` {'is both set and swept' if values else 'is swept over no values'}.")
    return {name: [value] for name, value in settings.params.items()} | settings.sweep


def _part(scenario: Scenario, params: dict[str, Any], share: Share) -> Part:
    return part_of(Scenario(program_of(scenario), params | given_params(scenario)), share)


def part_of(scenario: Scenario, share: Share = Share()) -> Part:  # noqa: B008
    given = [f"{name}={to_json(value)}" for name, value in given_params(scenario).items()]
    return Part(scenario, " ".join([scenario.name, *given]), share)


def _validated(path: Path) -> _File:
    try:
        return _File.model_validate(read_data(path))
    except ValidationError as error:
        # A misspelt key is also a missing one, and the first is the more useful to hear.
        first = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
    place = ", ".join(f"entry {step + 1}" if isinstance(step, int) else f"`{step}`" for step in first["loc"])
    if first["type"] == "extra_forbidden":
        keys = (_File if len(first["loc"]) == 1 else _Entry).model_fields
        hint = did_you_mean(str(first["loc"][-1]), keys) or f"the keys are {', '.join(keys)}."
        raise ScenarioError(f"{path}: at {place}: there is no such key; {hint}")
    if not place:
        raise ScenarioError(f"{path} is not a mix: it needs the key `scenarios`, with a list of files.")
    reason = "it should be a file's name or a mapping" if first["type"] == "model_type" else first["msg"]
    raise ScenarioError(f"{path}: at {place}: {reason.replace('Input should', 'it should')}.")
