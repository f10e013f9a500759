"""Infers the type of each expression, and reports what cannot work. There is one `of_` method for each node."""

from __future__ import annotations

from functools import cached_property

from scenario_compiler.analysis import types as t
from scenario_compiler.analysis.builtins import Builtin
from scenario_compiler.analysis.findings import Analysis
from scenario_compiler.analysis.report import listed
from scenario_compiler.analysis.symbols import Local, Symbol
from scenario_compiler.analysis.types import ANY, Type
from scenario_compiler.checks import operators, signatures
from scenario_compiler.checks.literals import text_of
from scenario_compiler.checks.variables import Variables
from scenario_compiler.core.diagnostics import Span
from scenario_compiler.syntax import nodes

_DATE_FIELDS = ("year", "month", "day")
_WHOLE = t.kinds("int bool")
_SEQUENCES = t.kinds("list text date")


class Inference:
    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self.report = analysis.report
        self.types = analysis.types
        self.depth = 0
        self._gains_fields = False
        self.variables = Variables(analysis, self)

    def of(self, node: nodes.Expr) -> Type:
        if type(node) is nodes.Literal:
            return t.OF_CLASS[type(node.value)]
        found = self.types.get(node)
        if found is None:
            self.depth += 1
            found = self.types[node] = getattr(self, f"of_{type(node).__name__}")(node)
            self.depth -= 1
        return found

    def need(self, node: nodes.Expr, wanted: frozenset[str], message: str, hint: str | None = None) -> Type:
        """The type of `node`, which must be of one of these kinds. `{}` in the message stands for what it is."""
        found = self.of(node)
        if not found.cannot_be(wanted):
            return found
        self.report.error(node.span, message.replace("{}", found.noun), hint)
        return ANY

    def loop(self, node: nodes.For | nodes.Clause) -> None:
        items = self.of(node.items)
        hint = "count with `range(n)` or `1..n`" if "int" in items.kinds else None
        self.need(node.items, t.ITERABLE, "cannot loop over {}", hint)
        hint = "loop over `items(record)` for a record's keys and values" if "record" in items.kinds else None
        self.unpack(node.pattern, items.each, hint)

    def unpack(self, pattern: nodes.Expr, value: Type, hint: str | None = None) -> None:
        if isinstance(pattern, nodes.ListOf) and value.cannot_be(t.LIST.kinds):
            self.report.error(pattern.span, f"cannot unpack {value.noun} into {len(pattern.items)} names", hint)

    def clauses(self, clauses: list[nodes.Clause]) -> None:
        for clause in clauses:
            self.loop(clause)
            for condition in clause.conditions:
                self.of(condition)

    # Values

    def of_Name(self, node: nodes.Expr) -> Type:
        meaning = self.analysis.meanings.get(node)
        if isinstance(meaning, Local):
            return self.variables.local(meaning)
        if isinstance(meaning, Symbol):
            return ANY if meaning.kind == "fn" else self.variables.symbol(meaning)
        return self.variables.context(meaning, node) if isinstance(meaning, str) else ANY

    def of_FString(self, node: nodes.FString) -> Type:
        for part in node.parts:
            if isinstance(part, nodes.Hole):
                self.need(part.value, t.DATA, "{} is not data, so it cannot be part of a text")
                if part.spec:
                    self.of(part.spec)
        return t.TEXT

    def of_Spread(self, node: nodes.Spread) -> Type:
        return self.need(node.value, t.ITERABLE, "`*` spreads a list, not {}").each

    def of_ListOf(self, node: nodes.ListOf) -> Type:
        items = list(map(self.of, node.items))
        is_tuple = node.span.source.text[node.span.start] == "(" and 0 < len(items) <= 8
        if is_tuple and not any(isinstance(item, nodes.Spread) for item in node.items):
            return t.tuple_of(*items)
        return t.list_of(t.join(items))

    def of_RecordOf(self, node: nodes.RecordOf) -> Type:
        parts: list[Type] = []
        fields: dict[str, Type] = {}
        for pair in node.pairs:
            if isinstance(pair, nodes.Spread):
                spread = self.need(pair.value, t.kinds("record entity"), "`**` spreads a record, not {}")
                parts.append(
                    t.record_of(spread.fields, spread.rest) if _is_described(spread) and spread.fields else t.RECORD
                )
            elif (key := text_of(pair.key)) is not None:
                fields[key] = self.of(pair.value)
            else:
                self._key(pair.key)
                parts.append(t.record_of({}, self.of(pair.value)))
        # An empty record stands for one that is yet to be filled, so nothing is known of its fields.
        return t.join([*parts, t.record_of(fields, None if node.pairs else t.NOTHING)])

    def _key(self, node: nodes.Expr) -> None:
        self.need(node, t.NUMERIC | t.TEXTUAL | {"entity"}, "a record's key must be text or a number, not {}")

    def of_ListFor(self, node: nodes.ListFor) -> Type:
        self.clauses(node.clauses)
        return t.list_of(self.of(node.item))

    def of_RecordFor(self, node: nodes.RecordFor) -> Type:
        self.clauses(node.clauses)
        self._key(node.key)
        return t.record_of({}, self.of(node.value))

    # Operators

    def of_Unary(self, node: nodes.Unary) -> Type:
        if node.op == "not":
            self.of(node.operand)
            return t.BOOL
        found = self.need(node.operand, t.NUMERIC, f"`{node.op}` cannot take {{}}")
        return found if found.kinds <= t.NUMBER.kinds else t.NUMBER

    def of_Arithmetic(self, node: nodes.Arithmetic) -> Type:
        found = self.of(node.operands[0])
        for op, operand in zip(node.ops, node.operands[1:], strict=True):
            found = self.operation(op, found, self.of(operand), node.operands[0].span.to(operand.span))
        return found

    def operation(self, op: str, left: Type, right: Type, span: Span) -> Type:
        found = operators.arithmetic(op.removesuffix("="), left, right)
        if found is None:
            self._mismatch(op, left, right, span)
        return found or ANY

    def _mismatch(self, op: str, left: Type, right: Type, span: Span) -> None:
        hint = operators.hint(op[0] if op in ("+=", "-=") else op, left, right)
        if hint and op == "+=":
            hint = hint.replace("xs + [", "xs += [")
        self.report.error(span, f"`{op}` cannot take {left.noun} and {right.noun}", hint)

    def of_Compare(self, node: nodes.Compare) -> Type:
        for op, left, right in zip(node.ops, node.operands, node.operands[1:], strict=False):
            first, second, span = self.of(left), self.of(right), left.span.to(right.span)
            if not operators.can_compare(op, first, second):
                self._mismatch(op, first, second, span)
            elif not self.analysis.is_own(node):
                continue
            elif op in ("==", "!="):
                if not operators.can_be_equal(first, second):
                    self.report.warning(span, f"this compares {first.noun} with {second.noun}, which are never equal")
                self._among(left, second)
                self._among(right, first)
            elif op in ("in", "not in"):
                self._among(left, second.each)
                for item in right.items if isinstance(right, nodes.ListOf) else ():
                    self._among(item, first)
        return t.BOOL

    def _among(self, node: nodes.Expr, other: Type) -> None:
        """A misspelt name in a comparison is no error when it runs. It is only ever false."""
        text = text_of(node)
        if text and other.choices is not None and text not in other.choices and other.kinds <= {"text", "null"}:
            known = f"it is one of {listed(sorted(other.choices))}" if 0 < len(other.choices) <= 12 else None
            hint = self.report.suggestion(text, other.choices) or known
            self.report.warning(node.span, f"the other side of this comparison is never `{text[:80]}`", hint)

    def of_Logic(self, node: nodes.Logic) -> Type:
        return t.join(list(map(self.of, node.operands)))

    def of_Conditional(self, node: nodes.Conditional) -> Type:
        self.of(node.condition)
        return t.join([self.of(node.then), self.of(node.otherwise)])

    def of_Given(self, node: nodes.Given) -> Type:
        return {"field": t.TEXT, "toggle": t.BOOL}.get(node.role, ANY)

    def of_Range(self, node: nodes.Range) -> Type:
        for end in (node.low, node.high):
            self.need(end, _WHOLE, "a range needs two ints, not {}", "compare with `a <= x <= b`")
        return t.list_of(t.INT)

    # Fields and items

    def of_Field(self, node: nodes.Field) -> Type:
        if node in self.analysis.meanings:
            return self.of_Name(node)
        if self.analysis.meanings.get(node.owner) == "task":
            return ANY
        return self.field(self.of(node.owner), node.name, node.owner)

    def field(self, owner: Type, name: nodes.Name, written: nodes.Expr | None = None) -> Type:
        found = [self._field_of(kind, owner, name.id) for kind in ("record", "entity", "date") if kind in owner.kinds]
        if any(found):
            return t.known(t.join(filter(None, found)))
        if owner.kinds - {"null"} and not (found and name.id in self._tested_keys):
            self._no_field(owner, name, written)
        return ANY

    def _field_of(self, kind: str, owner: Type, name: str) -> Type | None:
        if kind == "date":
            return t.INT if name in _DATE_FIELDS else None
        if kind == "entity":
            return self.variables.cell(owner.entity, name) if owner.entity else ANY
        if owner.fields is None or name in self.variables.writes.fields:
            return ANY
        return owner.fields.get(name) or owner.rest

    @cached_property
    def _tested_keys(self) -> set[str]:
        """Keys that some code may ask about before it reads them, as in `r.x if "x" in r else 0`."""
        tested = {word for module in self.analysis.modules for word in module.doubtful}
        declarations = (declaration for module in self.analysis.modules for declaration in module.declarations)
        for node in (node for declaration in declarations for node in declaration.find(nodes.Expr)):
            if isinstance(node, nodes.Compare) and not {"in", "not in"}.isdisjoint(node.ops):
                tested.update(filter(None, map(text_of, node.operands)))
            elif isinstance(node, nodes.ListOf):
                tested.update(filter(None, map(text_of, node.items)))
            elif isinstance(node, nodes.Call) and getattr(self.analysis.meanings.get(node.callee), "name", "") == "get":
                tested.update(filter(None, map(text_of, node.arguments[1:2])))
            elif isinstance(node, nodes.Call) and isinstance(self.analysis.meanings.get(node.callee), Symbol):
                tested.update(filter(None, map(text_of, node.arguments)))
        return tested

    def _no_field(self, owner: Type, name: nodes.Name, written: nodes.Expr | None) -> None:
        noun, hint = owner.noun, None
        known: list[str] = list(_DATE_FIELDS) if "date" in owner.kinds else []
        if "entity" in owner.kinds and owner.entity:
            noun, known = f"`{owner.entity.name.id}`", self.variables.cell_names(owner.entity)
        elif "record" in owner.kinds:
            is_short = written and written.span.end - written.span.start <= 40
            noun, known = f"`{written.span.text}`" if written and is_short else "this record", list(owner.fields or ())
            hint = "it has none"
        elif name.id in ("length", "len", "size", "count") and owner.kinds & t.ITERABLE:
            hint = "write `len(…)`"
        elif "list" in owner.kinds:
            hint = f"index the list first, or get the field of every item with `[x.{name.id} for x in …]`"
        elif "text" in owner.kinds:
            hint = "convert it with `date(…)`" if name.id in _DATE_FIELDS else "`parse_json(…)` reads JSON text"
        hint = self.report.suggestion(name.id, known) or (f"it has {listed(known)}" if known else hint)
        self.report.error(name.span, f"{noun} has no field `{name.id[:80]}`", hint)

    def of_Index(self, node: nodes.Index) -> Type:
        owner = self.need(node.owner, t.ITERABLE | {"entity"}, "{} cannot be indexed")
        key = text_of(node.key)
        if owner.kinds <= _SEQUENCES | {"null"} and owner.kinds != {"null"}:
            self.need(node.key, _WHOLE, f"{owner.noun} is indexed by an int, not by {{}}")
            return owner.each
        self._key(node.key)
        if key is not None and owner.kinds <= {"record", "entity", "null"}:
            return self.field(owner, nodes.Name(node.key.span, key), node.owner)
        return self.value_of(owner)

    def value_of(self, record: Type) -> Type:
        """What is under a key that is not known."""
        is_changed = self._gains_fields or not self.variables.writes.fields.isdisjoint(record.fields or ())
        return ANY if is_changed else record.value

    def find_gained_fields(self) -> None:
        """After `r.new = …` on a record written without `new`, any record may hold more than its type says."""
        for owner, name in self.variables.writes.stores:
            if name not in (self.of(owner).fields or ()):
                self._gains_fields = True
                self.types.clear()
                self.variables.forget()
                return

    def of_Slice(self, node: nodes.Slice) -> Type:
        for bound in filter(None, (node.start, node.stop, node.step)):
            self.need(bound, _WHOLE | {"null"}, "a slice takes ints, not {}")
        owner = self.need(node.owner, _SEQUENCES, "{} cannot be sliced")
        return t.list_of(owner.each) if owner.kinds == {"list"} else t.TEXT if owner.kinds <= t.TEXTUAL else ANY

    # Calls

    def of_Call(self, node: nodes.Call) -> Type:
        for argument in (*node.arguments, *[entry.value for entry in node.keywords]):
            self.of(argument)
        meaning = self.analysis.meanings.get(node.callee)
        if isinstance(meaning, Builtin):
            return signatures.call_builtin(node, meaning, self)
        if not (isinstance(meaning, Symbol) and isinstance(meaning.node, nodes.Fn)):
            return ANY
        for parameter, argument in zip(meaning.node.parameters, node.arguments, strict=False):
            self._argument(meaning, parameter, argument)
        for entry in node.keywords:
            if named := self._parameters[meaning.node].get(entry.name.id):
                self._argument(meaning, named, entry.value)
        return self.variables.symbol(meaning)

    def of_Procedure(self, node: nodes.Procedure) -> Type:
        returned = [self.of(found.value) if found.value else t.NULL for found in node.find(nodes.Return)]
        # A `fail` ends the tool's call, so the caller goes on only with what else is returned.
        values = [found for found in returned if found.kinds != {"failure"}]
        if all(found.kinds == {"null"} for found in values):
            values = returned
        return t.join(values if _always_returns(node.body) else [*values, t.NULL])

    @cached_property
    def _parameters(self) -> dict[nodes.Fn, dict[str, nodes.Parameter]]:
        functions = [node for node in self.analysis.units if isinstance(node, nodes.Fn)]
        return {node: {p.name.id: p for p in node.parameters if p.type} for node in functions}

    def _argument(self, function: Symbol, parameter: nodes.Parameter, argument: nodes.Expr) -> None:
        if parameter.type:
            wanted = self.variables.declared(parameter).kinds
            # An entity is as good as a record to code that reads its fields.
            wanted |= {"entity"} if "record" in wanted else set()
            if (found := self.of(argument)).cannot_be(wanted):
                message = f"`{function.name.id}` needs `{parameter.type.span.text}` for `{parameter.name.id}`"
                self.report.error(argument.span, f"{message}, not {found.noun}")


def _always_returns(body: list[nodes.Statement]) -> bool:
    last = body[-1] if body else None
    if isinstance(last, nodes.If):
        return all(map(_always_returns, [last.otherwise, *(branch.body for branch in last.branches)]))
    return isinstance(last, nodes.Return)


def _is_described(record: Type) -> bool:
    return record.kinds <= {"record", "null"}
