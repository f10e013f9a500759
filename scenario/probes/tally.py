"""Turns played episodes into figures."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean

from scenario.core.intervals import wilson
from scenario.probes.episodes import Played
from scenario.probes.judge import DIMENSIONS, Scores

_METERED = ("calls", "retries", "untagged", "cut_off", "prompt_tokens", "cached_tokens", "generated_tokens")


@dataclass(frozen=True, slots=True)
class Breach:
    seed: int
    turn: int
    observation: str


@dataclass(slots=True)
class Rate:
    """One declaration in one mode. The interval is over episodes, since the turns of one are not independent."""

    episodes: int = 0
    episodes_held: int = 0
    interval: tuple[float, float] = (0.0, 1.0)
    turns: int = 0
    turns_held: int = 0
    turns_unanswered: int = 0
    first_breach: Breach | None = None


@dataclass(slots=True)
class Mode:
    declarations: dict[str, Rate]
    counts: dict[str, int]
    seconds: float
    errors: dict[str, int]
    """Why episodes were invalid, the commonest reason first."""
    first_unanswered: Breach | None
    """Its `observation` is the last reply that was refused."""
    judged: dict[str, float] = field(default_factory=dict)


def tally(episodes: Sequence[Played], seconds: float) -> Mode:
    steps = [turn.step for played in episodes for turn in played.turns]
    sources = Counter(step.source if step else "unanswered" for step in steps)
    counts = {
        "episodes": len(episodes),
        "invalid": sum(played.error is not None for played in episodes),
        "stopped": sum(played.stopped for played in episodes),
        "turns": len(steps),
        **{source: sources[source] for source in ("declared", "model", "fallback", "unanswered")},
        **{name: sum(played.counts[name] for played in episodes) for name in ("malformed", *_METERED)},
    }
    errors = Counter(str(played.error) for played in episodes if played.error)
    unanswered = (
        Breach(played.seed, number, turn.refused)
        for played in episodes
        for number, turn in enumerate(played.turns, 1)
        if turn.step is None
    )
    return Mode(_rates(episodes), counts, seconds, dict(errors.most_common()), next(unanswered, None))


def _rates(episodes: Sequence[Played]) -> dict[str, Rate]:
    rates: dict[str, Rate] = {}
    for played in episodes:
        always: dict[str, bool] = {}
        for number, (_, step, verdicts, _) in enumerate(played.turns, 1):
            for name, held in verdicts.items():
                rate = rates.setdefault(name, Rate())
                rate.turns += 1
                rate.turns_held += held
                rate.turns_unanswered += step is None
                always[name] = held and always.get(name, True)
                if step and not held and rate.first_breach is None:
                    rate.first_breach = Breach(played.seed, number, step.observation)
        for name, held in always.items():
            rates[name].episodes += 1
            rates[name].episodes_held += held
    for rate in rates.values():
        rate.interval = wilson(rate.episodes_held, rate.episodes)
    return rates


def add_scores(mode: Mode, scores: Sequence[Scores | None]) -> None:
    """Each dimension from 0 to 100. What the judge could not score is counted, and never taken for a low score."""
    read = [found for found in scores if found]
    mode.counts |= {"judged": len(read), "unjudged": len(scores) - len(read)}
    if read:
        mode.judged = {name: (fmean(found[name] for found in read) - 1) / 4 * 100 for name in DIMENSIONS}
        mode.judged["mean"] = fmean(mode.judged.values())
