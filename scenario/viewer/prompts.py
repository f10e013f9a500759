"""The world model's system prompt, in sections. A trace holds its source and seed, so the prompt is made again."""

from __future__ import annotations

import hashlib
import json

from scenario.api.inner import instance_of
from scenario.api.scenarios import Scenario
from scenario.replays.sources import scenario_of
from scenario.runtime.briefing import system_prompt
from scenario.runtime.dialogue import standing_hide
from scenario.runtime.episode import Episode, Settings
from scenario.traces.recorder import options_of
from scenario.traces.records import Trace
from scenario_compiler.core.caches import Recent
from scenario_compiler.prompt.sections import Section


def sections_of(episode: Episode) -> list[Section]:
    """What the model is told under the episode's control mode."""
    hide = standing_hide(episode)
    return system_prompt(episode, hide.secrets if hide else None).sections()


class _Sections(list[Section]):
    """A list that the cache can refer to weakly."""


class Prompts:
    """Compiles a source once for all the traces that carry it, and draws a seed once for all its rollouts."""

    def __init__(self) -> None:
        self._scenarios: Recent[Scenario] = Recent(32)
        self._sections: Recent[_Sections] = Recent(256)

    def of(self, trace: Trace) -> list[Section]:
        files = {**trace.files, **trace.digests}  # A large one by its digest.
        carried = json.dumps([trace.file, trace.source, files, trace.params, trace.externs])
        key = hashlib.sha256(carried.encode()).digest()
        scenario = self._scenarios.get(key, lambda: scenario_of(trace))
        settings = Settings(trace.control, **options_of(trace))
        return self._sections.get(
            (key, trace.seed, repr(settings)),
            lambda: _Sections(sections_of(Episode(instance_of(scenario, trace.seed), settings))),
        )
