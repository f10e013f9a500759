"""The lists that `each` goes through, and the item of each that a seed gets."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from scenario_compiler.analysis.symbols import Module
from scenario_compiler.core.errors import EvaluationError
from scenario_compiler.core.values import Value, describe
from scenario_compiler.syntax import nodes


class Banks:
    def __init__(self, main: Module, evaluate: Callable[[nodes.Expr], Value]) -> None:
        # In the order written, not that of evaluation, so that no other declaration can change a seed's items.
        self._lists = {key: _checked(node, evaluate(node.items)) for key, node in _declared(main, set())}
        self.size: int | None = None
        """The number of combinations."""
        for items in self._lists.values():
            self.size = (self.size or 1) * len(items)

    def items(self, seed: int) -> dict[str, Value]:
        """The first list turns fastest, so an `each` that is added after it leaves its items where they were."""
        chosen = {}
        for name, items in self._lists.items():
            seed, position = divmod(seed, len(items))
            chosen[name] = items[position]
        return chosen


def _declared(module: Module, seen: set[Module]) -> Iterator[tuple[str, nodes.Each]]:
    seen.add(module)
    for symbol in module.symbols.values():
        if isinstance(symbol.node, nodes.Each):
            yield symbol.key, symbol.node
        elif symbol.module and symbol.module not in seen:
            yield from _declared(symbol.module, seen)


def _checked(node: nodes.Each, items: Value) -> list[Value]:
    span = node.items.span
    if not isinstance(items, list):
        hint = "write `values(record)` or `keys(record)`" if isinstance(items, dict) else None
        raise EvaluationError(span, f"`each` needs a list, not {describe(items)}", hint)
    if not items:
        raise EvaluationError(span, f"this list is empty, so no seed has a `{node.name.id}`")
    return items
