"""What a trace does not store. It holds its source and seed, so its episode is drawn again."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass

from scenario.api.inner import instance_of
from scenario.api.scenarios import Scenario
from scenario.replays.sources import scenario_of
from scenario.runtime.episode import Episode, Settings
from scenario.traces.recorder import options_of
from scenario.traces.records import Trace
from scenario.viewer.outcomes import Grading, declared_grading
from scenario.viewer.prompts import sections_of
from scenario_compiler.core.caches import Recent
from scenario_compiler.prompt.sections import Section


@dataclass
class Draw:
    sections: list[Section]
    task: str
    grading: Grading
    services: dict[str, str]
    """The service behind each tool that has one."""


def _draw(episode: Episode) -> Draw:
    instance = episode.instance
    services = {name: tool.service for name, tool in instance.binding.tools.items() if tool.service}
    return Draw(sections_of(episode), instance.task_text("prompt"), declared_grading(instance), services)


class Draws:
    """Compiles a source once for all the traces that carry it, and draws a seed once for all its rollouts."""

    def __init__(self) -> None:
        self._scenarios: Recent[Scenario] = Recent(32)
        self._draws: Recent[Draw] = Recent(256)

    def of(self, trace: Trace) -> Draw:
        files = {**trace.files, **trace.digests}  # A large one by its digest.
        carried = json.dumps([trace.file, trace.source, files, trace.params, trace.externs])
        key = hashlib.sha256(carried.encode()).digest()
        scenario = self._scenarios.get(key, lambda: scenario_of(trace))
        settings = Settings(trace.control, **options_of(trace))
        return self._draws.get(
            (key, trace.seed, repr(settings)),
            lambda: _draw(Episode(instance_of(scenario, trace.seed), settings)),
        )
