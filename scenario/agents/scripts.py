"""Plays a file's `solution` and `test`s as agents."""

from __future__ import annotations

from collections.abc import Callable, Generator
from dataclasses import replace
from functools import partial
from typing import Any, Literal, NamedTuple, TypeAlias

from scenario.agents.persistence import TRIES, GaveUp, Sent, persist
from scenario.api.environment import Env
from scenario.api.inner import binding_of, episode_of, program_of, waiting
from scenario.api.scenarios import Scenario
from scenario.records import Step
from scenario.runtime.actions import as_scripted
from scenario.runtime.episode import Episode
from scenario.runtime.user.conversation import first_observation
from scenario_compiler.analysis.sites import SERVICES
from scenario_compiler.checks.calls import performed
from scenario_compiler.core.diagnostics import Diagnostic, Span
from scenario_compiler.core.dice import key_of
from scenario_compiler.core.errors import EvaluationError, Fault, ScenarioError
from scenario_compiler.core.values import FrozenList, Value, freeze, preview, to_json, to_text
from scenario_compiler.evaluator.expressions import placed
from scenario_compiler.evaluator.history import result_of
from scenario_compiler.evaluator.state import State
from scenario_compiler.evaluator.statements import BREAK, CONTINUE, block_cost
from scenario_compiler.program.script_calls import written_call
from scenario_compiler.syntax import nodes


class Move(NamedTuple):
    """What a script does next: an action, or its final reply."""

    kind: Literal["step", "submit"]
    value: Any


Moves: TypeAlias = Generator[Move, Step, object]
_RETURN = object()


class ScriptFailed(ScenarioError):
    """An `expect` did not hold, a `retry` ran out, or the script went on after its episode."""

    def __init__(self, span: Span, message: str, hint: str | None = None) -> None:
        super().__init__(span, message, hint)
        self.diagnostic = Diagnostic(span, message, hint)

    def __str__(self) -> str:
        return str(self.diagnostic)


class SeedSkipped(ScenarioError):
    """A script's `require` does not hold for this seed."""


def solution_of(scenario: Scenario) -> nodes.Solution | None:
    return program_of(scenario).analysis.one(nodes.Solution)


def tests_of(scenario: Scenario) -> list[nodes.Test]:
    return list(program_of(scenario).analysis.each(nodes.Test))


def params_of(scenario: Scenario, script: nodes.Script) -> dict[str, Value]:
    """What the script's `with` sets. Pass it to `reset`."""
    return {setting.name.id: binding_of(scenario).plain_value(setting.value) for setting in script.settings}


def moves(env: Env, script: nodes.Script) -> Moves:
    """The script as an agent for an episode that has been reset. Send it the `Step` that each move gave.

    A solution that ends without `submit` submits nothing.
    """
    try:
        yield from _Player(episode_of(env), script).block(script.body)
    except EvaluationError as error:
        error.seed = env.seed
        turns = episode_of(env).turns
        if turns and error.diagnostic.span.text.startswith("result") and result_of(turns[-1].observation) is None:
            hint = f"`result` is null: the last call, of `{turns[-1].tool}`, gave {preview(turns[-1].observation)}"
            error.diagnostic = replace(error.diagnostic, hint=hint)
        raise
    if isinstance(script, nodes.Solution) and not env.done:
        yield Move("submit", "")
    return None


async def next_move(env: Env, script: Moves, step: Step | None) -> Move | None:
    """None once the script has ended. A script may call the user's own code, and that must not block the loop."""

    def advance() -> Move | None:
        try:
            return next(script) if step is None else script.send(step)
        except StopIteration:
            return None

    return await waiting(env, advance)


def play(env: Env, agent: Moves, watch: Callable[[Move, Step], None] | None = None) -> Step | None:
    """Plays all of an agent's moves, and gives the last step."""
    step = None
    try:
        move = next(agent)
        while True:
            step = env.step(move.value) if move.kind == "step" else env.submit(move.value)
            if watch:
                watch(move, step)
            move = agent.send(step)
    except StopIteration:
        return step


class _Snapshot(dict[str, Value]):
    """The state as a constant, a variable at a time, so that a script can read it and cannot change it."""

    def __init__(self, episode: Episode) -> None:
        self.episode = episode

    def __missing__(self, name: str) -> Value:
        self[name] = freeze(self.episode.state.values[name])
        return self[name]


