"""Loads the scenario that made a trace, from the files in that trace."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable

from scenario.api.scenarios import Scenario
from scenario.traces.records import Trace
from scenario.traces.sources import unpack
from scenario_compiler.checks.passes import analyse
from scenario_compiler.core.errors import CompileError
from scenario_compiler.core.values import Value, freeze
from scenario_compiler.data.files import Files
from scenario_compiler.data.host import call_digest
from scenario_compiler.program.program import Program, open_source


def scenario_of(trace: Trace) -> Scenario:
    """The scenario that made a trace. It reads no file, and its `extern fn`s give their recorded results."""
    files = Files({key: freeze(unpack(value)) for key, value in trace.files.items()}, sealed=True)
    source = open_source(trace.file, files, trace.source)
    analysis = analyse(source, files, trace.params)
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
