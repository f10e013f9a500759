"""Runs a call. What the scenario determines is answered by code, and the rest by the model."""

from __future__ import annotations

from collections.abc import Callable

from scenario.runtime import repository
from scenario.runtime.asking import Asking
from scenario.runtime.context import Turn
from scenario.runtime.simulating import simulate
from scenario.runtime.user import say
from scenario.search import memory, tools
from scenario_compiler.calls import Reply
from scenario_compiler.dice import nth_key
from scenario_compiler.effects import Fail
from scenario_compiler.errors import EvaluationError, Fault
from scenario_compiler.evaluator.expressions import placed
from scenario_compiler.evaluator.statements import Returned
from scenario_compiler.outcomes import Default, End, Simulation
from scenario_compiler.tools import Tool
from scenario_compiler.values import Opaque, thaw, to_text

_FREE = Simulation(None)

# The built-in tools that code answers, exactly or with a model's help. The model answers the others.
_EXACT: dict[str, Callable[[Turn], Reply]] = {**repository.TOOLS, "dict_memory": memory.dict_memory}
_HELPED: dict[str, Callable[[Turn], Asking[Reply | None]]] = {
    "web_search": tools.web_search,
    "web_extractor": tools.web_extractor,
    "say": say,
}


def answer(turn: Turn) -> Asking[Reply | None]:
    """The call's own reply. Under `control="prompted"` it is None where only the model could say."""
    tool, episode = turn.tool, turn.episode
    if tool.body is None:
        # Declaring a built-in again with no statements changes its description, not what it does.
        inherited = tool.replaces if tool.replaces and tool.replaces.defaults.keys() <= tool.defaults.keys() else tool
        return (yield from _without_body(turn, inherited))

    runs = episode.notes.get(("runs", tool.name), 0) + 1
    episode.note(("runs", tool.name), runs)
    frame, mark, clock = turn.frame, episode.state.journal.mark(), turn.frame.context["clock"]
    frame.position = nth_key(episode.instance.key ^ tool.key, runs)
    for name, local in tool.locals.items():
        frame.locals[local] = thaw(turn.call.args[name])
    asked, frame.context["args"] = frame.context["args"], turn.call.args if turn.call.dropped else frame.context["args"]
    ending = tool.body(frame)
    frame.context["args"] = asked
    assert tool.node
    value, place = ending if isinstance(ending, Returned) else (None, tool.node.span)

    if isinstance(value, Fail):
        episode.state.undo(mark)
        frame.context["clock"] = clock
        return value.shown(turn.call)
    before = len(turn.record.changes)
    turn.settle(place)
    if isinstance(value, Simulation):
        return (yield from simulate(turn, value, may_fail=not value.facts and len(turn.record.changes) == before))
    if isinstance(value, Default):
        return (yield from _without_body(turn, _replaced(turn, Returned(value, place))))
    if isinstance(value, End):
        turn.ends = True
        return Reply(value.text)
    if isinstance(value, Opaque):
        hint = "a body ends with a value, `fail`, `simulate`, `default` or `end`"
        raise EvaluationError(place, f"a tool cannot return {value.noun}", hint)
    try:
        return Reply(to_text(value))
    except Fault as fault:
        raise placed(fault, place) from None


def _replaced(turn: Turn, returned: Returned) -> Tool:
    """The tool that `default()` stands for, with the call's arguments made to suit it."""
    replaced, call = turn.tool.replaces, turn.call
    if replaced is None:
        raise EvaluationError(
            returned.span, f"`{call.tool}` replaces no built-in or imported tool, so it has no `default()`"
        )
    given = {name: call.args[name] for name in replaced.defaults if call.args.get(name) is not None}
    if complaint := replaced.arguments.complaint(given):
        raise EvaluationError(
            returned.span, f"`default()` needs the arguments of the `{call.tool}` that it replaces: {complaint}"
        )
    call.args = {**replaced.defaults, **call.args, **given}
    return replaced


def _without_body(turn: Turn, tool: Tool) -> Asking[Reply | None]:
    if tool.builtin and tool.name in _EXACT:
        reply = _EXACT[tool.name](turn)
        assert tool.node
        turn.settle(tool.node.span)
        return reply
    if tool.builtin and tool.name in _HELPED:
        return (yield from _HELPED[tool.name](turn))
    return (yield from simulate(turn, _FREE))