class _Player:
    """Statements that call tools must pause, so they are walked here. The others run as compiled."""

    def __init__(self, episode: Episode, script: nodes.Script) -> None:
        self.episode = episode
        self.compiler = episode.instance.program.compiler
        self.frame = episode.frame(
            observation=first_observation(episode), result=None, failed=False, fired=FrozenList(), reward=None
        )
        self.frame.position = episode.instance.key ^ key_of("script", script.name.id)
        if episode.instance.program.services:
            self.frame.context[SERVICES] = episode.services.peek
        self.frame.state, self.frame.store = _Snapshot(episode), State({})

    def block(self, body: list[nodes.Statement]) -> Moves:
        for node in body:
            player = getattr(self, f"play_{type(node).__name__}", None)
            try:
                ending = (yield from player(node)) if player else self._run(node)
            except Fault as fault:
                raise placed(fault, node.span) from None
            if ending is not None:
                return ending
        return None

    def _run(self, node: nodes.Statement) -> object:
        if isinstance(node, nodes.Expect):
            self._expect(node.condition)
        elif isinstance(node, nodes.Require):
            if not self._value(node.condition):
                raise SeedSkipped(f"{node.span.place}: `{node.span.text}` does not hold for this seed")
        else:
            return _RETURN if isinstance(node, nodes.Return) else self.compiler.statement(node)(self.frame)
        return None

    def _value(self, node: nodes.Expr) -> Value:
        return self.compiler.expression(node)(self.frame)

    def _expect(self, condition: nodes.Expr) -> None:
        position = self.frame.position
        if self._value(condition):
            return
        self.frame.position = position
        shown = []
        for side in _sides(condition):
            try:
                shown.append(f"`{' '.join(side.span.text.split())}` is {preview(self._value(side), 300)}")
            except EvaluationError:
                break  # `and` would not have got this far.
        raise ScriptFailed(condition.span, "this `expect` does not hold", "; ".join(shown) or None)

    def play_If(self, node: nodes.If) -> Moves:
        body = next((branch.body for branch in node.branches if self._value(branch.condition)), node.otherwise)
        return (yield from self.block(body))

    def play_For(self, node: nodes.For) -> Moves:
        bind, steps = self.compiler.binder(node.pattern), 8 * block_cost(node.body)
        for item in self.compiler.loop_items(node)(self.frame):
            self.frame.spend(steps)
            bind(self.frame, item)
            ending = yield from self.block(node.body)
            if ending not in (None, CONTINUE):
                return None if ending is BREAK else ending
        return None

    def play_Retry(self, node: nodes.Retry) -> Moves:
        times = self._value(node.times)
        if type(times) is not int or times < 1:
            raise EvaluationError(node.times.span, f"`retry` needs a whole number from 1, not {preview(times)}")
        for _ in range(times):
            self.frame.spend(8 * block_cost(node.body))
            ending = yield from self.block(node.body)
            if ending not in (None, CONTINUE):
                return None if ending is BREAK else ending
            if ending is None and not self.frame.context["failed"]:
                return None
        last = f"the last observation was {preview(self.frame.context['observation'], 300)}"
        raise ScriptFailed(node.span, f"the last call of this `retry` failed all {times} times", last)

    def play_Perform(self, node: nodes.Perform) -> Moves:
        assert isinstance(node.value, nodes.Call)
        episode, context = self.episode, self.frame.context
        call = performed(node.value, episode.instance.program.analysis)
        name, args = written_call(call, episode.instance, self.frame)
        if name == "submit":
            if episode.ending and episode.ending.how == "submitted":
                raise self._too_late(node)
            if not episode.ending:
                yield Move("submit", to_text(args.get("reply", "")))
        elif call is node.value:
            step, _ = yield from self._send(node, name, args)
            self._see(step, None)
        else:
            try:
                self._see(*(yield from persist(partial(self._send, node, name), args)))
            except GaveUp as last:
                hint = f"the last observation was {preview(str(last), 300)}"
                raise ScriptFailed(node.span, f"this `persist` got no whole reply in {TRIES} tries", hint) from None
        context.update(turn=len(episode.turns), clock=episode.clock, screen=episode.shown)
        context["reward"] = episode.ending.reward if episode.ending else None
        self.frame.state.clear()
        return None

    def _send(self, node: nodes.Perform, name: str, args: dict[str, Value]) -> Generator[Move, Step, Sent]:
        if self.episode.ending:
            raise self._too_late(node)
        action = as_scripted({"name": name, "arguments": args}, self.episode.instance.binding.user_tools)
        step = yield Move("step", action)
        return Sent(step, any(turn.taken_over for turn in self.episode.turns[-1:]))

    def _see(self, step: Step, whole: Value) -> None:
        self.frame.context.update(
            observation=step.observation,
            result=result_of(step.observation if whole is None else to_json(whole)),
            failed=step.failed,
            fired=FrozenList(step.perturbations),
        )

    def _too_late(self, node: nodes.Perform) -> ScriptFailed:
        ending = self.episode.ending
        why = "it ran out of turns" if ending and ending.how == "truncated" else "it has already ended"
        return ScriptFailed(node.span, f"this call comes after the end of the episode: {why}")


def _sides(condition: nodes.Expr) -> list[nodes.Expr]:
    """The parts of a condition whose values explain it."""
    if isinstance(condition, nodes.Logic):
        return [side for operand in condition.operands for side in _sides(operand)]
    if isinstance(condition, nodes.Unary) and condition.op == "not":
        return _sides(condition.operand)
    parts = [condition]
    if isinstance(condition, nodes.Compare):
        parts = condition.operands
    elif isinstance(condition, nodes.Call):
        parts = condition.arguments or parts
    return [part for part in parts if not isinstance(part, nodes.Literal)]
