"""Carries a scenario's files into a trace, and makes the program again from them."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from scenario.traces.contents import LARGE, LargeFile, compact, pack, unpack
from scenario.traces.inner import shared_by
from scenario_compiler.checks.passes import analyse
from scenario_compiler.core.caches import Recent
from scenario_compiler.core.errors import CompileError, ScenarioError
from scenario_compiler.core.values import Value, freeze
from scenario_compiler.data.files import Files
from scenario_compiler.data.host import call_digest
from scenario_compiler.program.program import Program, open_source

if TYPE_CHECKING:
    from scenario.traces.records import Trace

# For each file that a trace has held, its `LargeFile`, or None if it is small.
_weighed: WeakKeyDictionary[Files, dict[str, LargeFile | None]] = WeakKeyDictionary()


def large_files(files: Files, keys: Iterable[str]) -> dict[str, LargeFile]:
    """Those of these files that are large. Each is walked and hashed only the first time."""
    known, found = _weighed.setdefault(files, {}), {}
    for key in keys:
        if key not in known:
            constant = files.contents[key]
            text = compact(pack(constant))
            known[key] = LargeFile(text, constant) if len(text) > LARGE else None
        if large := known[key]:
            found[key] = large
    return found


def program_in(trace: Trace) -> Program:
    """The program that made a trace. It reads no file, and its `extern fn`s give their recorded results."""
    if trace.lacks:
        raise ScenarioError(
            f"The trace of {trace.scenario}, seed {trace.seed}, lacks {', '.join(trace.lacks)}. The line that held it "
            "is missing, or has been edited or had its keys sorted. Read the file as it was written, or replay with "
            "--scenario FILE."
        )
    if trace.externs:  # Their results are the episode's own, and are used up.
        return _Rebuilt(trace).program
    return shared_by(trace).programs.of(trace)


class Programs:
    """Compiles a source once for all the traces of a file that agree on the files that they have in common."""

    def __init__(self) -> None:
        self._recent: Recent[deque[_Rebuilt]] = Recent(32)

    def of(self, trace: Trace) -> Program:
        editions = self._recent.get((trace.file, trace.source), lambda: deque(maxlen=4))
        rebuilt = next((edition for edition in list(editions) if edition.agrees(trace)), None)
        if rebuilt is None:
            editions.append(rebuilt := _Rebuilt(trace))
        rebuilt.add(trace)
        return rebuilt.program


class _Rebuilt:
    def __init__(self, trace: Trace) -> None:
        self._files = files = Files(sealed=True)
        self._marks: dict[str, str] = {}
        self.add(trace)
        source = open_source(trace.file, files, trace.source)
        analysis = analyse(source, files, trace.params)
        if analysis.report.failed:
            raise CompileError(analysis.report.diagnostics)
        self.program = Program(analysis, source, files, _recorded_functions(trace))

    def agrees(self, trace: Trace) -> bool:
        chosen = self.program.analysis.path_params
        return all(trace.params.get(name, value) == value for name, value in chosen.items()) and all(
            self._marks[key] == _mark(trace, key) for key in trace.files if key in self._marks
        )

    def add(self, trace: Trace) -> None:
        for key, value in trace.files.items():
            if key not in self._marks:
                if large := shared_by(trace).file(key, value):
                    _weighed.setdefault(self._files, {})[key] = large
                self._files.contents[key] = large.constant if large else freeze(unpack(value))
                self._marks[key] = _mark(trace, key)


def _mark(trace: Trace, key: str) -> str:
    """Equal for equal files. Python's `==` would take 1 for 1.0, and pass over the order of keys."""
    large = shared_by(trace).file(key, trace.files[key])
    return large.digest if large else compact(trace.files[key])


def _recorded_functions(trace: Trace) -> dict[str, Callable[..., Any]]:
    results: dict[str, deque[Value]] = {}
    for digest, result in trace.externs:
        results.setdefault(digest, deque()).append(result)
    names = {digest.partition(":")[0] for digest in results}
    return {name: _recorded(name, results) for name in names}


def _recorded(name: str, results: dict[str, deque[Value]]) -> Callable[..., Value]:
    def function(*arguments: Value) -> Value:
        left = results.get(call_digest(name, list(arguments)))
        if not left:
            raise LookupError("the trace has no result for these arguments")
        return left.popleft() if len(left) > 1 else left[0]

    return function
