"""Answers a tool by running its body."""

from __future__ import annotations

from scenario.runtime.answerers import Replacement
from scenario.runtime.simulation import simulate
from scenario.runtime.tries import Asking
from scenario.runtime.turn import Turn
from scenario_compiler.core.diagnostics import Span
from scenario_compiler.core.dice import nth_key
from scenario_compiler.core.errors import EvaluationError, Fault
from scenario_compiler.core.values import Opaque, thaw, to_text
from scenario_compiler.effects import Fail
from scenario_compiler.effects.calls import Reply
from scenario_compiler.evaluator.expressions import placed
from scenario_compiler.evaluator.outcomes import Default, End, Simulation
from scenario_compiler.evaluator.procedures import run_body
from scenario_compiler.evaluator.statements import Returned
from scenario_compiler.syntax import nodes


class Body(Replacement):
    """`default()` hands the call to `replaced`."""

    def answer(self, turn: Turn) -> Asking[Reply | None]:
        tool, episode = turn.tool, turn.episode
        assert tool.code and tool.body
        runs = episode.notes.get(("runs", tool.name), 0) + 1
        episode.note(("runs", tool.name), runs)
        frame, mark, clock = turn.frame, episode.state.journal.mark(), turn.frame.context["clock"]
        frame.position = nth_key(episode.instance.key ^ tool.key, runs)
        for name, local in tool.locals.items():
            frame.locals[local] = thaw(turn.call.args[name])
        asked, frame.context["args"] = (
            frame.context["args"],
            turn.call.args if turn.call.dropped else frame.context["args"],
        )
        ending = run_body(tool.body, frame, Fail)
        frame.context["args"] = asked
        value, place = ending if isinstance(ending, Returned) else (None, tool.code.span)

        if isinstance(value, Fail):
            episode.state.undo(mark)
            frame.context["clock"] = clock
            return value.shown(turn.call)
        before = len(turn.record.changes)
        turn.settle(place)
        if isinstance(value, Simulation):
            return (yield from simulate(turn, value, may_fail=not value.facts and len(turn.record.changes) == before))
        if isinstance(value, Default):
            return (yield from self._default(turn, place))
        if isinstance(value, End):
            turn.ends = True
            return Reply(value.text)
        if isinstance(value, Opaque):
            hint = "a body returns a value, `fail`, `simulate`, `default` or `end`"
            raise EvaluationError(place, f"a tool cannot return {value.noun}", hint)
        try:
            return Reply(to_text(value))
        except Fault as fault:
            raise placed(fault, place) from None

    def _default(self, turn: Turn, place: Span) -> Asking[Reply | None]:
        """Makes the call's arguments suit the tool that this one replaces, and hands the call to it."""
        replaced, call = turn.tool.replaces, turn.call
        if replaced is None or self.replaced is None:
            raise EvaluationError(
                place, f"`{call.tool}` replaces no built-in or imported tool, so it has no `default()`"
            )
        if isinstance(turn.tool.code, nodes.Implement):  # It has the same schema.
            return self.replaced.answer(turn)
        given = {name: call.args[name] for name in replaced.defaults if call.args.get(name) is not None}
        if complaint := replaced.arguments.complaint(given):
            message = f"`default()` needs the arguments of the `{call.tool}` that it replaces: {complaint}"
            raise EvaluationError(place, message)
        call.args = {**replaced.defaults, **call.args, **given}
        return self.replaced.answer(turn)
