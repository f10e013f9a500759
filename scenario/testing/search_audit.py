"""Plays agents that search and open no page, and says whether the lists of hits gave the answer away."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from statistics import fmean, median
from typing import NamedTuple
from urllib.parse import urlsplit
from weakref import WeakKeyDictionary

from scenario.api.environment import Env
from scenario.api.inner import episode_of
from scenario.testing import guesses
from scenario.testing.audit import NO_ANSWER, Audit, ending_of
from scenario.testing.results import FULL, Outcome, Result
from scenario.testing.trials import Trial, earnings
from scenario_compiler.core.dice import Dice, key_of
from scenario_compiler.core.values import Date, Entity, Value, preview, to_text
from scenario_compiler.program.instance import Instance
from scenario_compiler.prompt.tables import evidence_of
from scenario_compiler.text.hits import Hit, parse_hits
from scenario_compiler.text.mentions import mentions
from scenario_compiler.worlds.questions.facts import in_random_order

_SEARCH_TRIES = 3
_CANDIDATES = 6
_LUCK = 0.001  # How seldom guessing may do as well, for a mean to count as better.
_MARGIN = 0.05
_HINT = "hint: `perturb no_spoilers { on: web_search, effect: withhold(question) }`"


def previews(trial: Trial, _: guesses.Answers) -> Outcome:
    answer = trial.instance.task("answer")
    if answer is None:
        return Outcome(trial.seed, "excused", NO_ANSWER)
    queries, env = _queries(trial), trial.begin()
    found = guesses.read_off([_search(env, query) for query in queries], answer, _subjects(trial.instance))
    if found is None:
        return Outcome(trial.seed, reward=0)
    ending = ending_of(env, to_text(found))
    if (ending.reward or 0) < FULL:
        return Outcome(trial.seed, reward=ending.reward)
    message = f"an agent that opens no page earns {earnings(ending)}: the previews show {preview(found, 160)}"
    return Outcome(trial.seed, "warning", f"{message}\n{_HINT}", ending.reward)


def _question(instance: Instance) -> dict[str, Value]:
    """The result of `ask` that the task's answer came from, if any."""
    drawn = (instance.values[draw.name] for draw in instance.binding.draws if draw.kind == "let")
    asked = (value for value in drawn if isinstance(value, dict) and {"facts", "answer"} <= value.keys())
    return next((question for question in asked if question["answer"] == instance.task("answer")), {})


def _subjects(instance: Instance) -> list[Value] | None:
    """What a hit must speak of for its mention of the answer to mean anything. None if that is not known."""
    question = _question(instance)
    return [it["subject"] for it in question["facts"] if it["value"] == question["answer"]] if question else None


def _queries(trial: Trial) -> list[str]:
    """The question, what the solution searched for, and the titles of the pages that it opened."""
    from scenario.domains.search.tools import index_of

    queries, world = [trial.instance.task_text("prompt")], trial.instance.web
    for turn in trial.solved[1]:
        args = turn.args or {}
        if turn.tool == "web_search":
            queries += map(to_text, args.get("queries") or ())
        elif turn.tool == "web_extractor" and world and (page := index_of(world).page(to_text(args.get("url")))):
            queries.append(page.title)
    return list(dict.fromkeys(queries))


def _search(env: Env, query: str) -> str:
    episode = episode_of(env)
    for _ in range(_SEARCH_TRIES):
        if env.done or len(episode.turns) + 1 >= episode.instance.max_turns:
            break  # The last turn would end the episode before the agent could answer.
        step = env.step({"name": "web_search", "arguments": {"queries": [query]}})
        if not step.failed:
            return step.observation
    return ""


class _Probe(NamedTuple):
    """The hits for one candidate: searched for alone, and together with the subject."""

    candidate: Value
    alone: list[Hit]
    paired: list[Hit]


class _Lineup(NamedTuple):
    """What an agent sees that knows which entity is asked about, and has narrowed the answer down to a few values."""

    subject: Entity
    hits: list[Hit]
    probes: list[_Probe]
    """In random order, so that the first of several equals is a fair guess."""


_LINEUPS: WeakKeyDictionary[Trial, _Lineup | None] = WeakKeyDictionary()


def _lineup(trial: Trial) -> _Lineup | None:
    if trial not in _LINEUPS:
        _LINEUPS[trial] = None
        if (asked := _asked(trial.instance)) and len(candidates := _candidates(trial, *asked)) > 1:
            subject, hits = asked[0], partial(_hits, trial)
            probes = [_Probe(it, hits(to_text(it)), hits(f"{subject} {to_text(it)}")) for it in candidates]
            _LINEUPS[trial] = _Lineup(subject, hits(subject.name), probes)
    return _LINEUPS[trial]


def _hits(trial: Trial, query: str) -> list[Hit]:
    """Each search has an episode of its own, so that the limit of turns hides no leak."""
    return parse_hits(_search(trial.begin(), query)) or []


def _asked(instance: Instance) -> tuple[Entity, str] | None:
    """The entity and the field whose value is the answer."""
    answer, question = instance.task("answer"), _question(instance)
    if question:
        found = [(it["subject"], it.get("field")) for it in question["facts"][:1] if it["value"] == answer]
        return next((it for it in found if isinstance(it[0], Entity) and it[1] in it[0].kind.fields), None)
    cells = ((entity, field) for entity in reversed(evidence_of(instance)) for field in entity.kind.shown_fields)
    return next(((entity, field) for entity, field in cells if field != "name" and entity.field(field) == answer), None)


