"""A curriculum's way through a rollout, which is the same in whatever order the episodes end."""

from __future__ import annotations

import contextlib
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from scenario.rollouts.curriculum import Curriculum, every_lesson
from scenario.rollouts.jobs import Ticket, Tickets
from scenario.rollouts.seeds import Seeds

_LEAST_LEAD = 16
_MOST_LEAD = 4096


class _Group(NamedTuple):
    part: int
    rewards: dict[int, float | None]
    """By member."""


class Course:
    """Groups are recorded in the order of their seeds, a fixed distance behind the draws.

    So the traces are all the state that a run needs: resuming goes the same way again, and plays only what they lack.
    """

    def __init__(self, curriculum: Curriculum) -> None:
        self._curriculum = curriculum
        lessons = every_lesson(curriculum)
        self.parts = [part for _, part in lessons]
        self._lessons = [lesson for lesson, _ in lessons]
        self._groups: dict[int, _Group] = {}

    @contextlib.contextmanager
    def undone_if_stopped(self) -> Iterator[None]:
        """The run that resumes this one must begin from the same state."""
        state = self._curriculum.state_dict()
        try:
            yield
        except BaseException:
            self._curriculum.load_state_dict(state)
            raise

    def admits(self, ticket: Ticket) -> bool:
        """A seed has one scenario and level."""
        return ticket.seed not in self._groups or self._groups[ticket.seed].part == ticket.part

    def note(self, ticket: Ticket, reward: float | None) -> None:
        """An episode has ended, in this run or an earlier one. None is an invalid one's reward."""
        self._groups.setdefault(ticket.seed, _Group(ticket.part, {})).rewards[ticket.member] = reward

    def tickets(self, seeds: Seeds, size: int) -> Tickets:
        """Those of the episodes that have not been noted."""
        places = {part.scenario: index for index, part in enumerate(self.parts)}
        unrecorded: deque[int] = deque()
        for number, seed in enumerate(seeds):
            # Early draws follow the results closely. Later ones run further ahead, to keep the servers busy.
            while len(unrecorded) >= min(max(_LEAST_LEAD, number // 4), _MOST_LEAD):
                yield from self._record(unrecorded.popleft(), size)
            if seed not in self._groups:
                self._groups[seed] = _Group(places[self._curriculum.draw(seed).scenario], {})
            part, rewards = self._groups[seed]
            unrecorded.append(seed)
            yield from [Ticket(part, seed, member) for member in range(size) if member not in rewards]
        for seed in unrecorded:
            yield from self._record(seed, size)

    def _record(self, seed: int, size: int) -> Iterator[None]:
        part, rewards = self._groups[seed]
        while len(rewards) < size:
            yield None
        self._curriculum.record(self._lessons[part]._replace(seed=seed), rewards.values())
        del self._groups[seed]
