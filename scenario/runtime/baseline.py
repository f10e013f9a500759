"""`control="prompted"`: the model answers every turn by itself, and code only records what it broke."""

from __future__ import annotations

from functools import partial

from scenario.runtime.dialogue import Past
from scenario.runtime.episode import Verdict
from scenario.runtime.guards import Guard, check_mentions, readable
from scenario.runtime.replies import Reading
from scenario.runtime.simulation import needs_model
from scenario.runtime.tracker import track
from scenario.runtime.tries import Asking
from scenario.runtime.turn import Turn
from scenario_compiler.core.errors import Unfit
from scenario_compiler.core.quoting import unfenced
from scenario_compiler.core.values import Value
from scenario_compiler.effects import Effect, Hide, Shape, Takeover
from scenario_compiler.effects.base import parsed
from scenario_compiler.effects.calls import Reply
from scenario_compiler.program.instance import Instance
from scenario_compiler.program.triggers import Schedule
from scenario_compiler.prompt.schedules import known_effect
from scenario_compiler.text.mentions import mentions

# What the books are kept by when a call ran beneath an effect, so that the model never wrote its own reply.
_UNSEEN = Reply("(The call ran as usual. Its output is not available.)", source="model")
_MOST_DRAWS = 100


def play(turn: Turn, own: Reply | None, paging: Effect | None) -> Asking[tuple[Reply, Reply | None]]:
    """What the agent sees, and what the scenario says that it should have seen, where code can tell."""
    episode, perturbations = turn.episode, turn.perturbations
    if not episode.settings.has_model:
        raise needs_model('`control="prompted"`')
    is_known = own is not None or not perturbations.call_runs or perturbations.winner is not None
    expected = turn.shape(own, paging) if is_known else None
    if turn.is_talk and own:
        yield from track(turn, own)
        turn.remember(own)
        return own, expected
    given, cursor = turn.request.given, turn.request.cursor
    args = {name: given[name] for name in turn.ran_with} | ({"cursor": cursor} if cursor else {})
    guard = partial(readable, may_be_empty=not (expected.text.strip() if expected else turn.call.domain.has_screen))
    text = yield from turn.dialogue.ask(turn.tool.name, args, [], guard)
    value = parsed(text)
    is_error = turn.tool.returns is not None and isinstance(value, dict) and bool(value.get("error"))
    shown = Reply(text, expected.failed if expected else is_error, "model")
    if turn.simulation:
        yield from track(turn, _UNSEEN if perturbations.winner else shown)
    episode.append(episode.dialogue, Past(turn.tool.name, args, episode.screen, turn.told, text))
    if turn.call.domain.is_screen(turn.tool.name, text):
        episode.screen = text
    return shown, expected


def _without_cursor(value: Value) -> Value:
    """Whether there is a next page matters. How its cursor is spelled does not."""
    return (
        {**value, "next_cursor": bool(value["next_cursor"])}
        if isinstance(value, dict) and "next_cursor" in value
        else value
    )


def _agrees(observation: str, expected: str) -> bool:
    wanted = parsed(expected)
    if wanted is not None:
        return bool(_without_cursor(parsed(unfenced(observation))) == _without_cursor(wanted))
    return observation.split() == expected.split() or mentions(observation, expected)


def verdicts(turn: Turn, shown: Reply, expected: Reply | None) -> list[Verdict]:
    """For each declaration that had a say in this turn, whether the observation kept to it."""
    perturbations, text = turn.perturbations, shown.text
    agrees = None if expected is None or expected.source != "declared" else _agrees(text, expected.text)
    if agrees is False and expected and turn.episode.instance.program.screens and turn.tool.extends_builtin:
        agrees = turn.call.domain.shows_same(text, expected.text)
    found: list[tuple[str, bool | None]] = []
    for schedule, effect in perturbations.fired:
        held = effect.evident_in(text, turn.call)
        if isinstance(effect, Takeover) or (isinstance(effect, Shape) and held is not None and agrees):
            held = agrees
        found.append((f"perturb {schedule.trigger.name}", held))
    found += [(f"perturb {name}", False) for name in _out_of_turn(turn, text, expected)]
    if perturbations.call_runs and not perturbations.winner:
        found.append((f"tool {turn.tool.name}", _simulated_well(turn, text) if turn.simulation else agrees))
    return [Verdict(declaration, held) for declaration, held in found if held is not None]


def _out_of_turn(turn: Turn, text: str, expected: Reply | None) -> list[str]:
    """The perturbations whose reply was shown on a call that they had no part in."""
    instance = turn.episode.instance
    return [
        schedule.trigger.name
        for schedule in instance.perturbs
        if schedule.trigger.name not in turn.record.fired
        and any(
            _agrees(text, reply) and not (expected and _agrees(expected.text, reply))
            for reply in _replies_of(instance, schedule)
        )
    ]


def _replies_of(instance: Instance, schedule: Schedule) -> set[str]:
    """What the prompt says that a perturbation shows in place of a call's reply, on any of its calls."""
    written = schedule.trigger.node.get("effect")
    draws = written and instance.program.analysis.uses(written).draws
    counts = [n for n in range(1, min(instance.max_turns, _MOST_DRAWS) + 1) if schedule.picks(n)] if draws else [1]
    effects = (known_effect(instance, schedule, count) for count in counts)
    return {text for effect in effects if isinstance(effect, Takeover) and (text := getattr(effect, "text", None))}


def _simulated_well(turn: Turn, text: str) -> bool | None:
    simulation, fired = turn.simulation, turn.perturbations.fired
    assert simulation
    if any(isinstance(effect, Shape) for _, effect in fired):
        return None  # A shaped reply need not have its type or its facts.
    hides = [effect for _, effect in fired if isinstance(effect, Hide)]
    facts = [fact for fact in simulation.facts if all(hide.evident_in(str(fact), turn.call) for hide in hides)]
    try:
        reply = Guard(turn)(Reading("", text, tagged=True))
        check_mentions(reply.text, () if reply.failed else facts, simulation.never)
    except Unfit:
        return False
    return True
