"""Decides, from the observation that the agent got, which declarations held in a turn."""

from __future__ import annotations

from typing import Any

from scenario.api.environment import Env
from scenario.api.inner import altered, episode_of
from scenario.errors import NeedsModel
from scenario.models.base import WorldModel
from scenario.models.messages import Completion, Request
from scenario.records import Step
from scenario.runtime.drivers import Models
from scenario.runtime.replies import CLOSE, OPEN
from scenario_compiler.core.errors import ScenarioError
from scenario_compiler.core.quoting import unfenced
from scenario_compiler.effects import Hide, Takeover
from scenario_compiler.effects.base import parsed
from scenario_compiler.prompt.schedules import known_effect
from scenario_compiler.text.mentions import mentions


def verdicts(before: Env, after: Env, action: object, step: Step) -> dict[str, bool]:
    """`before` is a fork from before the action, which this uses up.

    The runtime compares an observation with what it meant to show. When it enforces, the two are one value, so that
    alone could never fail. So the observation is also held against the reply as the file declares it, and, if code
    is said to have written it, against a replay of the turn with no model.
    """
    found: dict[str, bool] = {}
    for declaration, held in episode_of(after).turns[-1].verdicts:
        found[declaration] = held and found.get(declaration, True)
    if (wrong := _takeover_missed(after, step)) in found:
        found[wrong] = False
    if found and step.source == "declared" and not _replays(before, action, step):
        return dict.fromkeys(found, False)
    return found


def _takeover_missed(env: Env, step: Step) -> str:
    instance, notes = episode_of(env).instance, episode_of(env).notes
    fired = [schedule for schedule in instance.perturbs if schedule.trigger.name in step.perturbations]
    effects = {s.trigger.name: known_effect(instance, s, notes[s.trigger].counted) for s in fired}
    if any(effect is None or isinstance(effect, Hide) for effect in effects.values()):
        return ""  # A `hide` may rightly cut the reply.
    for name, effect in effects.items():
        reply = getattr(effect, "text", None) if isinstance(effect, Takeover) else None
        if reply and not _shows(step.observation, reply):
            return f"perturb {name}"
    return ""


def _shows(observation: str, reply: str) -> bool:
    if " ".join(reply.split()) in " ".join(observation.split()):
        return True
    value = parsed(reply)
    return mentions(observation, reply) if value is None else bool(parsed(unfenced(observation)) == value)


def _replays(before: Env, action: object, step: Step) -> bool:
    try:
        return _with_model(before, None, has_model=False).step(action).observation == step.observation
    except NeedsModel:
        return False


async def due(before: Env, action: object) -> list[str]:
    """The declarations that had a say in a turn for which the model gave no observation at all."""
    twin = _with_model(before, _Blank(), control="prompted")
    try:
        await twin.astep(action)
    except ScenarioError:
        return []
    return [declaration for declaration, _ in episode_of(twin).turns[-1].verdicts]


class _Blank(WorldModel):
    async def complete(self, request: Request) -> Completion:
        return Completion("{}" if request.purpose == "track" else f"{OPEN}(nothing){CLOSE}")


def _with_model(fork: Env, model: WorldModel | None, **settings: Any) -> Env:
    return altered(fork, Models(model, None, False, None), **settings)
