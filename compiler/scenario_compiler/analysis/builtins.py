"""The table of built-ins. A function's Python signature is its signature in the language, and is checked."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from types import ModuleType
from typing import Any, TypeAlias, TypeVar

from scenario_compiler.core.registry import Entry, PluginError, Registry, clash
from scenario_compiler.core.values import Date, Value

F = TypeVar("F", bound=Callable[..., Any])

# Annotations that say what an argument accepts. `Code` is passed unevaluated; a `Stream` may stop early.
Number: TypeAlias = int | float
Items: TypeAlias = list[Value]
Stream: TypeAlias = Iterable[Value]
Record: TypeAlias = dict[str, Value]
Names: TypeAlias = list[str]
Data: TypeAlias = Value

_SPELLINGS: list[tuple[str, Any]] = [
    *[(cls.__name__, cls) for cls in (str, int, bool, Date)],
    *[("Number", Number), ("Number", float), ("Items", Items), ("Record", Record), ("Names", Names), ("Data", Data)],
]
_VARARGS, _VARKEYWORDS = 0x04, 0x08
_MARKED = "__scenario_builtins__"  # Where a module keeps those that it defines.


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
        self.annotations = {name: _spelled(written) for name, written in signature.__annotations__.items()}

    def name_at(self, position: int) -> str:
        return self.leading[position] if position < len(self.leading) else self.rest or ""

    def annotation(self, name: str) -> str:
        return self.annotations.get(name, "Value").removesuffix(" | None")


def _spelled(annotation: object) -> str:
    """An annotation as text, also where its module does not postpone them."""
    if isinstance(annotation, str):
        return "Number" + annotation.removeprefix("float") if annotation in ("float", "float | None") else annotation
    options = [option for name, cls in _SPELLINGS for option in ((name, cls), (f"{name} | None", cls | None))]
    return next((name for name, cls in options if cls == annotation), "Value")


def builtin(group: str, *, name: str = "", draws: bool = False, needs: str | None = None) -> Callable[[F], F]:
    """Marks a function, or an effect's class, as a built-in of the language.

    Its first parameter is the evaluator's frame. The others are its parameters in the language, and their annotations
    are checked. Its docstring is its line in the reference and in the editor.

    Args:
        group: The heading that it is listed under.
        name: Its name in the language. The default is its Python name in lower case.
        draws: Whether it draws from the frame's dice, so that its value depends on the seed.
        needs: A name that must have a value wherever it is called, such as `screen`.

    Example:
        >>> from scenario.plugins import builtin
        >>> @builtin("Text")
        ... def shout(frame, text: str) -> str:
        ...     "The text in capitals."
        ...     return text.upper()
    """

    def mark(function: F) -> F:
        called = name or function.__name__.rstrip("_").lower()
        vars(sys.modules[function.__module__]).setdefault(_MARKED, {})[called] = Builtin(
            called, function, group, draws, needs
        )
        return function

    return mark


def _marked_in(name: str, module: object) -> dict[str, Builtin]:
    if not isinstance(module, ModuleType) or _MARKED not in vars(module):
        raise TypeError("it is not a module that uses `@builtin`")
    marked: dict[str, Builtin] = vars(module)[_MARKED]
    return marked


class _Table(Mapping[str, Builtin]):
    """Lists our built-ins. Other packages' are imported only when a name that is none of ours is looked up."""

    def __init__(self) -> None:
        self._modules = Registry("scenario.builtins", "module of built-ins", _marked_in)
        self.broken: list[PluginError] = []
        """Why modules of other packages could not be loaded."""

    @cached_property
    def ours(self) -> dict[str, Builtin]:
        return {name: found for module in self._modules.ours for name, found in self._modules[module].items()}

    @cached_property
    def _others(self) -> dict[str, list[Entry]]:
        homes: dict[str, list[Entry]] = {}
        for entry in self._modules.others:
            try:
                for name in self._modules.load(entry):
                    homes.setdefault(name, []).append(entry)
            except PluginError as error:
                self.broken.append(error)
        return homes

    def __getitem__(self, name: str) -> Builtin:
        if name in self.ours:
            return self.ours[name]
        entries = self._others[name]
        if len(entries) > 1:
            raise clash("built-in", name, entries)
        return self._modules.load(entries[0])[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.ours)

    def __len__(self) -> int:
        return len(self.ours)


BUILTINS = _Table()
