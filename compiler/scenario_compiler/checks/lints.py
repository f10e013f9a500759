"""Warns of code that is allowed, but cannot be what its author meant."""

from __future__ import annotations

import operator
from collections.abc import Callable, Container, Iterator
from typing import Any, TypeAlias

from scenario_compiler.analysis.builtins import BUILTINS
from scenario_compiler.analysis.findings import Analysis
from scenario_compiler.analysis.sites import TASK_DEFAULTS
from scenario_compiler.checks.calls import builtin_called
from scenario_compiler.checks.literals import UNKNOWN, literal, text_of
from scenario_compiler.checks.screens import warn_of_unreached_screens
from scenario_compiler.checks.toolset import places_of, tools_of
from scenario_compiler.checks.user import warn_of_frozen_state
from scenario_compiler.checks.writes import root_of
from scenario_compiler.core.diagnostics import Label
from scenario_compiler.effects.base import Takeover
from scenario_compiler.syntax import nodes

Reason: TypeAlias = tuple[nodes.Node, str]

_CONDITIONS = {"when", "calls", "every", "chance", "until", "limit"}
_LATER_THAN: dict[str, Callable[[float, float], bool]] = {">": operator.ge, ">=": operator.gt, "==": operator.gt}


def lint(analysis: Analysis) -> None:
    _missing_f(analysis)
    _instructions(analysis)
    # What a broken file lacks would explain these, and so would what another file adds to a module.
    if not analysis.report.failed and analysis.one(nodes.Header):
        _idle_triggers(analysis)
        _shadowed_perturbations(analysis)
        _unread_state(analysis)
        warn_of_frozen_state(analysis)
        warn_of_unreached_screens(analysis)


def _missing_f(analysis: Analysis) -> None:
    if not analysis.unformatted:
        return
    calls = [node for node in analysis.types if builtin_called(node, analysis) == "substitute"]
    templates = {text_of(part) for call in calls for part in call.children()}
    for node, hole in analysis.unformatted:
        if hole not in templates:
            hint = 'write f"…" to interpolate it, or r"…" if the braces are literal text'
            analysis.report.warning(node.span, f"`{hole}` is not interpolated: this is not an f-string", hint)


def _instructions(analysis: Analysis) -> None:
    for perturb in analysis.each(nodes.Perturb):
        effect = perturb.get("effect")
        if effect and "instruct" in analysis.uses(effect).builtins:
            hint = "the model is asked to follow it, and nothing checks that it did"
            analysis.report.note(effect.span, "`instruct` is the one effect that cannot be enforced", hint)


# Triggers


def _idle_triggers(analysis: Analysis) -> None:
    task = analysis.one(nodes.Task)
    written = task.get("max_turns") if task else None
    turns: Any = literal(written, analysis) if written else TASK_DEFAULTS["max_turns"]
    triggers = (*analysis.each(nodes.Perturb), *analysis.each(nodes.Event))
    for trigger in filter(analysis.is_own, triggers):
        for node, why in _reasons(trigger, float("inf") if turns is UNKNOWN else turns, analysis):
            analysis.report.warning(node.span, f"`{trigger.name.id}` can never fire: {why}")
            break


def _reasons(trigger: nodes.Block, turns: float, analysis: Analysis) -> Iterator[Reason]:
    fields = {entry.name.id: entry.value for entry in trigger.entries}
    tools = tools_of(trigger, analysis)
    if not tools:
        yield fields.get("on", trigger), "there is no tool to trigger it"
    for setting in ("chance", "limit"):
        if literal(fields.get(setting), analysis) == 0:
            yield fields[setting], f"its `{setting}` is 0"
    calls, every = literal(fields.get("calls"), analysis), literal(fields.get("every"), analysis)
    calls = [calls] if isinstance(calls, int) else calls
    too_late = f"an episode has at most {turns} turns"
    if isinstance(every, int) and every > turns:
        yield fields["every"], too_late
    if isinstance(calls, list):
        if not calls:
            yield fields["calls"], "its `calls` is empty"
        elif min(calls) > turns:
            yield fields["calls"], too_late
        elif isinstance(every, int) and all(call % every for call in calls):
            yield fields["calls"], f"none of its `calls` is a multiple of `every: {every}`"
    when = fields.get("when")
    for part in when.operands if isinstance(when, nodes.Logic) and when.op == "and" else filter(None, [when]):
        if why := _never_holds(part, tools, turns, analysis):
            yield part, why


