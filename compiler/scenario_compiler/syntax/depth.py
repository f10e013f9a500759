"""Refuses a tree that is too deep for later passes, which recurse. Brackets are counted as they are read."""

from __future__ import annotations

from scenario_compiler.core import limits
from scenario_compiler.core.diagnostics import Span
from scenario_compiler.syntax import nodes
from scenario_compiler.syntax.tokens import SyntaxFault

# Each level of brackets may hold an operator as well, as in `[1 + [1 + …]]`.
_MOST_LEVELS = 2 * limits.NESTING + 10

# The part by which each of these nests with no bracket: `a.b.c…`, `not not …`, `a if b else c if d else …`.
_CHAINS = {
    **dict.fromkeys([nodes.Field, nodes.Index, nodes.Slice], "owner"),
    nodes.Call: "callee",
    nodes.Unary: "operand",
    nodes.Conditional: "otherwise",
}


def check_depth(root: nodes.Node) -> None:
    pending = [(root, 0, 0)]
    while pending:
        node, level, chain = pending.pop()
        clauses = getattr(node, "clauses", ())
        if level > _MOST_LEVELS or chain > limits.NESTING or len(clauses) > limits.NESTING:
            raise too_deep(node.span)
        link = _link(node)
        pending += [(child, level + 1, chain + 1 if child is link else 0) for child in node.children()]


def _link(node: nodes.Node) -> object:
    if isinstance(node, nodes.Arithmetic):
        return node.operands[1] if node.ops[0] == "**" else None
    return getattr(node, _CHAINS.get(type(node), ""), None)


class TooDeep(SyntaxFault):
    pass


def too_deep(span: Span) -> TooDeep:
    return TooDeep(span, f"this is past the nesting limit of {limits.NESTING}", "move some subexpressions into `let`s")
