"""Carries a scenario's files inside a trace, and loads the scenario from them again."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from typing import Any

from scenario.scenarios import Scenario
from scenario.traces.records import Trace
from scenario_compiler.checks.run import analyse
from scenario_compiler.errors import CompileError
from scenario_compiler.files import Files
from scenario_compiler.host import call_digest
from scenario_compiler.program import Program, open_source
from scenario_compiler.values import Date, Value, freeze


def packed(program: Program) -> dict[str, Any]:
    own = f"source:{program.source.name}"
    return {key: _pack(value) for key, value in list(program.files.contents.items()) if key != own}


def _pack(value: Value) -> Value:
    """JSON has no dates, so one is `{"$date": text}`, and a key that begins with `$` gains another."""
    if isinstance(value, dict):
        return {f"${key}" if key.startswith("$") else key: _pack(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_pack(item) for item in value]
    return {"$date": str(value)} if isinstance(value, Date) else value


def _unpack(value: Value) -> Value:
    if isinstance(value, dict):
        return Date(value["$date"]) if "$date" in value else {k.removeprefix("$"): _unpack(v) for k, v in value.items()}
    return [_unpack(item) for item in value] if isinstance(value, list) else value


def scenario_of(trace: Trace) -> Scenario:
    """The scenario that made a trace. It reads no file, and its `extern fn`s give their recorded results."""
    files = Files({key: freeze(_unpack(value)) for key, value in trace.files.items()}, sealed=True)
    source = open_source(trace.file, files, trace.source)
    analysis = analyse(source, files)
    if analysis.report.failed:
        raise CompileError(analysis.report.diagnostics)
    results: dict[str, deque[Value]] = {}
    for digest, result in trace.externs:
        results.setdefault(digest, deque()).append(result)
    names = {digest.partition(":")[0] for digest in results}
    return Scenario(Program(analysis, source, files, {name: _recorded(name, results) for name in names}), trace.params)


def _recorded(name: str, results: dict[str, deque[Value]]) -> Callable[..., Value]:
    def function(*arguments: Value) -> Value:
        left = results.get(call_digest(name, list(arguments)))
        if not left:
            raise LookupError("the trace has no result for these arguments")
        return left.popleft() if len(left) > 1 else left[0]

    return function
