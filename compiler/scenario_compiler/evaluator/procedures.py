"""Compiles functions that have statements, and their calls."""

from __future__ import annotations

from scenario_compiler.analysis.sites import FN, SERVICES, Site
from scenario_compiler.analysis.symbols import Local, Symbol
from scenario_compiler.core.errors import Fault
from scenario_compiler.core.values import Opaque, Value
from scenario_compiler.evaluator.expressions import at, spread_record
from scenario_compiler.evaluator.frame import Code, Frame
from scenario_compiler.evaluator.state import State
from scenario_compiler.evaluator.statements import Compiler, Returned
from scenario_compiler.syntax import nodes


class _Failed(Exception):
    """Carries a function's `return fail(…)`, or a service's failure, past its callers to the tool's body."""

    def __init__(self, ending: Returned) -> None:
        self.ending = ending


def run_body(body: Code, frame: Frame, failure: type) -> object:
    """Runs a tool's body, which a function ends by returning a `failure`. Elsewhere that is a value like any other."""
    frame.context["failure"] = failure
    try:
        return body(frame)
    except _Failed as failed:
        return failed.ending
    finally:
        del frame.context["failure"]


class ProcedureCompiler(Compiler):
    def compile_Procedure(self, node: nodes.Procedure) -> Code:
        body, sources = self.block(node.body), self.analysis.sources
        named = {self.analysis.meanings.get(name) for name in node.find(nodes.Name)}
        own = [it for it in named if isinstance(it, Local) and not isinstance(sources[it][0], nodes.Parameter)]

        def run(frame: Frame) -> Value:
            for local in own:  # Or a `let` that does not run would keep its value from the last call.
                frame.locals.pop(local, None)
            ending = body(frame)
            if not isinstance(ending, Returned):
                return None
            if isinstance(ending.value, frame.context.get("failure", ())):
                raise _Failed(ending)
            return ending.value

        return run

    def compile_Call(self, node: nodes.Call) -> Code:
        if node in self.analysis.service_calls:
            return self._call_service(node, self.analysis.service_calls[node])
        call, site = super().compile_Call(node), self.analysis.fn_calls.get(node)
        if site is None or site is FN or site.role in ("body", "do"):
            return call
        function = self.analysis.meanings[node.callee]
        assert isinstance(function, Symbol)
        if not function.uses.edits:
            return call
        return at(node.span, lambda frame: _only_reading(call, frame, function.name.id, site))

    def _call_service(self, node: nodes.Call, service: str) -> Code:
        assert isinstance(node.callee, nodes.Field)
        method, arguments = node.callee.name.id, list(map(self.expression, node.arguments))
        keywords = {entry.name.id: self.expression(entry.value) for entry in node.keywords}
        spreads = list(map(self.expression, node.spreads))

        def call(frame: Frame) -> Value:
            listed, named = [code(frame) for code in arguments], {key: code(frame) for key, code in keywords.items()}
            for spread in spreads:
                named.update(spread_record(frame, spread(frame)))
            value, failure = frame.context[SERVICES](service, method, frame.weigh(listed), frame.weigh(named))
            if failure is None:
                return frame.weigh(value)
            if "failure" not in frame.context:
                raise Fault(f"`{service}.{method}` failed: {failure}", "only in a tool's body is that a failed reply")
            raise _Failed(Returned(frame.context["failure"](frame, failure), node.span))

        return at(node.span, call)

    def compile_Perform(self, node: nodes.Perform) -> Code:
        def drop(frame: Frame, value: Value) -> None:
            if isinstance(value, Opaque):
                raise Fault(f"this gives {value.noun}, which is never used", "`return` it from a tool")

        return at(node.span, drop, self.expression(node.value))


def _only_reading(call: Code, frame: Frame, name: str, site: Site) -> Value:
    """A function may fill lists and records of its own anywhere. Only running it shows whose they are."""
    if not hasattr(frame, "store"):  # There is no episode yet, and constants refuse changes.
        frame.store = State({})
    mark = frame.store.journal.mark()
    try:
        value = call(frame)
        if changes := frame.store.settle():
            hint = "have it change a copy, such as `{**record}` or `[*items]`"
            raise Fault(f"`{name}` changes `{changes[0].path[0]}`, which {site.noun} may only read", hint)
    except BaseException:
        frame.store.undo(mark)
        raise
    return value
