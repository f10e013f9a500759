"""The form in which a trace holds a file. A large one is prepared once, and shared by the traces that use it."""

from __future__ import annotations

import json
from collections.abc import Callable
from functools import cached_property
from hashlib import sha256
from typing import Any, NoReturn

from scenario_compiler.core.values import Date, Value, freeze

LARGE = 64 * 1024
"""Bytes of JSON. A file past this is written once in a trace file, and a first state past it is not written."""

compact: Callable[[Any], str] = json.JSONEncoder(allow_nan=False, separators=(",", ":")).encode


def digest_of(text: str) -> str:
    return sha256(text.encode()).hexdigest()


def is_large(value: Value) -> bool:
    """Whether its JSON is past `LARGE`, roughly. It looks at no more of the value than that."""
    size, pending = 0, [value]
    while pending and size <= LARGE:
        item = pending.pop()
        if isinstance(item, (list, dict)):
            size += 2 + len(item)
            if size <= LARGE:
                pending += [*item, *item.values()] if isinstance(item, dict) else item
        else:
            size += len(item) + 3 if isinstance(item, str) else len(str(item))
    return size > LARGE


def _refuse(*_: Any, **__: Any) -> NoReturn:
    raise TypeError("Traces share their large files and states, so this cannot be changed: use copy.deepcopy() first.")


class SharedRecord(dict[str, Any]):
    """It cannot be changed, since that would change other traces. A copy of it is a plain dict."""

    __slots__ = ()
    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


class SharedList(list[Any]):
    """It cannot be changed, since that would change other traces. A copy of it is a plain list."""

    __slots__ = ()
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse
    append = clear = extend = insert = pop = remove = reverse = sort = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


def _shared(value: Any) -> Any:
    if isinstance(value, dict):
        return SharedRecord({key: _shared(item) for key, item in value.items()})
    return SharedList(map(_shared, value)) if isinstance(value, list) else value


def pack(value: Value) -> Any:
    """JSON has no dates, so one is `{"$date": text}`, and a key that begins with `$` gains another."""
    if isinstance(value, dict):
        return {f"${key}" if key.startswith("$") else key: pack(item) for key, item in value.items()}
    if isinstance(value, list):
        return [pack(item) for item in value]
    return {"$date": str(value)} if isinstance(value, Date) else value


def unpack(value: Any) -> Value:
    if isinstance(value, dict):
        return Date(value["$date"]) if "$date" in value else {k.removeprefix("$"): unpack(v) for k, v in value.items()}
    return [unpack(item) for item in value] if isinstance(value, list) else value


class LargeFile:
    def __init__(self, text: str, constant: Value = None) -> None:
        self.text = text
        """Its packed content, as JSON."""
        self.digest = digest_of(text)
        self.folds: dict[object, dict[int, Any]] = {}
        """What `first_states` has worked out from each part of `constant`."""
        if constant is not None:
            self.constant = constant

    @cached_property
    def packed(self) -> Any:
        """As `Trace.files` has it."""
        return _shared(json.loads(self.text))

    @cached_property
    def constant(self) -> Value:
        """As a scenario's code reads it."""
        return freeze(unpack(self.packed))
