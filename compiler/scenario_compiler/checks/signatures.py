"""The types that built-ins take and give. Most come from their annotations; a rule says what those cannot."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from scenario_compiler.analysis import types as t
from scenario_compiler.analysis.builtins import Builtin
from scenario_compiler.analysis.types import ANY, Type, kinds
from scenario_compiler.checks.literals import UNKNOWN, literal, text_of, written_as
from scenario_compiler.core.errors import Fault
from scenario_compiler.core.patterns import compile_pattern
from scenario_compiler.core.values import Date, preview
from scenario_compiler.effects import Effect
from scenario_compiler.evaluator.arguments import ACCEPTORS
from scenario_compiler.syntax import nodes
from scenario_compiler.syntax.phrasings import read_phrasing

if TYPE_CHECKING:
    from scenario_compiler.checks.inference import Inference

_TAKES = {
    "str": kinds("text date entity"),
    "int": kinds("int bool"),
    "Number": t.NUMERIC,
    "bool": kinds("bool"),
    "Items": t.ITERABLE,
    "Stream": t.ITERABLE,
    "Names": kinds("text date list"),
    "Record": kinds("record entity"),
    "Date": t.TEXTUAL,
    "Entity": kinds("entity"),
    "Kind": kinds("list"),
    "World": kinds("world"),
}
_GIVES = {
    "str": t.TEXT,
    "int": t.INT,
    "Number": t.NUMBER,
    "bool": t.BOOL,
    "Items": t.LIST,
    "Record": t.RECORD,
    "Date": t.DATE,
}
_OPAQUE = {"fail": "failure", "simulate": "outcome", "default": "outcome", "end": "outcome"}
_SHARES = {("chance", "probability"), ("partial", "keep")}


class Call(NamedTuple):
    node: nodes.Call
    given: dict[str, nodes.Expr]
    inference: Inference

    def of(self, name: str, otherwise: Type = ANY) -> Type:
        return self.inference.of(self.given[name]) if name in self.given else otherwise

    def field(self, row: Type, name: str) -> Type:
        """Of the field that an argument names."""
        if name not in self.given:
            return row
        node = self.given[name]
        return ANY if (key := text_of(node)) is None else self.inference.field(row, nodes.Name(node.span, key))


def call_builtin(node: nodes.Call, builtin: Builtin, inference: Inference) -> Type:
    keywords = () if builtin.open_keywords else node.keywords  # Those of `where` are fields, whatever their names.
    given = {entry.name.id: entry.value for entry in keywords if entry.name.id in builtin.names}
    placed = [(builtin.name_at(position), argument) for position, argument in enumerate(node.arguments)]
    if builtin.name == "join" and placed and inference.of(placed[0][1]).kinds == {"text"}:
        placed = placed[:1]  # In Python's order both are wrong, and one error says so.
    for name, argument in (*placed, *given.items()):
        _check_argument(builtin, name, argument, inference)
    if builtin.name in _RULES:
        return _RULES[builtin.name](Call(node, given | dict(placed), inference))
    if isinstance(builtin.function, type) and issubclass(builtin.function, Effect) and builtin.name != "fail":
        return Type(kinds("effect"))
    return _GIVES.get(builtin.annotations.get("return", ""), ANY)


def _check_argument(builtin: Builtin, name: str, node: nodes.Expr, inference: Inference) -> None:
    annotation, report = builtin.annotation(name), inference.report
    if annotation == "Phrasing":
        try:
            read_phrasing(node)
        except Fault as fault:
            report.error(node.span, fault.message, fault.hint)
    if annotation not in _TAKES:
        return
    found, wanted = inference.of(node), _TAKES[annotation]
    if "null" in found.kinds and builtin.annotations[name].endswith(" | None"):
        return
    shown = found.noun if found.cannot_be(wanted) else None
    if annotation == "Date" and (text := text_of(node)) is not None and not Date.read(text):
        shown = preview(text, 40)
    if shown:
        hint = (
            "convert it to an int with `round(…)`, or divide with `//`"
            if (annotation, shown) == ("int", "a float")
            else None
        )
        report.error(node.span, f"`{builtin.name}` needs {ACCEPTORS[annotation].noun} for `{name}`, not {shown}", hint)
    elif (builtin.name, name) in _SHARES:
        value = literal(node, inference.analysis)
        if isinstance(value, (int, float)) and not 0 <= value <= 1:
            report.error(node.span, f"`{builtin.name}` needs a number from 0 to 1 for `{name}`, not {preview(value)}")
    elif name == "pattern":
        _check_pattern(written_as(node, inference.analysis), inference)


def _check_pattern(node: nodes.Expr, inference: Inference) -> None:
    parts = node.parts if isinstance(node, nodes.FString) else [text_of(node)]
    if any(isinstance(part, str) and "\b" in part for part in parts):
        prefix = "rf" if isinstance(node, nodes.FString) else "r"
        hint = f'write {prefix}"…", which keeps backslashes as they are'
        inference.report.warning(node.span, "`\\b` in this pattern is a backspace, not a word boundary", hint)
    pattern = literal(node, inference.analysis)
    if pattern is not UNKNOWN and isinstance(pattern, str) and not inference.report.is_full:
        try:
            compile_pattern(pattern)
        except Fault as fault:
            inference.report.error(node.span, fault.message, fault.hint)


def _len(call: Call) -> Type:
    if "value" in call.given:
        call.inference.need(call.given["value"], t.ITERABLE, "{} has no length")
    return t.INT


def _same_items(call: Call) -> Type:
    item = call.of("items").each
    call.field(item, "by")
    return t.list_of(item)


def _sum(call: Call) -> Type:
    term, start = call.field(call.of("items").each, "by"), call.of("start", t.INT)
    if "record" in term.kinds and "by" not in call.given and term.kinds <= {"record", "entity"}:
        call.inference.report.error(call.node.span, "`sum` cannot add records", 'name the field to add: `by="field"`')
    return t.NUMBER if (term.kinds | start.kinds) <= t.NUMERIC else ANY


def _extreme(call: Call) -> Type:
    found = [call.inference.of(argument) for argument in call.node.arguments]
    item = found[0].each if len(found) == 1 else t.known(t.join(found))
    call.field(item, "by")
    return t.join([item, call.of("default", t.NOTHING)])


def _where(call: Call) -> Type:
    row = call.inference.of(call.node.arguments[0]).each if call.node.arguments else ANY
    for entry in call.node.keywords:
        call.inference.field(row, entry.name)
    return t.list_of(row)


def _join(call: Call) -> Type:
    if "items" in call.given:
        hint = "write `join(items, separator)`"
        call.inference.need(call.given["items"], kinds("list record"), "`join` takes the list first, not {}", hint)
    return t.TEXT


def _get(call: Call) -> Type:
    if "record" in call.given:
        call.inference.need(call.given["record"], kinds("list record entity null"), "`get` needs a record, not {}")
    return ANY


def _zip(call: Call) -> Type:
    return t.list_of(t.tuple_of(*[call.inference.of(argument).each for argument in call.node.arguments]))


def _value(call: Call) -> Type:
    return call.inference.value_of(call.of("record"))


def _question(answer: Type) -> Callable[[Call], Type]:
    fields = {"text": t.TEXT, "answer": answer, "evidence": t.list_of(Type(kinds("entity")))}
    fields |= {"pages": t.list_of(t.TEXT), "facts": t.LIST, "clues": t.LIST}
    return lambda call: t.record_of(fields)


def _always(found: Type) -> Callable[[Call], Type]:
    return lambda call: found


_RULES: dict[str, Callable[[Call], Type]] = {
    **{name: _always(Type(kinds(kind))) for name, kind in _OPAQUE.items()},
    **dict.fromkeys(["sorted", "reversed", "sample", "shuffle"], _same_items),
    **dict.fromkeys(["keys", "split"], _always(t.list_of(t.TEXT))),
    **dict.fromkeys(["min", "max"], _extreme),
    "len": _len,
    "sum": _sum,
    "where": _where,
    "join": _join,
    "get": _get,
    "zip": _zip,
    "judge": _always(ANY),
    "range": _always(t.list_of(t.INT)),
    "choice": lambda call: call.of("items").each,
    "unique": lambda call: call.of("value"),
    "enumerate": lambda call: t.list_of(t.tuple_of(t.INT, call.of("items").each)),
    "values": lambda call: t.list_of(_value(call)),
    "items": lambda call: t.list_of(t.tuple_of(t.TEXT, _value(call))),
    "read_tree": _always(t.record_of({}, t.TEXT)),
    "ask": _question(ANY),
    "ask_table": _question(t.LIST),
}
