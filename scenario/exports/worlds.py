"""A scenario's pages, and its questions with their answers, for use with a search stack of one's own."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from scenario.api.inner import binding_of, instance_of, program_of
from scenario.api.scenarios import Scenario
from scenario.rollouts.seeds import by_world, world_period
from scenario_compiler.core.errors import ScenarioError
from scenario_compiler.core.values import plain
from scenario_compiler.program.instance import Instance
from scenario_compiler.prompt.tables import evidence_of


def corpus_rows(scenario: Scenario, seeds: range) -> Iterator[dict[str, Any]]:
    """The pages of each world that these seeds have, once. An unbaked `simulate` page has its plain facts."""
    binding = binding_of(scenario)
    if not binding.worlds:
        raise ScenarioError(f"{program_of(scenario).source.name} has no `world`, so it has no pages.")
    for symbol in binding.worlds:
        seen = set()
        for seed in seeds:
            world = binding.world(symbol, seed)
            if world.variant in seen:
                break
            seen.add(world.variant)
            header = {"format": "scenario.page", "version": 1, "world": world.name, "variant": world.variant}
            for page in world.pages.values():
                row = {"url": page.url, "title": page.title, "date": plain(page.date), "text": page.shown}
                marks = {"listed": page.listed, "reliable": page.reliable}
                yield header | row | {name: False for name, holds in marks.items() if not holds}


def task_rows(scenario: Scenario, seeds: range) -> Iterator[dict[str, Any]]:
    """A world's tasks come together, so that it is built once."""
    if not instance_of(scenario, seeds[0]).task_text("prompt"):
        raise ScenarioError(f"{program_of(scenario).source.name} has no `task` with a `prompt`.")
    for seed in by_world(seeds, world_period(scenario)):
        yield _task(instance_of(scenario, seed))


def _task(instance: Instance) -> dict[str, Any]:
    return {
        "format": "scenario.task",
        "version": 1,
        "scenario": instance.program.name,
        "seed": instance.seed,
        "variants": {world.name: world.variant for world in instance.worlds},
        "system": instance.task_text("system"),
        "question": instance.task_text("prompt"),
        "answer": plain(instance.task("answer")),
        "evidence": [entity.url for entity in evidence_of(instance)],
    }
