"""Rejection sampling: keeps a teacher's thinking only where it led to a good prediction."""

from __future__ import annotations

from dataclasses import dataclass

from scenario.errors import ContextOverflow, SimulationError
from scenario.models.base import WorldModel
from scenario.models.messages import Request
from scenario.probes.bench.rows import Row
from scenario.recipe.rewards import mixed, prediction_in, rubric, rule
from scenario_compiler.core.errors import Unfit

_MOST_FAILURES = 50
"""After this many rows in a row, the models are taken to be down, and the rows so far are kept."""


@dataclass
class Teacher:
    model: WorldModel
    judge: WorldModel | None
    samples: int
    min_reward: float
    _failures: int = 0
    _error: str = ""

    async def thinking(self, row: Row) -> str:
        """That of the best sample, or of the first exact one. Raises `Unfit` with the cause if none is good enough."""
        if self._failures >= _MOST_FAILURES:
            raise Unfit(self._error)
        try:
            scored = await self._sampled(row)
        except SimulationError as error:
            self._failures += not isinstance(error, ContextOverflow)
            self._error = f"a model failed: {error}"
            raise Unfit(self._error) from None
        self._failures = 0
        if not scored:
            raise Unfit("no sample had thinking and then an observation in tags")
        reward, thinking = max(scored, key=lambda pair: pair[0])
        if reward < self.min_reward:
            raise Unfit(f"no sample had a reward of {self.min_reward:g} or more")
        return thinking

    async def _sampled(self, row: Row) -> list[tuple[float, str]]:
        request, scored = Request(row.messages(), affinity=row.episode), []
        for _ in range(self.samples):
            reading = prediction_in(await self.model.complete(request), request.messages)
            if reading is None or not reading.thinking:
                continue
            if (reward := rule(reading.text, row.truth)) == 1:
                return [(1.0, reading.thinking)]
            if self.judge:
                reward = mixed(await rubric(self.judge, reading.text, row.truth), reward)
            scored.append((reward, reading.thinking))
        return scored
