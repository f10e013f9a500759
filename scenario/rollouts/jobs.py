"""A job: which episodes a rollout has, what tells each from the others, and how one is played."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from hashlib import blake2b
from itertools import pairwise
from typing import NamedTuple, TypeAlias

from scenario.agents.base import Agent, Seat
from scenario.api.inner import altered, program_of
from scenario.errors import SimulationError, is_scorable
from scenario.models import WorldModel
from scenario.models.openai_chat import ServerClient
from scenario.records import Control, Start
from scenario.rollouts.mixes import Part
from scenario.rollouts.scores import PASS_REWARD
from scenario.rollouts.seeds import Seeds, by_world, world_period
from scenario.rollouts.summary import Outcome, outcome_of
from scenario.traces.lines import Line, line_of
from scenario_compiler.core.errors import ScenarioError

_NO_START = Start("", "", [], "")  # A seat's, until the reset has worked: the user's opening can fail.


class Ticket(NamedTuple):
    """One episode of a job."""

    part: int
    seed: int
    member: int


Tickets: TypeAlias = Iterator[Ticket | None]
"""None means that the next ticket depends on an episode that is under way."""


class Played(NamedTuple):
    ticket: Ticket
    line: Line
    outcome: Outcome


@dataclass
class Job:
    parts: list[Part]
    seeds: Seeds
    group: int
    agent: Agent
    model: WorldModel | None
    judge: WorldModel | None
    control: Control
    share: bool
    invalid_reward: float | None
    pass_reward: float = PASS_REWARD
    digests: list[str] = field(init=False)
    """For each part. Seeds, servers' addresses and paths are left out, so a resumed run may change them."""
    periods: list[int] = field(init=False)

    def __post_init__(self) -> None:
        self.digests = [self._digest(part) for part in self.parts]
        seen: set[str] = set()
        for part, digest in zip(self.parts, self.digests, strict=True):
            if digest in seen:
                raise ScenarioError(f"{part.label} is given twice with the same parameters: use `weight` or `group`.")
            seen.add(digest)
            self._try_out(part)
        self.periods = [world_period(part.scenario) for part in self.parts]

    def _try_out(self, part: Part) -> None:
        """What would stop the run at its last scenario should stop it before its first."""
        self.agent.check(part.scenario)
        seed = next(filter(part.share.has, self.seeds), next(iter(self.seeds)))
        altered(part.scenario.env(control=self.control), admission=None).reset(seed)

    def _digest(self, part: Part) -> str:
        sources = sorted(text for key, text in program_of(part.scenario).files.contents.items() if key[:7] == "source:")
        sampling = [player and getattr(player, "sampling", {}) for player in (self.agent, self.model, self.judge)]
        facts: list[object] = [sources, part.scenario.params, self.control, self.share, self.invalid_reward, sampling]
        facts += [part.without] if part.without else []
        return blake2b(json.dumps(facts, sort_keys=True, default=str).encode(), digest_size=8).hexdigest()

    @property
    def servers(self) -> list[ServerClient]:
        players: list[object] = [self.agent, self.model, self.judge]
        return [player for player in players if isinstance(player, ServerClient)]

    async def meet_servers(self) -> SimulationError | None:
        """Learns the models' names, so that every trace has them. A server that is down may yet come up."""
        failure = None
        for server in self.servers:
            try:
                await server.meet()
            except SimulationError as error:
                failure = error
        return failure

    def count(self) -> int:
        return sum(part.share.count(self.seeds) for part in self.parts) * self.group

    def has(self, ticket: Ticket) -> bool:
        part, seed, member = ticket
        return seed in self.seeds and self.parts[part].share.has(seed) and 0 <= member < self.group

    def tickets(self) -> Iterator[Ticket]:
        """A group's members come together, to share replies, and so do its ablations and a world's groups."""
        firsts = [index for index, part in enumerate(self.parts) if part.without is None]
        for first, end in pairwise([*firsts, len(self.parts)]):
            for seed in filter(self.parts[first].share.has, by_world(self.seeds, self.periods[first])):
                yield from (Ticket(index, seed, member) for index in range(first, end) for member in range(self.group))

    def world_of(self, ticket: Ticket) -> tuple[str, int]:
        return self.parts[ticket.part].label, ticket.seed % self.periods[ticket.part]

    async def play(self, ticket: Ticket) -> Played:
        part = self.parts[ticket.part]
        env = part.scenario.env(self.model, control=self.control, judge=self.judge, share=self.share)
        job = self.digests[ticket.part]
        altered(env, admission="queue", without=(part.without,) if part.without else ())
        seat = Seat(env, _NO_START, ticket.member)
        try:
            seat.start = await env.areset(ticket.seed)
            await self.agent.play(seat)
            trace = seat.trace(self.agent, job=job)
        except SimulationError as failure:
            trace = seat.trace(
                self.agent, failure, job=job, reward=self.invalid_reward if is_scorable(failure) else None
            )
        finally:
            await env.aclose()
        return Played(ticket, line_of(trace), outcome_of(trace, part.label))
