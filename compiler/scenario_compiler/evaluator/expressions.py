"""Compiles an expression to a closure. There is one `compile_` method for each node."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from scenario_compiler.analysis.builtins import Builtin
from scenario_compiler.analysis.findings import Analysis
from scenario_compiler.analysis.sites import TASK_DEFAULTS
from scenario_compiler.analysis.symbols import Local, Symbol
from scenario_compiler.core.diagnostics import Span
from scenario_compiler.core.errors import EvaluationError, Fault, LimitError, PastLimit
from scenario_compiler.core.values import Entity, Value, describe, to_text
from scenario_compiler.evaluator import operators
from scenario_compiler.evaluator.arguments import as_record, converter, takes_as_is
from scenario_compiler.evaluator.frame import Code, Frame
from scenario_compiler.evaluator.history import with_results
from scenario_compiler.evaluator.phrasings import compile_phrase
from scenario_compiler.syntax import nodes
from scenario_compiler.syntax.phrasings import read_phrasing

Binder = Callable[[Frame, Value], None]


def placed(fault: Fault, span: Span) -> EvaluationError:
    error = (LimitError if isinstance(fault, PastLimit) else EvaluationError)(span, fault.message, fault.hint)
    error.__cause__ = fault.__cause__
    error.__suppress_context__ = True
    return error


def at(span: Span, work: Callable[..., Value], *codes: Code) -> Code:
    """Code that gives `work` the frame and the values of `codes`, and gives its faults their place."""

    count = len(codes)
    first, second = (*codes, work, work)[:2]

    def run(frame: Frame) -> Value:
        try:
            # The common counts are spelled out, because a comprehension costs a call of its own.
            if count == 0:
                return work(frame)
            if count == 1:
                return work(frame, first(frame))
            if count == 2:
                return work(frame, first(frame), second(frame))
            return work(frame, *[code(frame) for code in codes])
        except Fault as fault:
            raise placed(fault, span) from fault.__cause__

    return run


def cost(node: nodes.Node) -> int:
    """The steps that one pass over some code counts for."""
    return 1 + (node.span.end - node.span.start) // 64


def constant(value: Value) -> Code:
    return lambda frame: value


class ExpressionCompiler:
    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self._compiled: dict[nodes.Expr, Code] = {}

    def expression(self, node: nodes.Expr) -> Code:
        if node not in self._compiled:
            self._compiled[node] = getattr(self, f"compile_{type(node).__name__}")(node)
        return self._compiled[node]

    def _optional(self, node: nodes.Expr | None) -> Code:
        return self.expression(node) if node else constant(None)

    def local(self, name: nodes.Node) -> Local:
        local = self.analysis.meanings[name]
        assert isinstance(local, Local)
        return local

    def binder(self, pattern: nodes.Expr) -> Binder:
        if isinstance(pattern, nodes.Name):
            local = self.local(pattern)
            return lambda frame, value: frame.locals.__setitem__(local, value)
        assert isinstance(pattern, nodes.ListOf)
        parts = [self.binder(item) for item in pattern.items]

        def unpack(frame: Frame, value: Value) -> None:
            if not isinstance(value, list) or len(value) != len(parts):
                found = f"a list of {len(value)}" if isinstance(value, list) else describe(value)
                hint = "loop over `items(record)` for a record's keys and values"
                raise EvaluationError(pattern.span, f"cannot unpack {found} into {len(parts)} names", hint)
            for part, item in zip(parts, value, strict=True):
                part(frame, item)

        return unpack

    # Values

    def compile_Literal(self, node: nodes.Literal) -> Code:
        return constant(node.value)

    def compile_FString(self, node: nodes.FString) -> Code:
        def join(frame: Frame, *texts: str) -> str:
            frame.make_text(sum(map(len, texts)))
            return "".join(texts)

        return at(node.span, join, *[constant(p) if isinstance(p, str) else self._hole(p) for p in node.parts])

    def _hole(self, hole: nodes.Hole) -> Code:
        value = self.expression(hole.value)
        if hole.spec or hole.conversion:
            spec = self.expression(hole.spec) if hole.spec else constant("")
            return at(hole.span, operators.formatted, value, constant(hole.conversion), spec)

        def fill(frame: Frame) -> str:
            try:
                found = value(frame)
                if type(found) is str:  # It is paid for when the whole is joined.
                    return found
                return found.name if type(found) is Entity else to_text(frame.weigh(found))
            except Fault as fault:
                raise placed(fault, hole.span) from fault.__cause__

        return fill

    def compile_Name(self, node: nodes.Expr) -> Code:
        meaning = self.analysis.meanings[node]
        if isinstance(meaning, Symbol):
            key = meaning.key
            return (lambda frame: frame.state[key]) if meaning.kind == "state" else lambda frame: frame.values[key]
        if meaning == "task":
            return lambda frame: {k: frame.values.get(f"task.{k}", default) for k, default in TASK_DEFAULTS.items()}
        if meaning == "history":
            return lambda frame: with_results(frame.context["history"])
        if isinstance(meaning, str):
            return lambda frame: frame.context[meaning]
        local = self.local(node)

        def read(frame: Frame) -> Value:
            try:
                return frame.locals[local]
            except KeyError:
                raise EvaluationError(node.span, f"`{local.name.id}` has no value: its `let` did not run") from None

        return read

    def compile_ListOf(self, node: nodes.ListOf) -> Code:
        spread = [isinstance(item, nodes.Spread) for item in node.items]

        def build(frame: Frame, *values: Value) -> list[Value]:
            built: list[Value] = []
            for value, is_spread in zip(values, spread, strict=True):
                built += operators.items_of(frame, value) if is_spread else (value,)
                if is_spread:
                    frame.make_items(len(built))
            frame.spend(len(values))
            return built

        return at(node.span, build, *map(self.expression, node.items))

    def compile_Spread(self, node: nodes.Spread) -> Code:
        return self.expression(node.value)

    def compile_RecordOf(self, node: nodes.RecordOf) -> Code:
        pairs = [
            (self._key(p.key) if isinstance(p, nodes.Pair) else None, self.expression(p.value)) for p in node.pairs
        ]

        def build(frame: Frame) -> dict[str, Value]:
            frame.spend(1 + len(pairs))
            record: dict[str, Value] = {}
            for key, value in pairs:
                if key:
                    name = key(frame)
                    record[name] = value(frame)
                else:
                    record.update(spread_record(frame, value(frame)))
            return record

        return at(node.span, build)

    def _key(self, node: nodes.Expr) -> Code:
        if isinstance(node, nodes.Literal) and isinstance(node.value, str):
            return self.expression(node)
        return at(node.span, lambda frame, key: operators.record_key(key), self.expression(node))

    # Comprehensions

    def passes(self, clauses: list[nodes.Clause], steps: int) -> Callable[[Frame], Iterator[None]]:
        """Yields once for each pass of the clauses, with their names bound."""
        clause = clauses[0]
        items = at(clause.items.span, operators.items_of, self.expression(clause.items))
        bind, conditions = self.binder(clause.pattern), [self.expression(c) for c in clause.conditions]
        inner = self.passes(clauses[1:], steps) if clauses[1:] else None

        def run(frame: Frame) -> Iterator[None]:
            for item in items(frame):
                frame.spend(steps)
                bind(frame, item)
                for condition in conditions:
                    if not condition(frame):
                        break
                else:
                    yield from inner(frame) if inner else (None,)

        return run

    def _generator(self, node: nodes.ListFor) -> Code:
        passes, item = self.passes(node.clauses, cost(node)), self.expression(node.item)
        return lambda frame: (item(frame) for _ in passes(frame))

    def compile_ListFor(self, node: nodes.ListFor) -> Code:
        return at(node.span, lambda frame, items: list(items), self._generator(node))

    def compile_RecordFor(self, node: nodes.RecordFor) -> Code:
        passes, key, value = self.passes(node.clauses, 1 + cost(node)), self._key(node.key), self.expression(node.value)
        return at(node.span, lambda frame: {key(frame): value(frame) for _ in passes(frame)})

    # Operators

    def compile_Unary(self, node: nodes.Unary) -> Code:
        operand = self.expression(node.operand)
        if node.op == "not":
            return lambda frame: not operand(frame)
        return at(node.span, lambda frame, value: operators.signed(node.op, value), operand)

    def _chain(self, node: nodes.Arithmetic | nodes.Compare, table: dict[str, operators.Operator]) -> Any:
        first, *rest = map(self.expression, node.operands)
        return first, [(table[op], operand) for op, operand in zip(node.ops, rest, strict=True)]

    def compile_Arithmetic(self, node: nodes.Arithmetic) -> Code:
        first, rest = self._chain(node, operators.ARITHMETIC)

        def run(frame: Frame) -> Value:
            value = first(frame)
            try:
                for operation, operand in rest:
                    value = operation(frame, value, operand(frame))
            except Fault as fault:
                raise placed(fault, node.span) from None
            return value

        return run

    def compile_Compare(self, node: nodes.Compare) -> Code:
        first, rest = self._chain(node, operators.COMPARISONS)

        def run(frame: Frame) -> bool:
            left = first(frame)
            try:
                for operation, operand in rest:
                    right = operand(frame)
                    if not operation(frame, left, right):
                        return False
                    left = right
            except Fault as fault:
                raise placed(fault, node.span) from None
            return True

        return run

    def compile_Logic(self, node: nodes.Logic) -> Code:
        *leading, last = map(self.expression, node.operands)
        decisive = node.op == "or"

        def run(frame: Frame) -> Value:
            for operand in leading:
                value = operand(frame)
                if bool(value) is decisive:
                    return value
            return last(frame)

        return run

    def compile_Conditional(self, node: nodes.Conditional) -> Code:
        then, condition, otherwise = map(self.expression, (node.then, node.condition, node.otherwise))
        return lambda frame: then(frame) if condition(frame) else otherwise(frame)

    def compile_Range(self, node: nodes.Range) -> Code:
        return at(node.span, operators.inclusive_range, self.expression(node.low), self.expression(node.high))

    def compile_Field(self, node: nodes.Field) -> Code:
        if node in self.analysis.meanings:
            return self.compile_Name(node)
        name = node.name.id
        if self.analysis.meanings.get(node.owner) == "task":
            return constant(TASK_DEFAULTS[name])
        owner = self.expression(node.owner)

        def run(frame: Frame) -> Value:
            try:
                return operators.field(owner(frame), name)
            except Fault as fault:
                raise placed(fault, node.span) from None

        return run

    def compile_Index(self, node: nodes.Index) -> Code:
        owner, key = self.expression(node.owner), self.expression(node.key)

        def run(frame: Frame) -> Value:
            try:
                return operators.index(owner(frame), key(frame))
            except Fault as fault:
                raise placed(fault, node.span) from None

        return run

    def compile_Slice(self, node: nodes.Slice) -> Code:
        return at(node.span, operators.sliced, *map(self._optional, (node.owner, node.start, node.stop, node.step)))

    # Calls

    def compile_Call(self, node: nodes.Call) -> Code:
        meaning = self.analysis.meanings[node.callee]
        if isinstance(meaning, Builtin):
            return self._call_builtin(node, meaning)
        assert isinstance(meaning, Symbol) and isinstance(meaning.node, nodes.Fn)
        return self._call_fn(node, meaning.node)

    def _argument(self, builtin: Builtin, name: str, node: nodes.Expr) -> Code:
        annotation = builtin.annotation(name)
        if annotation == "Code":
            return constant(self.expression(node))
        if annotation == "Phrasing":
            return compile_phrase(read_phrasing(node), self._hole)
        if annotation == "Stream" and isinstance(node, nodes.ListFor) and node.lazy:
            return self._generator(node)
        code, convert = self.expression(node), converter(builtin, name)
        if convert is None or (isinstance(node, nodes.Literal) and takes_as_is(builtin, name, node.value)):
            return code

        def run(frame: Frame) -> Value:
            try:
                return convert(frame, code(frame))
            except Fault as fault:
                raise placed(fault, node.span) from None

        return run

    def _call_builtin(self, node: nodes.Call, builtin: Builtin) -> Code:
        function, span = builtin.function, node.span
        arguments = [self._argument(builtin, builtin.name_at(n), value) for n, value in enumerate(node.arguments)]
        keywords = {
            # Open keywords are the author's field names, not parameters.
            entry.name.id: self._argument(builtin, "" if builtin.open_keywords else entry.name.id, entry.value)
            for entry in node.keywords
        }
        if builtin.wants_place:
            arguments.insert(0, constant(span))
        if not keywords:
            return at(span, function, *arguments)

        def call(frame: Frame, *values: Value) -> Value:
            named = {}
            for name, code in keywords.items():
                named[name] = code(frame)
            return function(frame, *values, **named)

        return at(span, call, *arguments)

    def _call_fn(self, node: nodes.Call, fn: nodes.Fn) -> Code:
        names = [parameter.name.id for parameter in fn.parameters]
        given = dict(zip(names, node.arguments, strict=False)) | {entry.name.id: entry.value for entry in node.keywords}
        given |= {p.name.id: p.default for p in fn.parameters if p.default and p.name.id not in given}
        slots = {parameter.name.id: self.local(parameter.name) for parameter in fn.parameters}
        steps, bound = 4 + cost(fn), [slots[name] for name in given]

        def call(frame: Frame, *values: Value) -> Value:
            frame.spend(steps)
            if fn.body is None:
                arguments = dict(zip(given, values, strict=True))
                return frame.weigh(frame.host.call(fn.name.id, [frame.weigh(arguments[name]) for name in names]))
            frame.locals.update(zip(bound, values, strict=False))
            try:
                return self.expression(fn.body)(frame)
            except RecursionError:
                raise PastLimit("these calls are past the nesting limit") from None

        return at(node.span, call, *map(self.expression, given.values()))


def spread_record(frame: Frame, value: Value) -> dict[str, Value]:
    record = as_record(frame, value)
    if record is None:
        raise Fault(f"`**` spreads a record, not {describe(value)}")
    frame.make_items(len(record))
    return record
