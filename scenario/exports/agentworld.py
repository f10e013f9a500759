"""A trace as next-observation rows in AgentWorldBench's format, for training or scoring a world model."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from hashlib import blake2b
from typing import Any

from scenario.api.inner import instance_of, program_of
from scenario.api.scenarios import Scenario
from scenario.models.messages import Completion, Request
from scenario.replays.player import replay_listening
from scenario.replays.sources import scenario_of
from scenario.runtime.dialogue import Dialogue, Past
from scenario.runtime.episode import Episode, Settings, TurnRecord
from scenario.runtime.replies import HEADING, read_reply
from scenario.traces.recorder import options_of
from scenario.traces.records import Exchange, Trace, Turn, UserCall
from scenario_compiler.analysis.tool_specs import SAY
from scenario_compiler.core.errors import ScenarioError
from scenario_compiler.core.quoting import inert
from scenario_compiler.prompt.sections import WholePrompt, joined

Row = dict[str, Any]


class _Scenarios:
    """Neighbouring traces are mostly of one scenario and world, which are costly to make again."""

    def __init__(self) -> None:
        self._last: tuple[object, Scenario] | None = None

    def of(self, trace: Trace) -> Scenario:
        key = trace.file, trace.source, trace.files, trace.params
        if trace.externs:  # Their results are the episode's own.
            return scenario_of(trace)
        if self._last is None or self._last[0] != key:
            self._last = key, scenario_of(trace)
        return self._last[1]


class EveryTurn(_Scenarios):
    """Each call with the observation that the agent saw, under the episode's self-contained prompt."""

    def __call__(self, trace: Trace) -> Iterator[Row]:
        scenario = self.of(trace)
        _replay(trace, scenario)
        settings = Settings("prompted", **options_of(trace))
        episode = Episode(instance_of(scenario, trace.seed), settings)
        system = joined(WholePrompt(episode.instance, settings.base_prompt, settings.token_budget).sections())
        dialogue, screen = Dialogue(episode, TurnRecord(None, 0), None), episode.instance.start
        prompts, responses = [], []
        for number, turn in enumerate(_environment_calls(trace, scenario), 1):
            assert turn.tool
            given = {name: value for name, value in (turn.args or {}).items() if value is not None}
            prompts.append(dialogue.user_message(number, Past(turn.tool, given, screen, ()), None))
            responses.append(f"{HEADING}\n{inert(turn.observation)}")
            if not turn.failed and dialogue.domain.is_screen(turn.tool, turn.observation):
                screen = turn.observation
        name = _name(trace)
        for count in range(1, len(prompts) + 1):
            yield _row(trace, name, system, prompts[:count], responses[:count], len(prompts))


class AsAsked(_Scenarios):
    """Each observation that a world model wrote and the guard passed, with the messages that the runtime sent."""

    def __call__(self, trace: Trace) -> Iterator[Row]:
        asked: list[tuple[list[str], str]] = []

        def listen(request: Request, exchange: Exchange) -> None:
            if request.purpose != "simulate":
                return
            # A later try's messages speak of a refused reply, which is not in the row.
            if not asked or asked[-1][1]:
                asked.append(([message["content"] for message in request.messages], ""))
            elif not request.messages[-1]["content"].startswith(asked[-1][0][-1]):
                asked[-1] = [message["content"] for message in request.messages], ""
            if exchange.rejected is None:
                asked[-1] = asked[-1][0], f"{HEADING}\n{inert(read_reply(Completion(exchange.text)).text)}"

        _replay(trace, self.of(trace), listen)
        answered, name = [(texts, response) for texts, response in asked if response], _name(trace)
        total = max((len(texts) // 2 for texts, _ in answered), default=0)
        for (system, *texts), response in answered:
            yield _row(trace, name, system, texts[::2], [*texts[1::2], response], total)


def _environment_calls(trace: Trace, scenario: Scenario) -> Iterator[Turn | UserCall]:
    """A malformed action never reaches the environment. A simulated person is not part of it, but their calls are."""
    for turn in trace.turns:
        yield from turn.user_calls
        if turn.tool is not None and not (turn.tool == SAY and program_of(scenario).user):
            yield turn


def _replay(trace: Trace, scenario: Scenario, listen: Callable[[Request, Exchange], None] | None = None) -> None:
    """The prompt is made anew, so it must still describe the episode that was recorded."""
    # Previews and pages have been corrected since version 1. A row has the observation that the agent saw.
    excused = ["observation"] if trace.version == 1 and trace.domain == "search" else []
    if difference := replay_listening(trace, scenario, listen, excused).difference:
        raise ScenarioError(f"The trace of {trace.scenario}, seed {trace.seed}, does not replay: {difference}")


def _name(trace: Trace) -> str:
    played = [trace.job, trace.params, [(turn.action, turn.observation) for turn in trace.turns]]
    digest = blake2b(json.dumps(played).encode(), digest_size=4).hexdigest()
    return f"{trace.scenario}-{trace.seed}-{trace.member}-{digest}"


def _row(trace: Trace, name: str, system: str, prompts: Sequence[str], responses: Sequence[str], total: int) -> Row:
    return {
        "format": "scenario.agentworld",
        "version": 1,
        "task": trace.domain,
        "id": name,
        "system_str": system,
        "prompt": prompts,
        "response": responses,
        "current_prompt": prompts[-1],
        "turn_idx": len(prompts),
        "total_turns": total,
    }
