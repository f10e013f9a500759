"""Puts the symbols in the order of their dependencies, and checks that each unit sees only what it may."""

from __future__ import annotations

from collections.abc import Iterator

from scenario_compiler.analysis.findings import Analysis, Unit
from scenario_compiler.analysis.sites import FN, SERVICES, WHERE_KNOWN
from scenario_compiler.analysis.symbols import Symbol, Uses
from scenario_compiler.core.diagnostics import Label, Span
from scenario_compiler.syntax import nodes

_MOST_DEPENDENCIES = 2_000_000  # Each caller takes in all that its functions read, which can grow as a square.


def check_order(analysis: Analysis) -> None:
    owned: dict[Symbol | None, list[Unit]] = {}
    for unit in analysis.units.values():
        owned.setdefault(unit.owner, []).append(unit)
    for owner, units in owned.items():
        if owner:
            owner.uses.symbols = {s: span for unit in reversed(units) for s, span in unit.uses.symbols.items()}

    # What a `require` needs comes first, so that it can turn a draw down before other code meets that draw.
    roots = [symbol for node in analysis.each(nodes.Require) for symbol in analysis.uses(node.condition).symbols]
    roots += [symbol for module in analysis.modules for symbol in module.symbols.values()]
    roots += analysis.task.values()

    # Functions first: a world may call one that reads the world's own kinds, and that is no cycle.
    functions = _sorted([symbol for symbol in roots if symbol.kind == "fn"], analysis, functions=True)
    budget = _MOST_DEPENDENCIES
    for owner in [*functions, *(symbol for symbol in dict.fromkeys(roots) if symbol.kind != "fn"), None]:
        for unit in owned.get(owner, []):
            budget = _follow_calls(unit.uses, budget, analysis)
            if owner:
                _merge(owner.uses, unit.uses, None)

    analysis.order = _sorted(roots, analysis, functions=False)
    for symbol in analysis.order:
        needs = list(_needs(symbol, functions=False))
        symbol.fixed = symbol.kind == "param" or (
            isinstance(symbol.node, nodes.Constant) and not symbol.uses.draws and all(other.fixed for other in needs)
        )
        for other in needs:
            symbol.uses.builtins |= other.uses.builtins
    for root, unit in analysis.units.items():
        for symbol in unit.uses.symbols:
            unit.uses.builtins |= symbol.uses.builtins if symbol.kind == "let" else set()
        _check_sight(root, unit, analysis)


def _follow_calls(uses: Uses, budget: int, analysis: Analysis) -> int:
    """Takes in what the functions that are called read, and gives what is left of the budget."""
    for function, span in list(uses.symbols.items()):
        if function.kind == "fn" and budget >= 0:
            _merge(uses, function.uses, span)
            budget -= len(function.uses.symbols)
            if budget < 0:
                message = f"this file is past the limit of {_MOST_DEPENDENCIES:,} dependencies through functions"
                analysis.report.error(span, message, "keep data in one record, or in a file to `load`")
    return budget


def _merge(uses: Uses, more: Uses, through: Span | None) -> None:
    for symbol, span in list(more.symbols.items()):
        if symbol.kind != "fn" or through is None:
            uses.symbols.setdefault(symbol, through or span)
    for name, span in more.context.items():
        uses.context.setdefault(name, through or span)
    for name, span in more.changes.items():
        uses.changes.setdefault(name, through or span)
    uses.edits |= more.edits
    uses.builtins |= more.builtins
    uses.draws |= more.draws


def _needs(symbol: Symbol, functions: bool) -> Iterator[Symbol]:
    """What must come before `symbol`: the functions that it calls, or else the values that it reads."""
    if symbol.world:
        yield symbol.world
    for other in symbol.uses.symbols:
        if (other.kind == "fn") == functions and other.world is not symbol and other.kind != "module":
            yield other


def _sorted(roots: list[Symbol], analysis: Analysis, functions: bool) -> list[Symbol]:
    """Depth first, without recursion: a chain of constants may be as long as the file."""
    done: dict[Symbol, None] = {}
    for root in roots:
        path = {} if root in done else {root: _needs(root, functions)}
        while path:
            symbol = next(reversed(path))
            other = next(path[symbol], None)
            if other is None:
                path.popitem()
                done[symbol] = None
            elif other in path:
                chain = [other] if analysis.report.is_full else list(path)
                _report_cycle(chain[chain.index(other) :], analysis)
            elif other not in done:
                path[other] = _needs(other, functions)
    return [symbol for symbol in done if (symbol.kind == "fn") == functions and symbol.kind != "module"]


def _report_cycle(cycle: list[Symbol], analysis: Analysis) -> None:
    names = [f"task.{symbol.name.id}" if symbol.kind == "task" else symbol.name.id for symbol in cycle]
    hint = "recursion is not supported; try a comprehension" if cycle[0].kind == "fn" else None
    labels = tuple(Label(symbol.name.span, "part of the cycle") for symbol in cycle[1:5])
    shown = names if len(names) <= 20 else [*names[:18], "…", names[-1]]
    message = f"`{names[0]}` depends on itself, in a cycle: {' -> '.join([*shown, names[0]])}"
    analysis.report.error(cycle[0].name.span, message, hint, labels)


def _check_sight(root: nodes.Node, unit: Unit, analysis: Analysis) -> None:
    site, report = unit.site, analysis.report
    if site is FN:
        return
    if unit.uses.changes and site.role not in ("body", "do"):
        name, span = next(iter(unit.uses.changes.items()))
        hint = "only a tool's body or a `do` block may call a function that changes the state"
        report.error(span, f"`{span.text}` changes `{name}`, which {site.noun} may only read", hint)
    for name, span in unit.uses.context.items():
        if name == SERVICES and name not in site.context:
            hint = "a service starts after the episode is drawn: call it in a tool, a trigger or a reward"
            report.error(span, f"`{span.text}` calls a service, which {site.noun} cannot do", hint)
        elif name not in site.context and span.text not in (name, "element"):
            report.error(
                span, f"`{span.text}` reads `{name}`, which has no value in {site.noun}", WHERE_KNOWN.get(name)
            )
    if site.sees == "parameters" and unit.uses.draws:
        report.error(root.span, f"{site.noun} cannot be drawn at random", "draw it in a `let`")
    for symbol, span in unit.uses.symbols.items():
        if symbol.fixed or symbol.kind in ("fn", "module"):
            continue
        label = (Label(symbol.name.span, "declared here"),)
        if site.sees == "parameters" or (site.sees == "world" and symbol.world is not unit.owner):
            hint = "it can use only parameters, functions and `let`s that are not random"
            report.error(
                span, f"{site.noun} cannot use `{symbol.name.id}`, which differs between episodes", hint, label
            )
        elif site.sees == "constants" and symbol.kind == "state":
            hint = "test the state in `when`, or copy its initial value into a `let`"
            report.error(span, f"{site.noun} cannot depend on the state `{symbol.name.id}`", hint, label)