def _candidates(trial: Trial, subject: Entity, field: str) -> list[Value]:
    """The answer among others that an agent could list: entities of its kind, or a field's few categories."""
    dice, answer, own = Dice(key_of("candidates", trial.seed)), trial.instance.task("answer"), subject.field(field)
    if isinstance(own, Entity):
        values: Sequence[Value] = own.kind
    else:
        values = list(dict.fromkeys(it for entity in subject.kind if isinstance(it := entity.field(field), str)))
        values = values if 2 * len(values) <= len(subject.kind) and not isinstance(own, Date) else []
    others = (value for value in in_random_order(dice, values) if value not in (answer, subject))
    return dice.shuffled([answer, *islice(others, _CANDIDATES - 1)])


def _by_absence(lineup: _Lineup, probe: _Probe) -> float:
    """The candidate of which a search shows least."""
    titles = sum(mentions(hit.title, probe.candidate) for hit in probe.alone)
    return -titles - sum(mentions(hit.snippet, probe.candidate) for hit in probe.alone) / 100


def _by_rank(lineup: _Lineup, probe: _Probe) -> float:
    """The candidate whose pages rank best for the subject, or for which the subject's pages do."""
    return (
        _height(lineup.hits, probe.candidate)
        + _height(probe.alone, lineup.subject)
        + _height(probe.paired, lineup.subject) / 10
    )


def _height(hits: list[Hit], value: Value) -> float:
    return sum(1 / rank for rank, hit in enumerate(hits, 1) if mentions(hit.title, value))


def _by_host(lineup: _Lineup, probe: _Probe) -> float:
    """The candidate that a host of the subject's hits is named after, or whose hits lack the hosts of most others'."""
    counts = Counter(host for other in lineup.probes for host in _hosts(other.alone))
    usual = {host for host, count in counts.items() if 2 * count > len(lineup.probes)}
    return 100 * any(mentions(host, probe.candidate) for host in _hosts(lineup.hits)) + len(usual - _hosts(probe.alone))


def _hosts(hits: list[Hit]) -> set[str]:
    with suppress(ValueError):  # A model may invent an address that is none.
        return {urlsplit(hit.url).netloc for hit in hits}
    return set()


def _by_length(lineup: _Lineup, probe: _Probe) -> float:
    """The candidate with which the previews of the subject's pages are least like their usual length."""

    def length(hits: list[Hit]) -> int:
        return sum(sorted(len(hit.snippet) for hit in hits if mentions(hit.title, lineup.subject))[-1:])

    return abs(length(probe.paired) - median(length(other.paired) for other in lineup.probes))


def _guess(score: Callable[[_Lineup, _Probe], float], trial: Trial, _: guesses.Answers) -> Outcome:
    """Only measures: one seed cannot tell a leak from luck."""
    lineup = _lineup(trial)
    if lineup is None:
        return Outcome(trial.seed, "excused", "the answer is no entity or category")
    best = max(lineup.probes, key=partial(score, lineup))
    reward = ending_of(trial.begin(), to_text(best.candidate)).reward
    return Outcome(trial.seed, reward=reward, chance=1 / len(lineup.probes))


def against_chance(result: Result, outcomes: Sequence[Outcome], seeds: range) -> Result:
    """Warns if a guessing agent did better than luck could explain."""
    played = [(outcome.reward, outcome.chance) for outcome in outcomes if outcome.reward is not None]
    if not played:
        return result
    mean, chance = (fmean(column) for column in zip(*played, strict=True))
    if mean < chance + _MARGIN or len(played) * _divergence(min(mean, FULL), chance) < -math.log(_LUCK):
        return result
    best = [outcome.seed for outcome in outcomes if outcome.reward]
    message = (
        f"seed {best[0]}{f' and {len(best) - 1:,} more' * (len(best) > 1)}: {GUESSERS[result.check][1]} earns a mean "
        f"of {mean:.3g}, where guessing earns {chance:.3g}\n{_HINT}"
    )
    return Result(result.check, "warning", message, best, seeds)


def _divergence(mean: float, chance: float) -> float:
    """By Chernoff's bound, `n` guesses reach this mean with a probability of at most `exp(-n * divergence)`."""
    return mean * math.log(mean / chance) + (1 - mean) * math.log((1 - mean) / (1 - chance))


GUESSERS = {
    "absence": (_by_absence, "picking the candidate that is missing from the hits"),
    "rank": (_by_rank, "picking a candidate by the order of the hits"),
    "host": (_by_host, "picking a candidate by the hosts of the hits"),
    "length": (_by_length, "picking a candidate by the length of the previews"),
}
SEARCH_AUDITS: dict[str, tuple[Audit, str]] = {
    "previews": (previews, "previews alone earn at most {most}"),
    **{
        name: (partial(_guess, score), f"{doing} earns a mean of {{mean}}, against {{chance}} by guessing,")
        for name, (score, doing) in GUESSERS.items()
    },
}
