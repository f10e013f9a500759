"""Finds domains, built-ins and model back ends by their entry points, ours and other packages' alike."""

from __future__ import annotations

import pkgutil
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeVar

from scenario_compiler.core.errors import ScenarioError
from scenario_compiler.core.resources import project

T = TypeVar("T")


class PluginError(ScenarioError):
    """An entry point cannot be used."""


class Entry(NamedTuple):
    name: str
    target: str
    """`module`, or `module:object`."""
    package: str


class Registry(Mapping[str, T], Generic[T]):
    """One group of entry points. Each is imported when its name is first looked up, and given to `prepare`.

    Our own are read from `pyproject.toml`, which ships in the package. Searching the installed packages takes tens of
    milliseconds, so that waits until a name is not one of ours. It follows that no package can replace one of ours.
    """

    def __init__(self, group: str, noun: str, prepare: Callable[[str, Any], T]) -> None:
        self._group = group
        self._noun = noun
        self._prepare = prepare
        self._loaded: dict[Entry, T] = {}

    @cached_property
    def ours(self) -> dict[str, Entry]:
        entries = project()["entry-points"][self._group]
        return {name: Entry(name, target, project()["name"]) for name, target in entries.items()}

    @cached_property
    def others(self) -> list[Entry]:
        from importlib.metadata import entry_points

        found = [Entry(e.name, e.value, e.dist.name if e.dist else "") for e in entry_points(group=self._group)]
        return sorted(entry for entry in found if entry.package != project()["name"])

    def load(self, entry: Entry) -> T:
        if entry not in self._loaded:
            try:
                self._loaded[entry] = self._prepare(entry.name, pkgutil.resolve_name(entry.target))
            except (Exception, SystemExit) as error:
                raise PluginError(
                    f"the {self._noun} `{entry.name}` of the package {entry.package} cannot be loaded from "
                    f"{entry.target}: {type(error).__name__}: {error}"
                ) from error
        return self._loaded[entry]

    def __getitem__(self, name: str) -> T:
        entries = [self.ours[name]] if name in self.ours else [entry for entry in self.others if entry.name == name]
        if not entries:
            raise KeyError(name)
        if len(entries) > 1:
            raise clash(self._noun, name, entries)
        return self.load(entries[0])

    def __contains__(self, name: object) -> bool:
        return name in self.ours or any(entry.name == name for entry in self.others)

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys([*self.ours, *(entry.name for entry in self.others)]))

    def __len__(self) -> int:
        return len(list(iter(self)))


def clash(noun: str, name: str, entries: list[Entry]) -> PluginError:
    packages = " and ".join(entry.package for entry in entries)
    return PluginError(f"the packages {packages} each register a {noun} `{name}`: uninstall all but one")
