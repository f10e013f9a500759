"""Converts the arguments of a built-in to what its annotations ask for."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from scenario_compiler.analysis.builtins import Builtin, Items, Names, Record
from scenario_compiler.core.errors import Fault
from scenario_compiler.core.values import Date, Entity, Kind, Value, describe, preview
from scenario_compiler.evaluator.frame import Frame
from scenario_compiler.evaluator.world import World


def as_record(frame: Frame, value: Value) -> Record | None:
    if isinstance(value, Entity):
        return value.record()
    return value if isinstance(value, dict) else None


def _as_items(frame: Frame, value: Value) -> Items | None:
    if isinstance(value, list):
        return value
    if isinstance(value, (dict, str)):
        frame.make_items(len(value))
        return list(value)
    return None


def _as_text(frame: Frame, value: Value) -> str | None:
    return str(frame.weigh(value)) if isinstance(value, (str, Entity)) else None


def _as_names(frame: Frame, value: Value) -> Names | None:
    names = value if isinstance(value, list) else [value]
    return list(names) if all(isinstance(name, str) for name in names) else None


def _instance(*classes: type) -> Callable[[Frame, Value], Value]:
    return lambda frame, value: value if isinstance(value, classes) else None


class Acceptor(NamedTuple):
    noun: str
    convert: Callable[[Frame, Value], Value]
    """Gives None for a value that it does not accept."""
    as_is: tuple[type, ...] = ()


ACCEPTORS: dict[str, Acceptor] = {
    "str": Acceptor("text", _as_text, (str,)),
    "int": Acceptor("an int", _instance(int), (int,)),
    "Number": Acceptor("a number", _instance(int, float), (int, float)),
    "bool": Acceptor("a bool", _instance(bool), (bool,)),
    "Items": Acceptor("a list", _as_items),
    "Stream": Acceptor("a list", _as_items),
    "Names": Acceptor("a name or a list of names", _as_names),
    "Record": Acceptor("a record", as_record),
    "Date": Acceptor('a date such as "2041-03-09"', lambda frame, value: Date.read(value)),
    "Entity": Acceptor("an entity", _instance(Entity)),
    "Kind": Acceptor("a kind of entity", _instance(Kind)),
    "World": Acceptor("a world", _instance(World)),
}


def takes_as_is(builtin: Builtin, name: str, value: Value) -> bool:
    return builtin.annotation(name) in ACCEPTORS and type(value) in ACCEPTORS[builtin.annotation(name)].as_is


def converter(builtin: Builtin, name: str) -> Callable[[Frame, Value], Value] | None:
    if builtin.annotation(name) == "Data":
        return lambda frame, value: frame.weigh(value)
    if builtin.annotation(name) not in ACCEPTORS:
        return None
    acceptor, nullable = ACCEPTORS[builtin.annotation(name)], builtin.annotations[name].endswith(" | None")

    def convert(frame: Frame, value: Value) -> Value:
        converted = acceptor.convert(frame, value)
        if converted is None and not (nullable and value is None):
            shown = f" ({preview(value, 40)})" if isinstance(value, str) else ""
            raise Fault(f"`{builtin.name}` needs {acceptor.noun} for `{name}`, not {describe(value)}{shown}")
        return converted

    return convert
