"""Scores an episode, once, when it ends."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Literal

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
    scores: dict[str, float] = {}
    weighed: dict[str, float] = {}
    earned = weights = 0.0
    passed, has_gate, unjudged = True, False, list[nodes.Reward]()
    for reward in rewards:
        if reward.get("when") and not _evaluate(episode, reward, "when", reply):
            continue
        is_gate = reward.get("gate") is not None
        value = _evaluate(episode, reward, "gate" if is_gate else "score", reply)
        if isinstance(value, Judge):
            if not episode.settings.judged:
                unjudged.append(reward)
                continue
            value = yield from judge(episode, reward.name.id, value.rubric, reply, exchanges)
            value = value >= 0.5 if is_gate else value
        score = scores[reward.name.id] = _gate(reward, value) if is_gate else _score(reward, value)
        if is_gate:
            passed, has_gate = passed and bool(score), True
        else:
            weight = weighed[reward.name.id] = _weight(episode, reward)
            earned, weights = earned + weight * score, weights + weight
    if rewards and not weights and len(scores) == len(rewards) and all(reward.get("score") for reward in rewards):
        raise _refuse(rewards[0], "weight", "above 0 for at least one score, where there is no gate", 0)
    # Where nothing counts, nothing is earned: an agent must not gain by making every `when` false.
    total = (earned / weights if weights else float(has_gate or bool(unjudged))) if passed else 0.0
    episode.ending = Ending(how, reply, total if rewards else None, scores, weighed, exchanges, tuple(unjudged))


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
