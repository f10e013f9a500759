"""What the file's assignments may do to the types of its variables.

State can change kind, records gain keys, and a local may stand for a part of the state. Whatever an assignment could
reach, by a way that is not followed here, is given up as unknown.
"""

from __future__ import annotations

from functools import cached_property

from scenario_compiler.analysis.findings import Analysis
from scenario_compiler.analysis.symbols import Local, Symbol
from scenario_compiler.checks.literals import text_of
from scenario_compiler.syntax import nodes

_FRESH = (nodes.Literal, nodes.FString, nodes.ListOf, nodes.RecordOf, nodes.ListFor, nodes.RecordFor)


def root_of(target: nodes.Expr) -> nodes.Expr:
    while isinstance(target, (nodes.Field, nodes.Index)):
        target = target.owner
    return target


class Writes:
    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self.fields: set[str] = set()  # Assigned somewhere, so any record may have them, with any value.
        self.stores: list[tuple[nodes.Expr, str]] = []  # The record and the field of each such assignment.
        self.direct: dict[Symbol | Local, list[nodes.Assign]] = {}  # `x = …`, `x += …` and `x[key] = …`.
        self.blurred: set[Symbol | Local | nodes.Node] = set()  # Variables, and units' locals, of unknown contents.
        self._shared = {local for local, sources in analysis.sources.items() if not all(map(_is_fresh, sources))}
        for assign, _ in analysis.assignments:
            variable = analysis.meanings.get(assign.target)
            if isinstance(variable, Local) and assign.op == "=" and not _is_fresh(assign):
                self._shared.add(variable)
        for assign, unit in analysis.assignments:
            self._add(assign, unit)

    @cached_property
    def _callers(self) -> dict[nodes.Node, list[nodes.Node]]:
        """The units that call each function."""
        callers: dict[nodes.Node, list[nodes.Node]] = {}
        for root, unit in self.analysis.units.items():
            for symbol in unit.uses.symbols:
                if symbol.kind == "fn":
                    callers.setdefault(symbol.node, []).append(root)
        return callers

    def _blur(self, unit: nodes.Node) -> None:
        """All that a unit can reach. A function can reach what is passed to it, so its callers are blurred too."""
        pending = [unit]
        while pending:
            if (unit := pending.pop()) not in self.blurred:
                self.blurred.add(unit)
                self.blurred.update(symbol for symbol in self.analysis.uses(unit).symbols if symbol.kind == "state")
                pending += self._callers.get(unit, ()) if isinstance(unit, nodes.Fn) else ()

    def _add(self, assign: nodes.Assign, unit: nodes.Node) -> None:
        target, root = assign.target, root_of(assign.target)
        variable = self.analysis.meanings.get(root)
        if not isinstance(variable, (Symbol, Local)):
            return
        key = target.key if isinstance(target, nodes.Index) else None
        field = target.name.id if isinstance(target, nodes.Field) else text_of(key)
        if field is not None and isinstance(target, (nodes.Field, nodes.Index)):
            self.fields.add(field)
            self.stores.append((target.owner, field))
            return
        is_direct = target is root or (isinstance(target, nodes.Index) and target.owner is root)
        if is_direct:
            self.direct.setdefault(variable, []).append(assign)
        if target is root and (assign.op != "+=" or isinstance(assign.value, nodes.Literal)):
            return  # No list grows in place.
        if isinstance(variable, Symbol):
            self.blurred.update([] if is_direct else [variable])
        elif variable in self._shared or not is_direct:
            self._blur(unit)


def _is_fresh(source: nodes.Node) -> bool:
    """Whether it gives a local a value that no other name has."""
    return isinstance(source, (nodes.Let, nodes.Assign)) and isinstance(source.value, _FRESH)
