"""Adds up a rollout's episodes, and keeps of each only its seed and reward."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from scenario.models.messages import Usage
from scenario.rollouts import scores
from scenario.rollouts.scores import PASS_REWARD, Measure, Scores, earned
from scenario.traces import records
from scenario.traces.files import Reader, read_traces
from scenario.traces.recorder import switched_off
from scenario_compiler.core.diagnostics import did_you_mean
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
    seed: int
    earned: float | None
    """The reward, unless the episode is invalid."""
    without: str | None


def outcome_of(trace: records.Trace, label: str) -> Outcome:
    exchanges = trace.exchanges
    shared = sum(exchange.shared for exchange in exchanges)
    usage, agent_usage = (Usage(used.prompt, used.cached, used.generated) for used in (trace.usage, trace.agent_usage))
    return Outcome(
        label,
        trace.reward,
        (trace.error or OTHER_ERRORS) if trace.invalid else None,
        len(trace.turns),
        tuple(dict.fromkeys(name for turn in trace.turns for name in turn.fired)),
        len(exchanges) - shared,
        shared,
        usage,
        agent_usage,
        seed=trace.seed,
        earned=earned(trace),
        without=next(iter(switched_off(trace)), None),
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

    The extra episodes of `ablate` are left out of `reward`, `scenarios`, `perturbations` and the pass rates.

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
        group: The number of episodes for each seed.
        pass_reward: The least reward that counts as a pass.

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
    group: int = 1
    pass_reward: float = PASS_REWARD
    _scores: dict[str, Scores] = field(default_factory=dict, repr=False, compare=False)
    _ablations: dict[str, dict[str, Scores]] = field(default_factory=dict, repr=False, compare=False)

    def pass_at(self, k: int, scenario: str | None = None) -> Measure | None:
        """Estimates pass@k: the chance that at least one of `k` episodes of a seed passes.

        Args:
            k: The number of tries, up to the rollout's `group`.
            scenario: A key of `scenarios`. The default is all of them.

        Returns:
            The unbiased estimate over the seeds with at least `k` valid episodes, or None if there is no such seed.

        Raises:
            ScenarioError: `k` is not a whole number from 1, or the rollout has no such scenario.

        Example:
            >>> import scenario
            >>> summary = scenario.rollout("examples/refund_desk.scn", range(3), group=2)
            >>> summary.pass_at(2).value, summary.pass_at(3)
            (1.0, None)
        """
        return scores.pass_rate(self._tables(scenario), scores.any_passes, k, self.pass_reward)

    def pass_all(self, k: int, scenario: str | None = None) -> Measure | None:
        """Estimates pass^k: the chance that all of `k` episodes of a seed pass. Its result and errors are `pass_at`'s.

        Args:
            k: The number of tries, up to the rollout's `group`.
            scenario: A key of `scenarios`. The default is all of them.

        Example:
            >>> import scenario
            >>> scenario.rollout("examples/refund_desk.scn", range(3), group=2).pass_all(2, "refund_desk").value
            1.0
        """
        return scores.pass_rate(self._tables(scenario), scores.all_pass, k, self.pass_reward)

    @property
    def costs(self) -> dict[str, dict[str, Measure | None]]:
        """With `ablate`, for each scenario and perturbation: the mean reward without it, less that with it.

        It is taken over the seeds that have a valid episode both ways, and is None if no seed has.

        Example:
            >>> import scenario
            >>> def idle(messages, tools):
            ...     return "I did nothing."
            >>> summary = scenario.rollout("examples/refund_desk.scn", range(3), agent=idle, ablate=True)
            >>> summary.episodes, summary.costs["refund_desk"]["outage"].value
            (9, 0.0)
        """
        return {
            label: {name: scores.difference([(self._scores.get(label, Scores()), off[name])]) for name in sorted(off)}
            for label in self.scenarios
            if (off := self._ablations.get(label))
        }

    def _tables(self, label: str | None) -> list[Scores]:
        if label is None:
            return list(self._scores.values())
        if label not in self.scenarios:
            hint = did_you_mean(str(label), self.scenarios) or "its labels are the keys of `scenarios`."
            raise ScenarioError(f"The rollout has no scenario {label!r}; {hint}")
        return [self._scores.get(label, Scores())]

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
        if outcome.without is None:
            self._count(outcome)
            self.scenarios.setdefault(outcome.label, Tally())._count(outcome)
            for name in outcome.fired or (NO_PERTURBATION,):
                self.perturbations.setdefault(outcome.label, {}).setdefault(name, Tally())._count(outcome)
            table = self._scores.setdefault(outcome.label, Scores())
        else:
            self._count(outcome._replace(reward=None))
            table = self._ablations.setdefault(outcome.label, {}).setdefault(outcome.without, Scores())
        table.add(outcome.seed, outcome.earned)
        self.usage += outcome.usage
        self.agent_usage += outcome.agent_usage
        self.model_calls += outcome.calls
        self.shared_replies += outcome.shared
        if outcome.error is not None:
            has_room = outcome.error in self.errors or len(self.errors) < _MOST_ERRORS
            self.errors[outcome.error if has_room else OTHER_ERRORS] += 1
