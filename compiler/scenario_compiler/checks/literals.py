"""The value of code that is written out in full, so that it can be checked without running anything."""

from __future__ import annotations

from typing import Any

from scenario_compiler.analysis.findings import Analysis
from scenario_compiler.analysis.symbols import Symbol
from scenario_compiler.core.values import Value
from scenario_compiler.syntax import nodes

UNKNOWN: Any = object()
_MOST_IN_RANGE = 1_000


def written_as(node: nodes.Expr, analysis: Analysis) -> nodes.Expr:
    """The text or number that a constant is declared as, or else `node` itself."""
    meaning = analysis.meanings.get(node)
    if isinstance(meaning, Symbol) and isinstance(meaning.node, nodes.Constant):
        return meaning.node.value if isinstance(meaning.node.value, nodes.Literal) else node
    return node


def literal(node: nodes.Expr | None, analysis: Analysis) -> Value:
    """`UNKNOWN` if any part of it is computed."""
    node = node and written_as(node, analysis)
    if isinstance(node, nodes.Literal):
        return node.value
    if isinstance(node, nodes.Unary) and node.op == "-":
        number = literal(node.operand, analysis)
        return -number if isinstance(number, (int, float)) else UNKNOWN
    if isinstance(node, nodes.Range):
        low, high = literal(node.low, analysis), literal(node.high, analysis)
        is_short = type(low) is int and type(high) is int and high - low < _MOST_IN_RANGE
        return list(range(low, high + 1)) if is_short else UNKNOWN
    if isinstance(node, nodes.ListOf):
        items = [literal(item, analysis) for item in node.items]
        return UNKNOWN if UNKNOWN in items else items
    if isinstance(node, nodes.RecordOf):
        record = {text_of(p.key) if isinstance(p, nodes.Pair) else None: literal(p.value, analysis) for p in node.pairs}
        return UNKNOWN if None in record or UNKNOWN in record.values() else record
    return UNKNOWN


def text_of(node: nodes.Node | None) -> str | None:
    return node.value if isinstance(node, nodes.Literal) and isinstance(node.value, str) else None
