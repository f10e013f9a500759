"""Has the model write a call's reply, under its guard."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from scenario.errors import NeedsModel
from scenario.runtime.dialogue import requirements
from scenario.runtime.guards import Guard
from scenario.runtime.replies import TAGGED_OR_EMPTY, Grammar, stating
from scenario.runtime.tries import Asking, OutOfTries
from scenario.runtime.turn import Turn
from scenario_compiler.core.quoting import prose
from scenario_compiler.effects import Instruct
from scenario_compiler.effects.calls import Reply
from scenario_compiler.evaluator.outcomes import Simulation


def needs_model(what: str) -> NeedsModel:
    return NeedsModel(f"{what} needs a model: pass one with `env(model=…)`, or `--model` on the command line.")


def instructions(turn: Turn) -> list[str]:
    return [
        prose(turn.dialogue.safe(effect.text)) for _, effect in turn.perturbations.fired if isinstance(effect, Instruct)
    ]


def simulate(
    turn: Turn,
    simulation: Simulation,
    may_fail: bool = True,
    lines: Sequence[str] = (),
    finish: Callable[[Reply], Reply] = lambda reply: reply,
    alone: bool = False,
) -> Asking[Reply | None]:
    """`lines` are more for the model to read. `finish` is more of a guard: it may raise `Unfit`."""
    turn.simulation = simulation
    if turn.is_prompted:
        return None
    fallback = None if simulation.fallback is None else Reply(simulation.fallback, source="fallback")
    if not turn.episode.settings.has_model:
        if fallback is None:
            raise needs_model(f"This call of `{turn.tool.name}`")
        return fallback

    dialogue = turn.dialogue
    facts = [fact for fact in simulation.facts if not dialogue.shows_secret(fact)]
    never = [value for value in simulation.never if not dialogue.shows_secret(value)]
    guard = Guard(turn, facts, never, may_fail)
    told = [*requirements(dialogue.safe(simulation.how), facts, never), *lines, *instructions(turn)]
    # The author's fallback is better than a reply that was steered to its facts.
    grammar = Grammar(guard.schema, None if fallback or guard.type else stating(facts))
    if turn.tool.name in turn.call.domain.shell_tools and not facts:  # A silent command must not be made to speak.
        grammar = grammar._replace(tags=TAGGED_OR_EMPTY)
    try:
        asking = dialogue.ask(turn.tool.name, turn.ran_with, told, lambda r: finish(guard(r)), grammar, alone)
        return (yield from asking)
    except OutOfTries:
        if fallback is None:
            raise
        return fallback
