"""Makes the trace of an episode."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from scenario.core.inputs import check_prompt_options
from scenario.errors import AgentFailed, ServiceError, is_scorable
from scenario.runtime import episode as live
from scenario.runtime.drivers import Models
from scenario.runtime.user.conversation import first_observation, opening_of
from scenario.traces.contents import pack
from scenario.traces.first_states import has_large_state, state_digest
from scenario.traces.inner import sharing
from scenario.traces.records import Change, Exchange, Opening, Trace, Turn, Usage, UserCall, Verdict
from scenario.traces.sharing import Shared
from scenario.traces.sources import large_files
from scenario_compiler.core.errors import EvaluationError, ScenarioError
from scenario_compiler.core.json_text import parse_json
from scenario_compiler.core.patterns import searchable
from scenario_compiler.core.values import plain

_DEFAULTS = live.Settings()
_OPTIONS = ("base_prompt", "reminder", "token_budget", "audit")


def record(episode: live.Episode, models: Models) -> Trace:
    instance, settings, ending = episode.instance, episode.settings, episode.ending
    program = instance.program
    turns = [turn_record(number, turn) for number, turn in enumerate(episode.turns, 1)]
    judgements = [_exchange(exchange) for exchange in ending.exchanges] if ending else []
    own, keys = f"source:{program.source.name}", [*instance.files_read, *episode.host.read]
    large = large_files(program.files, keys)
    contents = {key: large[key].packed if key in large else pack(program.files.contents[key]) for key in keys}
    source, is_stored = contents.pop(own), not has_large_state(instance)
    opening = _opening(episode)
    outside_turns = [*(opening.exchanges if opening else ()), *judgements]
    options = {name: value for name in _OPTIONS if (value := getattr(settings, name)) != getattr(_DEFAULTS, name)}
    trace = Trace(
        scenario=program.name,
        seed=instance.seed,
        params=plain(instance.binding.params),
        domain=program.domain.name,
        control=settings.control,
        model=models.model.name if models.model else None,
        judge=models.judge.name if models.judge else None,
        judged=settings.judged,
        ending=ending and ending.how,
        reward=ending and ending.reward,
        scores=ending.scores if ending else {},
        weights=ending.weights if ending else {},
        gates=[name for name in ending.scores if name not in ending.weights] if ending else [],
        usage=Usage.total([turn.usage for turn in turns] + [exchange.usage for exchange in outside_turns]),
        task=instance.task_text("prompt"),
        answer=plain(instance.task("answer")),
        system=instance.task_text("system"),
        tools=[tool.definition() for tool in instance.binding.tools.values()],
        observation=first_observation(episode),
        opening=opening,
        initial=plain(instance.initial) if is_stored else {},
        initial_digest=None if is_stored else state_digest(instance),
        turns=turns,
        reply=ending.reply if ending else "",
        judgements=judgements,
        file=program.source.name,
        source=source,
        files=contents,
        digests={key: file.digest for key, file in large.items()},
        externs=[(digest, plain(result)) for digest, result in (*instance.extern_calls, *episode.host.calls)],
        stores={store.name: kept for store in episode.stores.values() if (kept := store.record()) is not None},
        options=options | ({"without": list(settings.without)} if settings.without else {}),
    )
    return sharing(trace, Shared(large, instance=None if is_stored else instance))


def options_of(trace: Trace) -> dict[str, Any]:
    """The `Settings` that a trace recorded."""
    options = {name: trace.options[name] for name in _OPTIONS if name in trace.options}
    check_prompt_options(**{name: value for name, value in options.items() if name != "audit"})
    return options | {"without": switched_off(trace)}


def switched_off(trace: Trace) -> tuple[str, ...]:
    """The perturbations that the episode was played without."""
    names = trace.options.get("without", [])
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise ScenarioError("This trace is damaged at `options.without`: it should be a list of names.")
    return tuple(names)


def voided(trace: Trace, attempt: live.Attempt | None, error: Exception, reward: float | None = None) -> Trace:
    """The record of an invalid episode, with what its last attempt had done."""
    fields: dict[str, Any] = {"invalid": True, "error": str(error), "fault": _fault(error, attempt), "reward": reward}
    fields |= {"ending": None, "scores": {}, "weights": {}, "gates": []}
    if attempt:
        turn = attempt.turn and turn_record(len(trace.turns) + 1, attempt.turn)
        judgements = [_exchange(exchange) for exchange in attempt.judgements or ()]
        spent = [trace.usage, *([turn.usage] if turn else []), *(exchange.usage for exchange in judgements)]
        fields |= {"failed_turn": turn, "reply": attempt.reply, "judgements": judgements, "usage": Usage.total(spent)}
    return trace.model_copy(update=fields)


def _fault(error: Exception, attempt: live.Attempt | None) -> str:
    if isinstance(error, AgentFailed):
        return "agent"
    if isinstance(error, EvaluationError):
        return "scenario"
    if isinstance(error, ServiceError):
        return "service"
    if not is_scorable(error):
        return "caller"
    return "judge" if attempt and attempt.judgements is not None else "model"


def turn_record(number: int, turn: live.TurnRecord) -> Turn:
    exchanges = [_exchange(exchange) for exchange in turn.exchanges]
    try:
        action = None if turn.action is None else parse_json(turn.action)
        unrecordable = turn.action is None
    except ValueError:
        action, unrecordable = None, True
    return Turn(
        number=number,
        action=action,
        unrecordable=unrecordable,
        tool=turn.tool,
        args=plain(turn.args),
        observation=turn.observation,
        failed=turn.failed,
        source=turn.source,
        fired=turn.fired,
        events=turn.events,
        changes=[Change(path=list(path), value=plain(value), removed=removed) for path, value, removed in turn.changes],
        clock=turn.clock,
        exchanges=exchanges,
        usage=Usage.total([exchange.usage for exchange in exchanges]),
        notes=turn.notes,
        verdicts=[Verdict(declaration=declaration, held=held) for declaration, held in turn.verdicts],
        user_calls=[UserCall(**call._replace(args=plain(call.args))._asdict()) for call in turn.user_calls],
        by_user=turn.by_user,
    )


def _opening(episode: live.Episode) -> Opening | None:
    spoken = opening_of(episode)
    if spoken is None:
        return None
    return Opening(text=spoken.observation, exchanges=list(map(_exchange, spoken.exchanges)), notes=spoken.notes)


def _exchange(exchange: live.Exchange) -> Exchange:
    completion = exchange.completion
    if completion is None:
        return Exchange(purpose=exchange.purpose, overflow=True)
    return Exchange(
        purpose=exchange.purpose,
        text=searchable(completion.text),
        thinking=exchange.thinking,
        cut_off=completion.cut_off,
        rejected=exchange.rejected,
        notes=list(exchange.notes),
        shared=exchange.shared,
        usage=Usage() if exchange.shared else Usage(**asdict(completion.usage)),
    )
