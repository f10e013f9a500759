"""The table of built-ins. A function's Python signature is its signature in the language, and is checked."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypeVar

from scenario_compiler.errors import Fault
from scenario_compiler.values import Date, Entity, Kind, Value, describe, preview
from scenario_compiler.worlds.model import World

if TYPE_CHECKING:
    from scenario_compiler.evaluator.frame import Frame

F = TypeVar("F", bound=Callable[..., Any])

# Annotations that say what an argument accepts. `Code` is passed unevaluated; a `Stream` may stop early.
Number: TypeAlias = int | float
Items: TypeAlias = list[Value]
Stream: TypeAlias = Iterable[Value]
Record: TypeAlias = dict[str, Value]
Names: TypeAlias = list[str]
Data: TypeAlias = Value

_VARARGS, _VARKEYWORDS = 0x04, 0x08


def as_record(frame: Frame, value: Value) -> Record | None:
    if isinstance(value, Entity):
        return value.record()
    return value if isinstance(value, dict) else None


def _as_items(frame: Frame, value: Value) -> Items | None:
    if isinstance(value, (dict, str)):
        frame.make_items(len(value))
        return list(value)
    return value if isinstance(value, list) else None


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


class Builtin:
    def __init__(self, name: str, function: Callable[..., Any], group: str, draws: bool, needs: str | None) -> None:
        self.name = name
        self.function = function
        self.group = group
        self.draws = draws
        self.needs = needs  # A name that must have a value wherever this is called.
        self.summary = " ".join((function.__doc__ or "").split())

        # A class, such as an effect, is described by its constructor, less `self`.
        signature: Any = function.__init__ if isinstance(function, type) else function  # type: ignore[misc]
        code = signature.__code__
        count, keyword_only = code.co_argcount, code.co_kwonlyargcount
        leading = list(code.co_varnames[2 if isinstance(function, type) else 1 : count])
        self.wants_place = leading[:1] == ["place"]
        self.leading = leading[self.wants_place :]
        self.names = self.leading + list(code.co_varnames[count : count + keyword_only])
        self.rest: str | None = code.co_varnames[count + keyword_only] if code.co_flags & _VARARGS else None
        self.open_keywords = bool(code.co_flags & _VARKEYWORDS)
        self.positional = None if self.rest else len(self.leading)
        self.defaults = dict(zip(reversed(self.leading), reversed(signature.__defaults__ or ()), strict=False))
        self.defaults |= signature.__kwdefaults__ or {}
        self.required = [name for name in self.names if name not in self.defaults]
        self.annotations: dict[str, str] = signature.__annotations__

    def name_at(self, position: int) -> str:
        return self.leading[position] if position < len(self.leading) else self.rest or ""

    def annotation(self, name: str) -> str:
        return self.annotations.get(name, "Value").removesuffix(" | None")

    def takes_as_is(self, name: str, value: Value) -> bool:
        return self.annotation(name) in ACCEPTORS and type(value) in ACCEPTORS[self.annotation(name)].as_is

    def converter(self, name: str) -> Callable[[Frame, Value], Value] | None:
        if self.annotation(name) == "Data":
            return lambda frame, value: frame.weigh(value)
        if self.annotation(name) not in ACCEPTORS:
            return None
        acceptor, nullable = ACCEPTORS[self.annotation(name)], self.annotations[name].endswith(" | None")

        def convert(frame: Frame, value: Value) -> Value:
            converted = acceptor.convert(frame, value)
            if converted is None and not (nullable and value is None):
                shown = f" ({preview(value, 40)})" if isinstance(value, str) else ""
                raise Fault(f"`{self.name}` needs {acceptor.noun} for `{name}`, not {describe(value)}{shown}")
            return converted

        return convert


BUILTINS: dict[str, Builtin] = {}


def builtin(group: str, *, name: str = "", draws: bool = False, needs: str | None = None) -> Callable[[F], F]:
    """Registers a function whose first parameter is the frame. Its docstring is its line in the reference."""

    def register(function: F) -> F:
        called = name or function.__name__.rstrip("_").lower()
        BUILTINS[called] = Builtin(called, function, group, draws, needs)
        return function

    return register
