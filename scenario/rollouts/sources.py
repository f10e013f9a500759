"""Gathers the scenarios, files, folders and mixes that a user names into one mix."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TypeAlias

from scenario.api.inner import program_of
from scenario.api.scenarios import Scenario
from scenario.core.inputs import read_program, scenario_files
from scenario.rollouts.mixes import SUFFIXES, Mix, Part, part_of, read_mix
from scenario_compiler.core.errors import ScenarioError
from scenario_compiler.data.catalogue import families_at
from scenario_compiler.data.host import Functions

Source: TypeAlias = Scenario | Mix | str | os.PathLike[str]


def listed(given: Source | Sequence[Source]) -> list[Source]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, Mix | str) else [given]


def load_with(functions: Functions | None) -> Callable[[Path], Scenario]:
    return lambda path: _load(path, functions or {})


def _load(path: Path, functions: Functions) -> Scenario:
    """Of several files, each takes the functions that it declares."""
    program = read_program(os.path.normpath(path))
    program.functions = {name: functions[name] for name in program.externs if name in functions}
    return Scenario(program)


def gather(sources: Sequence[Source], load: Callable[[Path], Scenario], root: Path | None = None) -> Mix:
    """All the sources as one mix."""
    mixes = [_as_mix(source, load) for source in _without_folders(sources, root)]
    if not mixes:
        raise ScenarioError("There is no scenario to play.")
    seeds, groups = [mix.seeds for mix in mixes if mix.seeds], [mix.group for mix in mixes if mix.group]
    if any(values[0] != other for values in (seeds, groups) for other in values):
        raise ScenarioError("The mixes differ in their `seeds` or `group`: run each in a separate rollout.")
    parts = _told_apart([part for mix in mixes for part in mix.parts])
    return Mix(parts, seeds[0] if seeds else None, groups[0] if groups else None)


def _without_folders(sources: Sequence[Source], root: Path | None) -> list[Source]:
    """A folder stands for its scenarios, and not for the modules that they import."""
    named = [Path(source) for source in sources if isinstance(source, str | os.PathLike)]
    found: list[Source] = []
    for source in sources:
        if isinstance(source, str | os.PathLike) and Path(source).is_dir():
            files = [file for file in scenario_files([Path(source)]) if file not in named and file not in found]
            found += [file for file in files if read_program(file, module=True, root=root).header is not None]
        elif isinstance(source, str | os.PathLike) and families_at(source):
            found += [family for family in scenario_files([Path(source)]) if family not in found]
        else:
            found.append(source)
    return found


def _as_mix(source: Source, load: Callable[[Path], Scenario]) -> Mix:
    if isinstance(source, Mix):
        return source
    if isinstance(source, Scenario):
        return Mix([part_of(source)])
    if not isinstance(source, str | os.PathLike):
        raise ScenarioError(f"A rollout takes scenarios and paths, not this {type(source).__name__}.")
    path = Path(source)
    return read_mix(path, load) if path.suffix.lower() in SUFFIXES else Mix([part_of(load(path))])


def _told_apart(parts: list[Part]) -> list[Part]:
    """Two files may give their scenarios one name."""
    uses = Counter(part.label for part in parts)
    return [
        part._replace(label=f"{part.label} ({program_of(part.scenario).source.name})") if uses[part.label] > 1 else part
        for part in parts
    ]


def inputs_of(sources: Sequence[object], mix: Mix) -> list[Path]:
    read = {key.partition(":")[2] for part in mix.parts for key in program_of(part.scenario).files.contents}
    return [Path(path) for path in (*sources, *read) if isinstance(path, str | os.PathLike)]
