"""Scores an episode, once, when it ends."""

from __future__ import annotations

from functools import partial
from typing import Literal

from scenario.models.messages import Request
from scenario.runtime.dialogue import affinity
from scenario.runtime.episode import Ending, Episode, Exchange
from scenario.runtime.replies import Reading, json_in
from scenario.runtime.simulation import needs_model
from scenario.runtime.tries import Asking, ask
from scenario_compiler.builtins.graders import Judge
from scenario_compiler.core.dice import key_of
from scenario_compiler.core.errors import EvaluationError, Unfit
from scenario_compiler.core.quoting import inert_json, json_block, prose
from scenario_compiler.core.values import Value, plain, preview
from scenario_compiler.prompt.templates import render
from scenario_compiler.syntax import nodes

_VERDICT = {
    "type": "object",
    "properties": {"reason": {"type": "string"}, "score": {"type": "number", "minimum": 0, "maximum": 1}},
    "required": ["reason", "score"],
    "additionalProperties": False,
}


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
            value = yield from _judge(episode, reward.name.id, value.rubric, reply, exchanges)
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


def _judge(episode: Episode, name: str, rubric: str, reply: str, exchanges: list[Exchange]) -> Asking[float]:
    if not episode.settings.has_judge:
        raise needs_model(f"The judged reward `{name}`")
    instance = episode.instance
    calls = [
        inert_json({"tool": turn.tool, "arguments": turn.args, "failed": turn.failed, "observation": turn.observation})
        for turn in episode.turns
    ]
    parts = [
        f"# The Task\n\n{json_block(instance.task_text('prompt'))}",
        *([f"# The Agent's Policy\n\n{json_block(instance.task_text('system'))}"] if instance.task("system") else []),
        f"# The State at the Start\n\n{json_block(plain(instance.initial), indent=None)}",
        "# The Calls\n\n```json\n" + "\n".join(calls) + "\n```",
        f"# The State at the End\n\n{json_block(plain(episode.state.values), indent=None)}",
        f"# The Agent's Final Message (unverified claims)\n\n{json_block(reply)}",
        f"# The Rubric\n\n{prose(rubric)}",
        'Reply with the JSON object: {"reason": …, "score": …}',
    ]
    messages = [{"role": "system", "content": render("prompt/judge")}, {"role": "user", "content": "\n\n".join(parts)}]
    request = Request(messages, "judge", _VERDICT, affinity=affinity(episode))
    return (yield from ask(request, _judgement, exchanges, f"as the judge of `{name}`"))


def _judgement(reading: Reading) -> float:
    verdict = json_in(reading)
    score = verdict.get("score") if isinstance(verdict, dict) else verdict
    if isinstance(score, bool) or not isinstance(score, (int, float)) or not 0 <= score <= 1:
        raise Unfit("its `score` was not a number from 0 to 1")
    return float(score)
