"""Asks a model for each row's observation, as a turn would, and then has the judge score it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from scenario.errors import ContextOverflow, SimulationError
from scenario.models.base import WorldModel
from scenario.models.messages import Request
from scenario.probes.bench.results import Keep, Result, identity
from scenario.probes.bench.rows import Row
from scenario.probes.judge import judged_against
from scenario.probes.pool import Pool
from scenario.runtime.drivers import Models
from scenario.runtime.episode import Exchange
from scenario.runtime.guards import readable
from scenario.runtime.replies import TAGGED_OR_EMPTY, Grammar, Reading, read_reply
from scenario.runtime.tries import OutOfTries, ask

_MOST_FAILURES = 50
"""A model that has failed this often, and never answered, is asked no more."""


@dataclass
class Bench:
    model: WorldModel
    judge: WorldModel | None
    results: dict[str, Result]
    """By the rows' keys. It starts with those of an earlier run."""
    keep: Keep
    judge_options: Mapping[str, Any] = field(default_factory=dict)
    judge_error: str | None = None
    _failures: list[Result] = field(default_factory=list)
    _has_answered: bool = False

    async def run(self, rows: list[Row], pool: Pool) -> None:
        await pool.map("predicted", self._predict, [row for row in rows if row.key not in self.results])
        if self.judge is None:
            return
        name, pairs = None, [(row, self.results[row.key]) for row in rows]
        try:
            name = await identity(self.judge, self.judge_options)
            unjudged = [row for row, result in pairs if result.prediction is not None and result.judge != name]
            await pool.map("judged", partial(self._judge, name), unjudged)
        except SimulationError as error:
            self.judge_error = str(error)  # The predictions may have taken hours, so their figures are kept.
        for _, result in pairs:
            if result.judge != name:  # Another judge's scores must not be reported as this one's.
                result.judge = result.scores = None

    async def _predict(self, row: Row) -> None:
        if len(self._failures) >= _MOST_FAILURES and not self._has_answered:
            self.results[row.key] = Result(error=self._failures[0].error, failed=True)
            return
        self.results[row.key] = result = await predicted(self.model, row)
        self._has_answered |= not result.failed
        self._failures += [result] * result.failed
        self.keep(row, result)

    async def _judge(self, name: str, row: Row) -> None:
        result = self.results[row.key]
        assert self.judge
        result.scores = await judged_against(self.judge, result.prediction or "", row.truth)
        result.judge = name
        self.keep(row, result)


async def predicted(model: WorldModel, row: Row) -> Result:
    result, exchanges = Result(), list[Exchange]()
    try:
        result.prediction = await _asked(model, row, result, exchanges)
    except OutOfTries as error:
        # To leave out a model's untagged text would raise its score, so its last whole reply counts as it stands.
        whole = [reply for exchange in reversed(exchanges) if (reply := exchange.completion) and not reply.cut_off]
        if text := next(filter(None, (read_reply(reply).text for reply in whole)), None):
            result.prediction, result.untagged = text, True
        else:
            result.error = str(error)
    except SimulationError as error:
        result.error, result.failed = str(error), not isinstance(error, ContextOverflow)
    for completion in filter(None, (exchange.completion for exchange in exchanges)):
        result.calls += 1
        result.prompt_tokens += completion.usage.prompt
        result.generated_tokens += completion.usage.generated
    return result


async def _asked(model: WorldModel, row: Row, result: Result, exchanges: list[Exchange]) -> str:
    while True:
        request = Request(row.messages(result.forgotten), affinity=row.episode)
        asking = ask(request, _observation, exchanges, "for a row", Grammar(tags=TAGGED_OR_EMPTY))
        try:
            return await Models(model, None, False, None).arun(asking, 0)
        except ContextOverflow:
            if not (left := len(row.history) - result.forgotten):
                raise
            result.forgotten += (left + 1) // 2


def _observation(reading: Reading) -> str:
    return readable(reading, may_be_empty=True)
