"""The scenario's own say in a program: the body of a `command`, and the triggers that are `on` it."""

from __future__ import annotations

import json
from collections.abc import Callable

from scenario.domains.shell.processes import Output, Process
from scenario.runtime.perturbations import Perturbations, count_call, mark_fired
from scenario.runtime.tries import Asking
from scenario.runtime.turn import Turn
from scenario_compiler.analysis.sites import COMMAND_LOCALS
from scenario_compiler.core.dice import key_of, nth_key
from scenario_compiler.core.errors import EvaluationError, Fault
from scenario_compiler.core.values import FrozenList, Opaque, Value, freeze, preview, thaw, to_text
from scenario_compiler.effects import Fail
from scenario_compiler.effects.calls import Call, Reply
from scenario_compiler.evaluator.expressions import placed
from scenario_compiler.evaluator.history import result_of
from scenario_compiler.evaluator.outcomes import Default, End, Simulation
from scenario_compiler.evaluator.procedures import run_body
from scenario_compiler.evaluator.statements import Returned
from scenario_compiler.syntax import nodes


def ended(text: str) -> str:
    """Text as a program prints it, with a last newline."""
    return text if not text or text.endswith("\n") else f"{text}\n"


def with_triggers(turn: Turn, process: Process, run: Callable[[Perturbations], Asking[Output]]) -> Asking[Output]:
    """Runs a program as a call of its own. Meanwhile, the scenario's code sees it as `tool` and `args`."""
    episode, context, name = turn.episode, turn.frame.context, process.name
    outer = dict(context)
    env = dict(sorted(process.env.items()))
    args = freeze({"argv": process.argv, "stdin": process.stdin or "", "cwd": process.cwd, "env": env})
    context.update(tool=name, args=args)
    call = Call(name, args, turn.call.domain, "")
    identity = "last", name, json.dumps(process[1:4])
    call.previous = episode.notes.get(identity)
    aimed = [schedule for schedule in episode.instance.perturbs if name in schedule.trigger.on]
    perturbations = Perturbations(episode, call, turn.frame, False, aimed)
    fired = FrozenList(schedule.trigger.name for schedule, _ in perturbations.fired)
    turn.record.fired += [trigger for trigger in fired if trigger not in turn.record.fired]
    for schedule, effect in perturbations.fired:
        effect.prepare(call)
        turn.run_do(schedule)

    output = (yield from run(perturbations)) if perturbations.call_runs else Output()
    output = _shaped(output, perturbations, call)
    reply = Reply(output.stdout + output.stderr, output.code != 0)
    if episode.instance.program.remembers_calls and not perturbations.winner:
        episode.note(identity, reply)
    context["clock"] += call.delay
    _run_events(turn, name, reply, fired)
    outer["clock"] = context["clock"]
    context.clear()
    context.update(outer)
    return output


def _shaped(output: Output, perturbations: Perturbations, call: Call) -> Output:
    """Effects work on what the program printed. A failure that takes it over goes to standard error."""
    if not perturbations.fired:
        return output
    reply = perturbations.apply(Reply(output.stdout, output.code != 0), call)
    if perturbations.winner:
        return Output("", ended(reply.text), 1) if reply.failed else Output(ended(reply.text))
    hide = perturbations.hide
    stderr = hide.apply(Reply(output.stderr), call).text if hide else output.stderr
    return Output(ended(reply.text), ended(stderr), output.code or int(reply.failed))


def _run_events(turn: Turn, name: str, reply: Reply, fired: list[str]) -> None:
    for schedule in turn.episode.instance.events:
        if name in schedule.trigger.on:
            outcome = {"failed": reply.failed, "fired": fired, "observation": reply.text}
            turn.frame.context.update(outcome, result=result_of(reply.text))
            if count_call(turn.episode, schedule, turn.frame):
                mark_fired(turn.episode, schedule)
                turn.record.events.append(schedule.trigger.name)
                turn.run_do(schedule)


def run_command(turn: Turn, command: nodes.Command) -> Output | Simulation | None:
    """Call it within `with_triggers`. A `fail` undoes what the body changed, as it does in a tool.

    None leaves the run to the program that this one replaces.
    """
    episode, frame, name = turn.episode, turn.frame, command.name.id
    program, derived = episode.instance.program, episode.instance.binding.derived
    if f"command {name}" not in derived:
        derived[f"command {name}"] = program.compiler.block(command.body)
    runs = episode.notes.get(("runs", name), 0) + 1
    episode.note(("runs", name), runs)
    mark, clock = episode.state.journal.mark(), frame.context["clock"]
    frame.position = nth_key(episode.instance.key ^ key_of("command", name), runs)
    frame.locals.clear()  # A `let` that does not run would keep its value from the last run in this turn.
    frame.steps = episode.frame().steps
    for field, local in zip(COMMAND_LOCALS, program.analysis.command_locals[command], strict=True):
        frame.locals[program.compiler.local(local)] = thaw(frame.context["args"][field])
    ending = run_body(derived[f"command {name}"], frame, Fail)
    value, place = ending if isinstance(ending, Returned) else (None, command.span)
    if isinstance(value, Fail):
        episode.state.undo(mark)
        frame.context["clock"] = clock
        return Output("", ended(value.text), 1)
    turn.settle(place)
    if isinstance(value, Simulation):
        return value
    if isinstance(value, Default):
        return None
    if isinstance(value, End):
        turn.ends = True
        return Output(ended(value.text))
    if isinstance(value, Opaque):
        hint = "a command returns text, `{stdout, stderr, code}`, `fail`, `simulate`, `default` or `end`"
        raise EvaluationError(place, f"a command cannot return {value.noun}", hint)
    try:
        return _output_of(value)
    except Fault as fault:
        raise placed(fault, place) from None


def _output_of(value: Value) -> Output:
    if not (isinstance(value, dict) and value and all(field in Output._fields for field in value)):
        return Output(ended("" if value is None else to_text(value)))
    code = value.get("code", 0)
    if type(code) is not int or not 0 <= code <= 255:
        raise Fault(f"a command's `code` needs a whole number from 0 to 255, not {preview(code)}")
    return Output(ended(to_text(value.get("stdout", ""))), ended(to_text(value.get("stderr", ""))), code)
