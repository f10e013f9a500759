"""Compiles statements to closures. A closure gives None to go on, or says how its block ends."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from scenario_compiler.analysis.symbols import Local, Symbol
from scenario_compiler.core.diagnostics import Span
from scenario_compiler.core.errors import Fault, PastLimit
from scenario_compiler.core.values import FrozenList, FrozenRecord, Value, describe
from scenario_compiler.evaluator import operators
from scenario_compiler.evaluator.expressions import ExpressionCompiler, at, constant
from scenario_compiler.evaluator.frame import Code, Frame
from scenario_compiler.evaluator.state import Container
from scenario_compiler.evaluator.views import ListView, RecordView
from scenario_compiler.syntax import nodes


class Returned(NamedTuple):
    value: Value
    span: Span


BREAK, CONTINUE = object(), object()
_RECORDS, _LISTS = (dict, RecordView), (list, ListView)  # Those that can be changed.

Place: TypeAlias = Callable[[Frame], tuple[Container, Value]]


def block_cost(body: list[nodes.Statement]) -> int:
    return 1 + sum(1 for statement in body for _ in statement.find(nodes.Node)) // 16


class Compiler(ExpressionCompiler):
    def block(self, body: list[nodes.Statement]) -> Code:
        statements = [self.statement(node) for node in body]
        if len(statements) == 1:
            return statements[0]

        def run(frame: Frame) -> object:
            for statement in statements:
                ending = statement(frame)
                if ending is not None:
                    return ending
            return None

        return run

    def statement(self, node: nodes.Statement) -> Code:
        code: Code = getattr(self, f"compile_{type(node).__name__}")(node)
        return code

    def compile_Let(self, node: nodes.Let) -> Code:
        bind, value = self.binder(node.pattern), self.expression(node.value)
        return lambda frame: bind(frame, value(frame))

    def compile_If(self, node: nodes.If) -> Code:
        branches = [(self.expression(branch.condition), self.block(branch.body)) for branch in node.branches]
        otherwise = self.block(node.otherwise)

        def run(frame: Frame) -> object:
            for condition, body in branches:
                if condition(frame):
                    return body(frame)
            return otherwise(frame)

        return run

    def loop_items(self, node: nodes.For) -> Code:
        def copied(frame: Frame, value: Value) -> list[Value]:
            items = operators.items_of(frame, value)
            frame.spend(len(items) // 16)
            return list(items)  # The body may change the list.

        return at(node.items.span, copied, self.expression(node.items))

    def compile_For(self, node: nodes.For) -> Code:
        bind, body, steps = self.binder(node.pattern), self.block(node.body), block_cost(node.body)

        def run(frame: Frame, items: list[Value]) -> object:
            for item in items:
                frame.spend(steps)
                bind(frame, item)
                ending = body(frame)
                if ending is BREAK:
                    break
                if isinstance(ending, Returned):
                    return ending
            return None

        return at(node.span, run, self.loop_items(node))

    def compile_Break(self, node: nodes.Break) -> Code:
        return constant(BREAK)

    def compile_Continue(self, node: nodes.Continue) -> Code:
        return constant(CONTINUE)

    def compile_Return(self, node: nodes.Return) -> Code:
        value = self._optional(node.value)
        return lambda frame: Returned(value(frame), node.span)

    def compile_Show(self, node: nodes.Show) -> Code:
        return lambda frame: frame.context.__setitem__("show", node.name.id)

    def compile_Given(self, node: nodes.Given) -> Code:
        return lambda frame: frame.context["given"]

    def compile_Delete(self, node: nodes.Delete) -> Code:
        place = self._place(node.target)

        def run(frame: Frame) -> None:
            container, key = place(frame)
            if isinstance(container, list):
                frame.spend(len(container) // 16)
            elif key not in container:
                raise operators.missing_field(container, key)
            frame.store.remove(container, key)

        return at(node.span, run)

    def compile_Assign(self, node: nodes.Assign) -> Code:
        value, operation = self.expression(node.value), operators.ARITHMETIC.get(node.op[:-1])
        meaning = self.analysis.meanings.get(node.target)

        def updated(frame: Frame, old: Value) -> Value:
            """`old` itself, when a list has grown in place."""
            assert operation
            more = value(frame)
            if node.op == "+=" and type(old) in _LISTS and isinstance(more, list):
                frame.make_items(len(more))
                frame.store.extend(old, frame.weigh(list(more)))
                return old
            return operation(frame, old, more)

        if isinstance(meaning, Local):
            bind, current = self.binder(node.target), self.expression(node.target)
            return at(
                node.span, lambda frame: bind(frame, updated(frame, current(frame)) if operation else value(frame))
            )
        if meaning == "clock":
            return at(node.span, lambda f: _set_clock(f, updated(f, f.context["clock"]) if operation else value(f)))
        place = self._place(node.target)

        def assign(frame: Frame) -> None:
            new = value(frame)
            frame.store.put(*place(frame), frame.weigh(new))

        def update(frame: Frame) -> None:
            container, key = place(frame)
            old = operators.index(container, key)
            new = updated(frame, old)
            if new is not old:  # A function in the value may have shortened the list.
                frame.store.put(*_locate(container, key), frame.weigh(new))

        return at(node.span, update if operation else assign)

    def _place(self, target: nodes.Expr) -> Place:
        if isinstance(target, nodes.Name):
            symbol = self.analysis.meanings[target]
            assert isinstance(symbol, Symbol)
            return lambda frame: (frame.state, symbol.key)
        assert isinstance(target, (nodes.Field, nodes.Index))
        owner = self.expression(target.owner)
        key = self.expression(target.key) if isinstance(target, nodes.Index) else constant(target.name.id)
        return lambda frame: _locate(owner(frame), key(frame))


def _locate(owner: Value, key: Value) -> tuple[Container, Value]:
    if type(owner) in _RECORDS:
        return owner, operators.record_key(key)
    if type(owner) in _LISTS:
        return owner, operators.position(owner, key)
    if isinstance(owner, (FrozenList, FrozenRecord)):
        raise Fault(
            "this is part of a constant, so it cannot change", "change a copy, such as `{**record}` or `[*items]`"
        )
    raise Fault(f"cannot change a part of {describe(owner)}")


def _set_clock(frame: Frame, time: Value) -> None:
    if not isinstance(time, (int, float)) or time < frame.context["clock"]:
        raise Fault("the clock only moves forward, by a number of seconds")
    if time > 1e300:
        raise PastLimit("the clock is past its limit of 1e300 seconds")
    frame.context["clock"] = time
