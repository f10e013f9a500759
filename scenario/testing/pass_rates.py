"""The check `agent`: how often a policy passes a scenario, and whether that leaves it anything to learn."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from scenario.api.inner import program_of
from scenario.core.wording import counted
from scenario.rollouts.api import rollout
from scenario.rollouts.levels import DIFFICULTY, EASY, HARD, declared_levels
from scenario.rollouts.summary import Summary
from scenario.testing.results import AGENT, PassRate, Result
from scenario_compiler.core.errors import ScenarioError
from scenario_compiler.core.values import to_json

if TYPE_CHECKING:
    from scenario.agents import AgentSpec
    from scenario.api.scenarios import Scenario
    from scenario.models import ModelSpec


class Policy(NamedTuple):
    agent: AgentSpec
    options: Mapping[str, Any]
    group: int
    pass_reward: float


def check_agent(
    scenario: Scenario, seeds: range, policy: Policy, model: ModelSpec | None, judge: ModelSpec | None
) -> Result:
    if not program_of(scenario).rewards:
        return Result(AGENT, "skipped", "there is no `reward` to pass")
    try:
        summary = rollout(
            scenario,
            seeds,
            group=policy.group,
            agent=policy.agent,
            agent_options=policy.options,
            model=model,
            judge=judge,
            pass_reward=policy.pass_reward,
            out=os.devnull,
        )
    except ScenarioError as error:
        return Result(AGENT, "failed", f"the agent's episodes could not be played\n{error}", (), seeds)
    return _rated(scenario, seeds, summary)


def _rated(scenario: Scenario, seeds: range, summary: Summary) -> Result:
    cause = next((error for error, _ in summary.errors.most_common(1)), "")
    if (rate := summary.pass_at(1)) is None:
        return Result(AGENT, "failed", f"no episode was valid, so there is no pass rate\n{cause}", (), seeds)
    level = round(rate.value, 9)  # A mean of shares can fall just short of a bound that it is on.
    verdict = "too easy" if level >= EASY else "too hard" if level <= HARD else None
    figure = (
        f"passes {rate.value:.0%} (95% interval {rate.low:.0%} to {rate.high:.0%}) on {counted(rate.seeds, 'seed')}"
    )
    lines = [f"{verdict}: {figure}" if verdict else figure]
    if summary.invalid:
        lines.append(f"{summary.invalid:,} of {summary.episodes:,} episodes were invalid, and are left out: {cause}")
    if verdict:
        lines += _hint(scenario, 1 if level >= EASY else -1)
    found = PassRate(*rate, summary.invalid, verdict)
    is_fine = not verdict and not summary.invalid
    return Result(AGENT, "passed" if is_fine else "warning", "\n".join(lines), (), None if is_fine else seeds, found)


def _hint(scenario: Scenario, step: int) -> list[str]:
    levels, now = declared_levels(scenario, DIFFICULTY), scenario.params.get(DIFFICULTY)
    if now not in levels or not 0 <= (to := levels.index(now) + step) < len(levels):
        return []
    return [f"hint: try --set {DIFFICULTY}={to_json(levels[to])}"]
