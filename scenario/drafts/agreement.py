"""Sends the recorded calls to a draft, and counts the replies that agree with the recorded ones."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import NamedTuple

from scenario.api.inner import instance_of
from scenario.api.scenarios import Scenario
from scenario.core.chat_logs import LoggedCall, LoggedEpisode
from scenario.drafts.failures import cured_calls
from scenario.errors import NeedsModel
from scenario.runtime.episode import Episode, Settings, TurnRecord
from scenario.runtime.step import act_alone
from scenario_compiler.core.errors import ScenarioError
from scenario_compiler.effects.base import parsed
from scenario_compiler.program.instance import Instance

_MOST_EPISODES = 1_000


class Agreement(NamedTuple):
    agreed: int = 0
    differed: int = 0
    simulated: int = 0
    """The draft leaves them to the world model, so there is nothing to compare."""

    def __str__(self) -> str:
        unanswered = f" ({self.simulated:,} would need the world model)" * bool(self.simulated)
        return f"{self.agreed:,} of {sum(self):,} recorded replies agree{unanswered}"


def agreement(scenario: Scenario, episodes: Sequence[LoggedEpisode]) -> Agreement:
    """Each episode is played with no trigger, on the seed that has its opening request, or else on seed 0."""
    drawn = [instance_of(scenario, seed) for seed in range(min(scenario.size or 1, _MOST_EPISODES))]
    by_task = {instance.task_text("prompt").strip(): instance for instance in reversed(drawn)}
    counts: Counter[str] = Counter()
    for logged in episodes[:_MOST_EPISODES]:
        counts.update(_outcomes(by_task.get(logged.opening, drawn[0]), logged))
    return Agreement(**counts)


def _outcomes(instance: Instance, logged: LoggedEpisode) -> Iterator[str]:
    passing = set(map(id, cured_calls(logged)))
    with closing(Episode(instance.undisturbed, Settings())) as episode:
        if instance.program.services:
            episode.services.start(episode)
        for call in logged.calls:
            if call.reply is not None and call.arguments is not None and id(call) not in passing:
                yield _outcome(episode, call)


def _outcome(episode: Episode, call: LoggedCall) -> str:
    checkpoint, record = episode.checkpoint(), TurnRecord(None, episode.clock)
    try:
        act_alone(episode, {"name": call.name, "arguments": call.arguments}, record)
    except ScenarioError as error:
        episode.restore(checkpoint)
        return "simulated" if isinstance(error, NeedsModel) else "differed"
    ours, theirs = record.observation.strip(), (call.reply or "").strip()
    return "agreed" if ours == theirs or (parsed(ours) is not None and parsed(ours) == parsed(theirs)) else "differed"
