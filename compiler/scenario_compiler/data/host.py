"""What lies outside a scenario's code: its files, and the Python functions that `extern fn` names."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from hashlib import blake2b
from typing import Any, TypeAlias

from scenario_compiler.core.diagnostics import Span
from scenario_compiler.core.errors import Fault
from scenario_compiler.core.values import Value, measure, plain, to_json
from scenario_compiler.data.files import Files, data_key

Functions: TypeAlias = Mapping[str, Callable[..., Any]]


class Unanswered(Exception):
    """The runtime gave up waiting for a function, which is no fault of the scenario's code."""


def call_digest(name: str, arguments: list[Value]) -> str:
    return f"{name}:{blake2b(to_json(arguments).encode('utf-8', 'surrogatepass'), digest_size=8).hexdigest()}"


class Host:
    __slots__ = ("calls", "files", "functions", "read")

    def __init__(self, files: Files, functions: Functions) -> None:
        self.files = files
        self.functions = functions
        self.calls: list[tuple[str, Value]] = []  # Each extern call's digest and result, so that a trace can replay it.
        self.read: dict[str, None] = {}  # The keys of the files that its code has read, which a trace must hold.

    def data(self, how: str, name: str, named_at: Span, encoding: str | None) -> Value:
        key = data_key(how, name, named_at, encoding)
        content = self.files.under(key)
        self.read[key] = None
        return content

    def call(self, name: str, arguments: list[Value]) -> Value:
        if name not in self.functions:
            hint = f'pass `functions={{"{name}": …}}` to `load`, or `--functions FILE.py` on the command line'
            raise Fault(f"the extern fn `{name}` is not bound", hint)
        measure(arguments)
        given = plain(arguments)
        digest = call_digest(name, given)
        try:
            result = self.functions[name](*given)
        except Unanswered:
            raise
        except Exception as error:
            raise Fault(f"the extern fn `{name}` raised {type(error).__name__}: {error}") from error
        try:
            text = json.dumps(result, allow_nan=False)
        except (TypeError, ValueError, RecursionError) as error:
            raise Fault(f"the extern fn `{name}` must return plain data: {error}") from None
        self.calls.append((digest, json.loads(text)))
        return json.loads(text)
