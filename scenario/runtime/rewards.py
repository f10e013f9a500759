"""Scores an episode, once, when it ends."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Literal

from scenario.errors import SimulationError
from scenario.runtime.episode import Ending, Episode, Exchange
from scenario.runtime.judge import judge
from scenario.runtime.tries import Asking
from scenario_compiler.builtins.graders import Judge
from scenario_compiler.core.dice import key_of
from scenario_compiler.core.errors import EvaluationError
from scenario_compiler.core.values import Value, preview
from scenario_compiler.syntax import nodes


def end_episode(episode: Episode, how: Literal["submitted", "ended", "truncated"], reply: str) -> Asking[None]:
    rewards, exchanges = episode.instance.program.rewards, list[Exchange]()
    if episode.attempt:
        episode.attempt.judgements = exchanges
    values = {
        reward.name.id: _value(episode, reward, reply)
        for reward in rewards
        if not reward.get("when") or _evaluate(episode, reward, "when", reply)
    }
    gates = {reward.name.id for reward in rewards if reward.get("gate") is not None} & values.keys()
    if episode.settings.judged:
        yield from _judge_all(episode, values, gates, reply, exchanges)
    scores = {name: value for name, value in values.items() if not isinstance(value, Judge)}
    unjudged = [reward for reward in rewards if isinstance(values.get(reward.name.id), Judge)]
    weighed = {
        name: _weight(episode, reward) for reward in rewards if (name := reward.name.id) in scores and name not in gates
    }
    earned = weights = 0.0
    for name, weight in weighed.items():
        earned, weights = earned + weight * scores[name], weights + weight
    passed, has_gate = not _is_lost(values, gates), bool(gates)
    if rewards and not weights and len(scores) == len(rewards) and all(reward.get("score") for reward in rewards):
        raise _refuse(rewards[0], "weight", "above 0 for at least one score, where there is no gate", 0)
    # Where nothing counts, nothing is earned: an agent must not gain by making every `when` false.
    total = (earned / weights if weights else float(has_gate or bool(unjudged))) if passed else 0.0
    episode.ending = Ending(how, reply, total if rewards else None, scores, weighed, exchanges, tuple(unjudged))


def _value(episode: Episode, reward: nodes.Reward, reply: str) -> float | Judge:
    is_gate = reward.get("gate") is not None
    value = _evaluate(episode, reward, "gate" if is_gate else "score", reply)
    return value if isinstance(value, Judge) else _gate(reward, value) if is_gate else _score(reward, value)


def _is_lost(values: dict[str, float | Judge], gates: set[str]) -> bool:
    return any(values[name] == 0 for name in gates)


def _judge_all(
    episode: Episode, values: dict[str, float | Judge], gates: set[str], reply: str, exchanges: list[Exchange]
) -> Asking[None]:
    """Puts each verdict in `values`. A lost gate is 0 whatever the rest would be, so then the judge may fail."""
    failure: SimulationError | None = None
    unanswered: list[Exchange] = []
    for name, value in list(values.items()):
        if not isinstance(value, Judge) or name in episode.settings.unanswered:
            continue
        if failure and (name not in gates or _is_lost(values, gates)):
            continue
        first = len(exchanges)
        try:
            score = yield from judge(episode, name, value.rubric, reply, exchanges)
        except SimulationError as error:
            failure = failure or error
            unanswered += exchanges[first:]
            del exchanges[first:]
        else:
            values[name] = float(score >= 0.5) if name in gates else score
    exchanges += unanswered  # Last, so that a replay meets the verdicts in order.
    if failure and not _is_lost(values, gates):
        raise failure


def _evaluate(episode: Episode, reward: nodes.Reward, field: str, reply: str) -> Value:
    node, frame = reward.get(field), episode.frame(reply=reply, same_state=partial(_same_state, episode))
    assert node
    frame.position = episode.instance.key ^ key_of("reward", reward.name.id, field)
    return episode.instance.program.compiler.expression(node)(frame)


def _same_state(episode: Episode, actions: list[dict[str, Value]]) -> bool:
    from scenario.runtime.reference import reaches_same_state  # It plays turns, and a turn ends in this module.

    return reaches_same_state(episode, actions)


def _refuse(reward: nodes.Reward, field: str, wanted: str, value: Value) -> EvaluationError:
    return EvaluationError((reward.get(field) or reward).span, f"a `{field}` must be {wanted}, not {preview(value)}")


def _gate(reward: nodes.Reward, value: Value) -> float:
    # Text such as "no", or 0.1, would count as true, and quietly let everything through.
    if not isinstance(value, (int, float)) or value not in (0, 1):
        raise _refuse(reward, "gate", "true or false", value)
    return float(value)


def _score(reward: nodes.Reward, value: Value) -> float:
    if not isinstance(value, (int, float)) or not -1e-9 <= value <= 1 + 1e-9:
        raise _refuse(reward, "score", "true, false or a number from 0 to 1", value)
    return min(1.0, max(0.0, float(value)))


def _weight(episode: Episode, reward: nodes.Reward) -> float:
    weight = _evaluate(episode, reward, "weight", "") if reward.get("weight") else 1
    if not isinstance(weight, (int, float)) or not 0 <= weight < 1e300:
        raise _refuse(reward, "weight", "a number from 0", weight)
    return weight


def note_on_last_turn(episode: Episode, note: str) -> None:
    """Where a trace says why its episode ended, or was scored, as it was."""
    if episode.turns:
        last = episode.turns[-1]
        episode.state.journal.put(episode.turns, len(episode.turns) - 1, replace(last, notes=[*last.notes, note]))
