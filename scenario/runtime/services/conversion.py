"""Turns JSON arguments into the types that a Python function annotates, and its result into JSON."""

from __future__ import annotations

import inspect
import json
import sqlite3
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from contextlib import suppress
from types import SimpleNamespace
from typing import Any, Final, get_type_hints

from pydantic import PydanticUserError, TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python

_Kind = inspect.Parameter
_MODE: Final = "validation"


class Misfit(Exception):
    """The arguments do not suit the function."""


class Parameters:
    def __init__(self, function: Callable[..., Any]) -> None:
        try:
            self._signature = inspect.signature(function)
        except ValueError:  # Some of those written in C have none.
            self._signature = inspect.signature(lambda *arguments, **keywords: None)
        listed = self._signature.parameters.values()
        self._named = {p.name: p for p in listed if p.kind not in (_Kind.VAR_POSITIONAL, _Kind.VAR_KEYWORD)}
        self._positional = [p.name for p in self._named.values() if p.kind is not _Kind.KEYWORD_ONLY]
        self._unnamed = [p.name for p in listed if p.kind is _Kind.POSITIONAL_ONLY]
        self._is_open = any(p.kind is _Kind.VAR_KEYWORD for p in listed)
        self.required = frozenset(name for name, p in self._named.items() if p.default is p.empty)
        scope = _scope_of(function)
        self._adapters = {name: adapter for name, p in self._named.items() if (adapter := _adapter(p, scope))}

    def mismatch(self, names: Iterable[str]) -> str | None:
        """What is wrong with giving it just these, by name."""
        if unknown := [name for name in names if name not in self._named and not self._is_open]:
            return f"takes no `{unknown[0][:80]}`"
        missing = sorted(self.required.difference(names))
        return f"needs `{missing[0]}`" if missing else None

    def schema(self) -> dict[str, Any]:
        """The JSON Schema of its arguments, as a tool would declare them."""
        typed = {name: adapter for name, adapter in self._adapters.items() if _has_schema(adapter)}
        schemas, definitions = TypeAdapter.json_schemas((name, _MODE, adapter) for name, adapter in typed.items())
        properties = {name: dict(schemas.get((name, _MODE), {})) for name in self._named}
        for name, parameter in self._named.items():
            if name not in self.required and parameter.default is not None:
                with suppress(TypeError, ValueError):  # A default that no JSON stands for stays in the function.
                    properties[name]["default"] = json.loads(as_json(parameter.default))
        required = [name for name in self._named if name in self.required]
        closed = {} if self._is_open else {"additionalProperties": False}
        return {"type": "object", "properties": properties, "required": required, **closed, **definitions}

    def converted(self, arguments: list[Any], keywords: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        if arguments:
            try:
                self._signature.bind(*arguments, **keywords)
            except TypeError as error:
                raise Misfit(str(error)) from None
            extra = arguments[len(self._positional) :]
            arguments = [*map(self._convert, self._positional, arguments), *extra]
        elif not self.required <= keywords.keys() <= self._named.keys() and (mismatch := self.mismatch(keywords)):
            raise Misfit(f"it {mismatch}")
        keywords = {name: self._convert(name, value) for name, value in keywords.items()}
        if self._unnamed and not arguments:
            arguments = [keywords.pop(name, self._named[name].default) for name in self._unnamed]
        return arguments, keywords

    def _convert(self, name: str, value: Any) -> Any:
        adapter = self._adapters.get(name)
        if adapter is None or (value is None and self._named[name].default is None):
            return value
        try:
            return adapter.validator.validate_python(value, strict=False)
        except ValidationError as error:
            first = error.errors()[0]
            raise Misfit(f"`{'.'.join(map(str, (name, *first['loc'])))}`: {first['msg']}") from None


def _scope_of(function: Callable[..., Any]) -> dict[str, Any]:
    """Where the names in its annotations are. A file that was run by its path is in no module."""
    plain = inspect.getattr_static(function, "__init__") if isinstance(function, type) else function
    module = sys.modules.get(getattr(function, "__module__", ""))
    return {**(vars(module) if module else {}), **getattr(inspect.unwrap(plain), "__globals__", {})}


def _adapter(parameter: inspect.Parameter, scope: dict[str, Any]) -> TypeAdapter[Any] | None:
    """None for a type that cannot be found, or that no JSON stands for. The value is then passed as it is."""
    if parameter.annotation is parameter.empty:
        return None
    try:
        holder = SimpleNamespace(__annotations__={"value": parameter.annotation})
        return TypeAdapter(get_type_hints(holder, scope, include_extras=True)["value"])
    except (NameError, AttributeError, SyntaxError, TypeError, PydanticUserError):
        return None


def _has_schema(adapter: TypeAdapter[Any]) -> bool:
    try:
        adapter.json_schema()
    except PydanticUserError:
        return False
    return True


def _as_data(value: object) -> Any:
    if isinstance(value, Mapping | sqlite3.Row):
        return dict(value)
    # A set has no order that a seed could fix, and the others would be guesses.
    if isinstance(value, Set | bytes | bytearray | Iterator):
        raise TypeError(f"it holds a {type(value).__name__}")
    return to_jsonable_python(value)


as_json = json.JSONEncoder(ensure_ascii=False, allow_nan=False, check_circular=False, default=_as_data).encode
