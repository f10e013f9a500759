"""Adds up a rollout's episodes, in memory that does not grow with their number."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from scenario.models.messages import Usage
from scenario.traces import records
from scenario.traces.files import Reader, read_traces
from scenario_compiler.core.errors import ScenarioError

NO_PERTURBATION = "(none)"
OTHER_ERRORS = "Other errors."
_MOST_ERRORS = 100


class Outcome(NamedTuple):
    """What the summary needs of a trace."""

    label: str
    reward: float | None
    error: str | None
    turns: int
    fired: tuple[str, ...]
    calls: int
    shared: int
    usage: Usage
    agent_usage: Usage


def outcome_of(trace: records.Trace, label: str) -> Outcome:
    exchanges = trace.exchanges
    shared = sum(exchange.shared for exchange in exchanges)
    return Outcome(
        label,
        trace.reward,
        (trace.error or OTHER_ERRORS) if trace.invalid else None,
        len(trace.turns),
        tuple(dict.fromkeys(name for turn in trace.turns for name in turn.fired)),
        len(exchanges) - shared,
        shared,
        *(Usage(usage.prompt, usage.cached, usage.generated) for usage in (trace.usage, trace.agent_usage)),
    )


@dataclass(slots=True)
class Tally:
    """Totals over some of a rollout's episodes.

    Attributes:
        episodes: How many have ended, valid or not.
        invalid: How many of them are invalid.
        turns: The sum of their turns.

    Example:
        >>> import scenario
        >>> tally = scenario.rollout("examples/refund_desk.scn", range(3)).scenarios["refund_desk"]
        >>> tally.episodes, tally.reward, tally.invalid_share
        (3, 1.0, 0.0)
    """

    episodes: int = 0
    invalid: int = 0
    turns: int = 0
    _scored: int = field(default=0, repr=False)
    _rewards: float = field(default=0.0, repr=False)

    @property
    def reward(self) -> float | None:
        """The mean over the episodes that have a reward. An invalid one has none, unless `invalid_reward` is set."""
        return self._rewards / self._scored if self._scored else None

    @property
    def invalid_share(self) -> float:
        """The share of the episodes that are invalid, from 0 to 1."""
        return self.invalid / self.episodes if self.episodes else 0.0

    def _count(self, outcome: Outcome) -> None:
        self.episodes += 1
        self.invalid += outcome.error is not None
        self.turns += outcome.turns
        self._scored += outcome.reward is not None
        self._rewards += outcome.reward or 0.0


@dataclass(slots=True)
class Summary(Tally):
    """A `Tally` of all of a rollout's episodes so far, including those of the run that it resumed.

    Attributes:
        planned: The number of episodes in the whole job.
        resumed: How many of them the file already had.
        scenarios: A tally for each scenario, by its name and the parameters that were set, as in
            `refund_desk flakiness=0.5`.
        perturbations: For each of `scenarios`, a tally of the episodes in which each perturbation fired, and of those
            with `(none)`.
        usage: The tokens of the world model and the judge.
        agent_usage: The agent's tokens.
        model_calls: The requests that were sent to the world model and the judge.
        shared_replies: The requests that another episode's reply made needless.
        errors: How many invalid episodes had each error.

    Example:
        >>> import scenario
        >>> summary = scenario.rollout("examples/refund_desk.scn", range(3))
        >>> summary.planned, summary.perturbations["refund_desk"]["lost_confirmation"].episodes
        (3, 3)
        >>> sorted(trace.seed for trace in summary.traces())
        [0, 1, 2]
    """

    planned: int = 0
    resumed: int = 0
    scenarios: dict[str, Tally] = field(default_factory=dict)
    perturbations: dict[str, dict[str, Tally]] = field(default_factory=dict)
    usage: Usage = field(default_factory=Usage)
    agent_usage: Usage = field(default_factory=Usage)
    model_calls: int = 0
    shared_replies: int = 0
    errors: Counter[str] = field(default_factory=Counter)
    _kept: Path | list[str] | None = field(default=None, repr=False)

    def traces(self) -> Iterator[records.Trace]:
        """Gives the episodes one at a time, in the order that they ended.

        Raises:
            ScenarioError: The traces went to a stream, or their file can no longer be read.
        """
        if isinstance(self._kept, list):
            reader = Reader()
            return (reader.trace(line, "the rollout") for line in self._kept)
        if self._kept is None:
            raise ScenarioError("The traces went to a stream, so they cannot be read again.")
        return read_traces(self._kept)

    def _add(self, outcome: Outcome) -> None:
        self._count(outcome)
        self.scenarios.setdefault(outcome.label, Tally())._count(outcome)
        for name in outcome.fired or (NO_PERTURBATION,):
            self.perturbations.setdefault(outcome.label, {}).setdefault(name, Tally())._count(outcome)
        self.usage += outcome.usage
        self.agent_usage += outcome.agent_usage
        self.model_calls += outcome.calls
        self.shared_replies += outcome.shared
        if outcome.error is not None:
            has_room = outcome.error in self.errors or len(self.errors) < _MOST_ERRORS
            self.errors[outcome.error if has_room else OTHER_ERRORS] += 1
