"""Plays each seed's actions in one mode, and keeps what was seen."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from scenario.agents import scripts
from scenario.api.environment import Env
from scenario.api.inner import altered, episode_of, shadow_of, waiting
from scenario.api.scenarios import Scenario
from scenario.errors import NeedsModel, ServiceError, SimulationError
from scenario.models.base import WorldModel
from scenario.probes import verdicts
from scenario.probes.meter import Meter
from scenario.records import Control, Step
from scenario.runtime.drivers import Models
from scenario.runtime.tries import OutOfTries
from scenario_compiler.core.values import Value
from scenario_compiler.syntax import nodes

Agent = nodes.Script | Sequence[object]
"""A script of the file's, or a list of actions."""


class Seen(NamedTuple):
    """A turn. With no step, the model gave nothing usable in all its tries, and no declaration held."""

    action: object
    step: Step | None
    verdicts: dict[str, bool]
    refused: str = ""
    """The last of those tries."""


@dataclass(slots=True)
class Played:
    seed: int
    actions: list[object] = field(default_factory=list)
    turns: list[Seen] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    error: SimulationError | None = None
    """What made the episode invalid."""
    stopped: bool = False
    """The script gave up early, on an `expect` or a `retry`."""


@dataclass(frozen=True, slots=True)
class Stage:
    """All that the episodes of a probe have in common."""

    scenario: Scenario
    model: WorldModel
    agent: Agent
    token_budget: int

    @property
    def params(self) -> dict[str, Value]:
        return scripts.params_of(self.scenario, self.agent) if isinstance(self.agent, nodes.Script) else {}

    def _env(self, control: Control, model: WorldModel | None) -> Env:
        env = self.scenario.env(control=control, token_budget=self.token_budget)
        altered(env, Models(model, None, False, None), has_model=model is not None, audit=True, judged=False)
        return altered(env, admission="queue")

    async def _planned(self, seed: int) -> Agent:
        """A script's actions, where they do not depend on a model: its slips then cannot cut them short."""
        if not isinstance(self.agent, nodes.Script):
            return self.agent
        script, made = self.agent, list[scripts.Move]()
        try:
            async with self._env("enforced", None) as env:
                await env.areset(seed, self.params)
                await waiting(
                    env, lambda: scripts.play(env, scripts.moves(env, script), lambda move, _: made.append(move))
                )
        except (NeedsModel, ServiceError):
            return script
        return [move.value for move in made if move.kind == "step"]

    async def enforced(self, seed: int) -> Played | None:
        """None if the script's `require` passes over the seed."""
        with suppress(scripts.SeedSkipped):
            return await self._play(seed, "enforced", await self._planned(seed))
        return None

    async def prompted(self, enforced: Played) -> Played:
        return await self._play(enforced.seed, "prompted", enforced.actions, enforced.turns)

    async def _play(self, seed: int, control: Control, agent: Agent, known: Sequence[Seen] = ()) -> Played:
        meter = Meter(self.model)
        env, played = self._env(control, meter), Played(seed, counts=meter.counts)
        try:
            await env.areset(seed, self.params)
            if isinstance(agent, nodes.Script):
                await _follow(env, scripts.moves(env, agent), played, meter)
            else:
                played.actions = list(agent)
                await _repeat(env, known, played, meter)
        except SimulationError as error:
            played.error = played.error or error
        except scripts.ScriptFailed:
            played.stopped = True
        finally:
            await env.aclose()
        return played


async def _follow(env: Env, script: scripts.Moves, played: Played, meter: Meter) -> None:
    step = None
    while (move := await scripts.next_move(env, script, step)) and move.kind == "step":
        played.actions.append(move.value)
        step = await _turn(env, move.value, played, meter)


async def _repeat(env: Env, known: Sequence[Seen], played: Played, meter: Meter) -> None:
    """The enforced run's observation stands in for one that the model fails to give, so later turns are measured."""
    for number, action in enumerate(played.actions):
        if env.done:
            break
        try:
            await _turn(env, action, played, meter)
        except OutOfTries as error:
            played.error = played.error or error
            if number >= len(known) or (step := known[number].step) is None:
                break
            meter.stand_in = step.observation
            await env.astep(action)
            meter.stand_in = None


async def _turn(env: Env, action: object, played: Played, meter: Meter) -> Step:
    with shadow_of(env) as before:
        return await _compared_turn(before, env, action, played, meter)


async def _compared_turn(before: Env, env: Env, action: object, played: Played, meter: Meter) -> Step:
    try:
        step = await env.astep(action)
    except OutOfTries:
        broken = dict.fromkeys(await verdicts.due(before, action), False)
        played.turns.append(Seen(action, None, broken, meter.last_reply))
        raise
    played.counts["malformed"] += episode_of(env).turns[-1].tool is None
    played.turns.append(Seen(action, step, verdicts.verdicts(before, env, action, step)))
    return step
