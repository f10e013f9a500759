"""Checks the `user` block, and marks the tools that are the user's own."""

from __future__ import annotations

from scenario_compiler.analysis.findings import Analysis
from scenario_compiler.analysis.sites import FN
from scenario_compiler.analysis.symbols import Local, Symbol
from scenario_compiler.checks.calls import check_tool_name, tool_name
from scenario_compiler.checks.declarations import tools_named
from scenario_compiler.checks.writes import root_of
from scenario_compiler.syntax import nodes


def claim_tools(analysis: Analysis) -> None:
    user = analysis.one(nodes.User)
    listed = user.get("tools") if user else None
    for written in tools_named(listed) if listed else ():
        name = tool_name(written)
        if name is None:
            analysis.report.error(written.span, "`tools` takes a tool's name, or a list of them")
        elif check_tool_name(name, analysis):
            _claim(name, analysis)


def _claim(name: nodes.Name, analysis: Analysis) -> None:
    tool = analysis.tools[name.id]
    if tool.extends_builtin:
        hint = "declare a tool of another name for the user"
        analysis.report.error(name.span, f"`{name.id}` is a built-in tool, so it is the agent's", hint)
    elif tool.for_user:
        analysis.report.error(name.span, f"`{name.id}` is listed twice")
    else:
        tool.for_user = True


def warn_of_frozen_state(analysis: Analysis) -> None:
    """`persona` and `knows` are evaluated once, so the user would go on telling what is no longer so."""
    user = analysis.one(nodes.User)
    fields = [entry for entry in user.entries if entry.name.id in ("persona", "knows")] if user else []
    reads = [(entry, *read) for entry in fields for read in analysis.uses(entry.value).symbols.items()]
    reads = [read for read in reads if read[1].kind == "state"]
    changing = _changing_state(analysis) if reads else set()
    for entry, symbol, span in reads:
        if symbol in changing:
            message = f"`{entry.name.id}` is evaluated once, at reset, but the state `{symbol.name.id}` can change"
            hint = "move it to `sees`, which is evaluated for each turn; to keep the first value, copy it into a `let`"
            analysis.report.warning(span, message, hint)


def _changing_state(analysis: Analysis) -> set[object]:
    """A local may stand for a part of the state, so code that writes into one may change any state that it reads."""
    changing: set[object] = {*analysis.domain_state}
    changing.update(analysis.meanings.get(name) for track in analysis.each(nodes.Track) for name in track.names)
    pending = []
    for root, unit in analysis.units.items():
        targets = [write.target for write in root.find(nodes.Assign)] + [
            gone.target for gone in root.find(nodes.Delete)
        ]
        changing.update(analysis.meanings.get(root_of(target)) for target in targets)
        parts = [root_of(target) for target in targets if root_of(target) is not target]
        if any(isinstance(analysis.meanings.get(part), Local) for part in parts):
            pending.append(unit)
    followed: set[Symbol] = set()
    while pending:
        unit = pending.pop()
        changing.update(unit.uses.symbols)
        if unit.owner and unit.owner not in followed:  # A function, which its callers may hand a part of the state.
            followed.add(unit.owner)
            pending += [
                caller
                for caller in analysis.units.values()
                if unit.owner in caller.uses.symbols and (caller.site.role != "value" or caller.site is FN)
            ]
    return changing
