"""Runs a probe: every seed enforced, then the same actions prompted, then the judge."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from scenario.api.inner import program_of
from scenario.errors import SimulationError
from scenario.models.base import WorldModel
from scenario.probes.episodes import Played, Stage
from scenario.probes.judge import judged
from scenario.probes.pool import Pool, Progress
from scenario.probes.tally import Mode, add_scores, tally
from scenario_compiler.core.errors import ScenarioError


@dataclass(frozen=True, slots=True)
class Findings:
    scenario: str
    model: str
    judge: str | None
    params: dict[str, Any]
    seeds: list[int]
    modes: dict[str, Mode]
    unmeasured: list[str]
    """The perturbations that no turn could put to the test."""
    judge_error: str | None = None


async def probe(
    stage: Stage,
    seeds: range,
    judge: WorldModel | None = None,
    concurrency: int = 16,
    progress: Progress = lambda *_: None,
) -> Findings:
    """The modes take turns, so that each one's time is its own."""
    pool = Pool(concurrency, progress)
    enforced = [played for played in await pool.map("enforced", stage.enforced, seeds) if played]
    if not enforced:
        raise ScenarioError("There is nothing to probe: the script's `require` holds for none of these seeds.")
    if not any(played.actions for played in enforced):
        raise ScenarioError("There is nothing to probe: the agent takes no action on any of these seeds.")
    _check_answered(enforced)
    seconds = pool.seconds
    prompted = await pool.map("prompted", stage.prompted, enforced)
    _check_answered(prompted)
    modes = {"prompted": tally(prompted, pool.seconds), "enforced": tally(enforced, seconds)}
    judge_error = None
    try:
        for name, episodes in {"prompted": prompted, "enforced": enforced}.items() if judge else ():
            assert judge
            scores = await pool.map(f"judging {name}", partial(judged, stage, judge), episodes)
            add_scores(modes[name], [found for episode in scores for found in episode])
    except SimulationError as error:
        judge_error = str(error)  # The episodes may have taken hours, so their figures are kept.
    scenario, measured = stage.scenario, {name for mode in modes.values() for name in mode.declarations}
    unmeasured = [
        trigger.name for trigger in program_of(scenario).perturbs if f"perturb {trigger.name}" not in measured
    ]
    params, played_seeds = scenario.params | stage.params, [played.seed for played in enforced]
    judge_name = judge.name if judge else None
    return Findings(scenario.name, stage.model.name, judge_name, params, played_seeds, modes, unmeasured, judge_error)


def _check_answered(episodes: Sequence[Played]) -> None:
    """A model that never answered has not been measured."""
    errors = [played.error for played in episodes if played.error]
    if errors and not any(played.counts["calls"] for played in episodes):
        raise errors[0]