def _never_holds(condition: nodes.Expr, tools: Container[str], turns: float, analysis: Analysis) -> str | None:
    if not literal(condition, analysis):
        return "its `when` is always false"
    if not isinstance(condition, nodes.Compare) or len(condition.ops) > 1:
        return None
    (op,), (left, right) = condition.ops, condition.operands
    name, value = analysis.meanings.get(left), literal(right, analysis)
    if name == "tool" and op == "==" and isinstance(value, str) and value in analysis.tools and value not in tools:
        return f"its `on` does not include `{value}`"
    if name != "turn" or not isinstance(value, (int, float)):
        return None
    if op in _LATER_THAN and _LATER_THAN[op](value, turns):
        return f"an episode has at most {turns} turns"
    return "turns count from 1" if (op in ("==", "<=") and value < 1) or (op == "<" and value <= 1) else None


def _takes_over(perturb: nodes.Perturb, analysis: Analysis) -> str | None:
    name = builtin_called(perturb.get("effect"), analysis)
    cls = BUILTINS[name].function if name else None
    return name if isinstance(cls, type) and issubclass(cls, Takeover) else None


def _shadowed_perturbations(analysis: Analysis) -> None:
    """The first effect that takes over wins, so one that always does leaves nothing for later ones."""
    always: dict[str | None, nodes.Perturb] = {}  # By tool. None stands for all of the agent's.
    users = {name for name, tool in analysis.tools.items() if tool.for_user}.union(analysis.programs)
    for perturb in analysis.each(nodes.Perturb):
        effect = _takes_over(perturb, analysis)
        if effect is None:
            continue
        tools: list[str | None] = [*tools_of(perturb, analysis)] if perturb.get("on") else [None]
        takers = [always.get(tool) or (None if tool in users else always.get(None)) for tool in tools]
        if takers and all(takers) and (first := takers[0]):
            message = f"`{perturb.name.id}` can never fire: `{first.name.id}` takes over every call first"
            hint = "when two effects take over a call, the first in the file wins; put the rarer one first"
            analysis.report.warning(perturb.name.span, message, hint, (Label(first.name.span, "this always fires"),))
        elif places_of(perturb, analysis):
            continue
        elif effect != "stale" and _CONDITIONS.isdisjoint(entry.name.id for entry in perturb.entries):
            for tool in tools:
                always.setdefault(tool, perturb)


# State


def _is_told_to_a_model(analysis: Analysis) -> bool:
    if analysis.one(nodes.Shell) or any(tool.code is None for tool in analysis.tools.values()):
        return True
    return any(not unit.uses.builtins.isdisjoint(("simulate", "default", "judge")) for unit in analysis.units.values())


def _unread_state(analysis: Analysis) -> None:
    state = [symbol for symbol in analysis.main.symbols.values() if symbol.kind == "state"]
    if not state or not analysis.tools or _is_told_to_a_model(analysis):
        return
    written = {root_of(assign.target) for assign, _ in analysis.assignments}
    written.update(name for track in analysis.each(nodes.Track) for name in track.names)
    read = {meaning for node, meaning in analysis.meanings.items() if node not in written}
    if "initial" in read or BUILTINS["same_state"] in read:
        return
    for symbol in state:
        if symbol not in read and analysis.is_own(symbol.name):
            hint = "use it in a tool or a reward, or remove it; no tool is simulated, so no model reads it either"
            analysis.report.warning(symbol.name.span, f"nothing reads the state `{symbol.name.id}`", hint)
