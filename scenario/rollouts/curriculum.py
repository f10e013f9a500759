"""`scenario.Curriculum`: chooses each seed's scenario and level from how the policy has done so far."""

from __future__ import annotations

import bisect
import itertools
import math
import operator
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt, ValidationError, model_validator

from scenario.api.inner import given_params, program_of
from scenario.api.scenarios import Scenario
from scenario.rollouts.levels import DIFFICULTY, EASY, HARD, declared_levels
from scenario.rollouts.mixes import Mix, Part
from scenario.rollouts.scores import PASS_REWARD, passes, read_pass_reward
from scenario.rollouts.sources import Source, gather, listed, load_with
from scenario_compiler.core.diagnostics import did_you_mean
from scenario_compiler.core.dice import Dice, key_of
from scenario_compiler.core.errors import ScenarioError
from scenario_compiler.core.values import plain, to_json
from scenario_compiler.data.host import Functions

_WINDOW = 32  # The latest groups of a level, from which its pass rate is taken.
_LEAST_GROUPS = 8  # A group's members share a task, so many episodes of a few groups prove little.
_LEAST_EPISODES = 32
_STEP = 0.125  # How far one group moves the running share of groups whose rewards differ.
_FLOOR = 0.05
_ALIKE = 1e-9


class Lesson(NamedTuple):
    """What one group is to play.

    Attributes:
        scenario: The scenario, with its parameters set to `params`.
        seed: The seed of every episode in the group.
        params: The level, and any parameters that you set.
        label: The scenario's key in `Curriculum.standings`.

    Example:
        >>> import scenario
        >>> lesson = scenario.Curriculum("examples/billing_api.scn").draw(7)
        >>> lesson.label, lesson.seed, lesson.params
        ('billing_api', 7, {'difficulty': 1})
    """

    scenario: Scenario
    seed: int
    params: dict[str, Any]
    label: str


class Standing(NamedTuple):
    """Where a curriculum has got to with one scenario.

    Attributes:
        level: The value that the next draw gives the parameter, or None if the curriculum does not set it.
        pass_rate: Over the latest groups since it came to this level, or None if there are none.
        share: The chance that the next draw picks this scenario.
        groups: How many of its groups have been recorded with a valid episode, at any level.

    Example:
        >>> import scenario
        >>> scenario.Curriculum("examples/billing_api.scn").standings["billing_api"]
        Standing(level=1, pass_rate=None, share=1.0, groups=0)
    """

    level: Any
    pass_rate: float | None
    share: float
    groups: int


class _Stored(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class _Progress(_Stored):
    levels: list[Any]
    at: NonNegativeInt = 0
    signals: list[Annotated[float, Field(ge=0, le=1)]]
    """For each level, the running share of its groups whose rewards differ. It starts at 1, so that it is tried."""
    recent: list[tuple[NonNegativeInt, PositiveInt, bool]] = []
    """For each of the latest groups at this level: its passes, its valid episodes, and whether their rewards differ."""
    groups: NonNegativeInt = 0

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if not self.at < len(self.levels) == len(self.signals) or any(won > of for won, of, _ in self.recent):
            raise ValueError("its counts do not agree")
        return self

    @property
    def pass_rate(self) -> float | None:
        return sum(group[0] for group in self.recent) / self._episodes if self.recent else None

    @property
    def _episodes(self) -> int:
        return sum(group[1] for group in self.recent)

    def add(self, level: int, passed: int, rewards: list[float], target: float) -> None:
        differs = max(rewards) - min(rewards) > _ALIKE
        self.groups += 1
        if len(rewards) > 1:
            self.signals[level] += _STEP * (differs - self.signals[level])
        if level == self.at:  # A group that was drawn before the last move says nothing about this level.
            self.recent = [*self.recent, (passed, len(rewards), differs)][-_WINDOW:]
            if 0 <= (to := self.at + self._move(target)) < len(self.levels) and to != self.at:
                self.at, self.recent = to, []

    def _move(self, target: float) -> int:
        rate = self.pass_rate
        if rate is None or len(self.recent) < _LEAST_GROUPS or self._episodes < _LEAST_EPISODES:
            return 0
        if rate >= target:
            return 1
        # Where partial rewards differ, there is something to learn though nothing passes.
        return -1 if rate <= HARD and 2 * sum(group[2] for group in self.recent) < len(self.recent) else 0


class _State(_Stored):
    format: Literal["scenario.curriculum"]
    version: Literal[1]
    parameter: str
    scenarios: dict[str, _Progress]


class Curriculum:
    """A sampler that keeps a policy on the scenarios and levels that it can learn from.

    Each scenario starts at its lowest level. It goes up one when its pass rate reaches `target`, and down one when
    next to nothing passes. A scenario whose groups score alike is drawn less, down to a twentieth of its weight.
    Give it to `rollout` or to a trainer, or call `draw` and `record` yourself, from one thread.

    Args:
        scenarios: As for `rollout`. A mix gives the weights to start from.
        seed: Seeds the choice of scenarios.
        parameter: The parameter to raise. A scenario that lacks it, or in which you have set it, has one level.
        levels: Its values, from easy to hard. The default is those of its declared type, such as `1..5`.
        target: The pass rate at which a scenario goes up a level.
        pass_reward: The least reward that counts as a pass.
        functions: As for `rollout`.

    Raises:
        CompileError: A file cannot be used, or a level does not fit the parameter's type.
        ScenarioError: An argument is not allowed, a scenario has no reward, or the parameter's type gives no levels.

    Example:
        >>> import scenario
        >>> curriculum = scenario.Curriculum("examples/billing_api.scn")
        >>> for seed in range(8):
        ...     curriculum.record(curriculum.draw(seed), [1, 1, 1, 1])
        >>> curriculum.standings["billing_api"].level, curriculum.scenarios
        (2, [<Scenario billing_api from examples/billing_api.scn>])
        >>> resumed = scenario.Curriculum("examples/billing_api.scn")
        >>> resumed.load_state_dict(curriculum.state_dict())
        >>> resumed.draw(8).params
        {'difficulty': 2}
    """

    def __init__(
        self,
        scenarios: Source | Sequence[Source],
        *,
        seed: int = 0,
        parameter: str = DIFFICULTY,
        levels: Iterable[Any] | None = None,
        target: float = EASY,
        pass_reward: float = PASS_REWARD,
        functions: Functions | None = None,
    ) -> None:
        if isinstance(target, bool) or not isinstance(target, int | float) or not HARD < target <= 1:
            raise ScenarioError(f"A curriculum's `target` is a pass rate above {HARD} and up to 1, not {target!r}.")
        self._key, self._parameter = key_of("curriculum", _integer(seed)), parameter
        self._target, self._pass_reward = target, read_pass_reward(pass_reward)
        self._sources = listed(scenarios)
        self._mix = gather(self._sources, load_with(functions))
        self._check(levels)
        given = None if levels is None else _read_levels(levels)
        self._rungs = {part.label: self._rungs_of(part, given) for part in self._mix.parts}
        self._weights = [part.share.high - part.share.low for part in self._mix.parts]
        self._progress = {label: self._fresh(label) for label in self._rungs}

    def _check(self, levels: object) -> None:
        parts, parameter = self._mix.parts, self._parameter
        known = {name for part in parts for name in part.scenario.params}
        if not isinstance(parameter, str) or (parameter not in known and (parameter != DIFFICULTY or levels)):
            hint = did_you_mean(str(parameter), known)
            raise ScenarioError(f"None of these scenarios has a parameter `{parameter}`{f': {hint}' if hint else '.'}")
        for number, part in enumerate(parts):
            if not program_of(part.scenario).rewards:
                raise ScenarioError(f"{part.label} has no `reward`, so a curriculum cannot follow it: declare one.")
            if any(part.label == other.label for other in parts[:number]):
                raise ScenarioError(f"{part.label} is given twice with the same parameters: use a mix's `weight`.")

    def _rungs_of(self, part: Part, given: list[Any] | None) -> list[Part]:
        scenario, name = part.scenario, self._parameter
        if name not in scenario.params or name in given_params(scenario):
            return [Part(scenario, part.label)]
        if not (values := given or declared_levels(scenario, name)):
            raise ScenarioError(
                f"The type of `{name}` in {part.label} gives no levels: "
                f"declare a range, as in `param {name}: 1..5 = 1`, or give the curriculum `levels`."
            )
        bound = [Scenario(program_of(scenario), given_params(scenario) | {name: value}) for value in values]
        rungs = [Part(one, f"{part.label} {name}={to_json(one.params[name])}") for one in bound]
        if len({rung.label for rung in rungs}) < len(rungs):
            raise ScenarioError(f"A curriculum's `levels` must all differ, and these do not: {values!r}.")
        return rungs

    def _fresh(self, label: str) -> _Progress:
        rungs = self._rungs[label]
        levels = [None if rung.label == label else rung.scenario.params[self._parameter] for rung in rungs]
        return _Progress(levels=levels, signals=[1.0] * len(rungs))

    def _chances(self) -> list[float]:
        signals = (max(progress.signals[progress.at], _FLOOR) for progress in self._progress.values())
        return list(map(operator.mul, self._weights, signals))

    @property
    def scenarios(self) -> list[Scenario]:
        """The scenarios that it draws from, as they were given."""
        return [part.scenario for part in self._mix.parts]

    @property
    def standings(self) -> dict[str, Standing]:
        """Each scenario's level, pass rate and share, by its name and the parameters that you set."""
        chances = self._chances()
        total = sum(chances)
        return {
            label: Standing(progress.levels[progress.at], progress.pass_rate, chance / total, progress.groups)
            for (label, progress), chance in zip(self._progress.items(), chances, strict=True)
        }

    def draw(self, seed: int) -> Lesson:
        """Chooses what one group plays. It changes nothing, so it gives the same answer until the next `record`.

        Args:
            seed: The seed of the group's episodes. Give each group its own.

        Raises:
            ScenarioError: `seed` is not an integer.
        """
        seed, edges = _integer(seed), list(itertools.accumulate(self._chances()))
        point = Dice(key_of(self._key, seed)).unit() * edges[-1]
        label = self._mix.parts[bisect.bisect(edges, point, hi=len(edges) - 1)].label
        return _lesson(label, self._rungs[label][self._progress[label].at], seed)

    def record(self, lesson: Lesson, rewards: Iterable[float | None]) -> None:
        """Learns from one finished group. To make a run repeatable, record the groups in the order of their draws.

        Args:
            lesson: What `draw` gave. Later draws and records may have come between.
            rewards: One for each member. None or NaN stands for an invalid episode, which is left out.

        Raises:
            ScenarioError: The lesson is not one of this curriculum's, or a reward is not a number.
        """
        rungs = self._rungs.get(lesson.label, []) if isinstance(lesson, Lesson) else []
        level = next((n for n, rung in enumerate(rungs) if given_params(rung.scenario) == lesson.params), None)
        if level is None:
            raise ScenarioError(f"record() takes a lesson that this curriculum has drawn, not {lesson!r}.")
        if valid := _read_rewards(rewards):
            passed = sum(passes(reward, self._pass_reward) for reward in valid)
            self._progress[lesson.label].add(level, passed, valid, self._target)

    def state_dict(self) -> dict[str, Any]:
        """All that it has learnt, as JSON data in the format `scenario.curriculum`, version 1."""
        state = _State(format="scenario.curriculum", version=1, parameter=self._parameter, scenarios=self._progress)
        return state.model_dump(mode="json")

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Goes on from a saved state. A scenario that the state lacks starts afresh.

        Args:
            state: What `state_dict` gave.

        Raises:
            ScenarioError: It is damaged, or has other scenarios or levels. The curriculum is then left as it was.
        """
        stored = _read_state(state)
        if stored.parameter != self._parameter:
            raise ScenarioError(f"This state is of a curriculum on `{stored.parameter}`, not on `{self._parameter}`.")
        for label, progress in stored.scenarios.items():
            if label not in self._progress:
                raise ScenarioError(f"This state has {label}, which the curriculum lacks: give it the same scenarios.")
            if progress.levels != (now := self._progress[label].levels):
                raise ScenarioError(f"The levels of {label} are {now}, and in this state they are {progress.levels}.")
        self._progress = {label: stored.scenarios.get(label) or self._fresh(label) for label in self._rungs}


def _lesson(label: str, rung: Part, seed: int) -> Lesson:
    return Lesson(rung.scenario, seed, plain(given_params(rung.scenario)), label)


def origin_of(curriculum: Curriculum) -> tuple[list[Source], Mix]:
    """What it was given, and that as one mix."""
    return curriculum._sources, curriculum._mix  # noqa: SLF001


def every_lesson(curriculum: Curriculum) -> list[tuple[Lesson, Part]]:
    """Each scenario at each level, with seed 0, and as a part of a rollout."""
    ladders = curriculum._rungs  # noqa: SLF001
    return [(_lesson(label, rung, 0), rung) for label, rungs in ladders.items() for rung in rungs]


def _integer(seed: Any) -> int:
    try:
        return operator.index(seed)
    except TypeError:
        raise ScenarioError(f"A seed is an integer, not {seed!r}.") from None


def _read_levels(levels: object) -> list[Any]:
    if isinstance(levels, str | bytes | Mapping | set) or not isinstance(levels, Iterable) or not (values := [*levels]):
        raise ScenarioError(f"A curriculum's `levels` are a list from easy to hard, as in [1, 2, 3], not {levels!r}.")
    return values


def _read_rewards(rewards: Any) -> list[float]:
    """A tensor or an array reads like a list."""
    try:
        return [float(reward) for reward in rewards if reward is not None and math.isfinite(reward)]
    except (TypeError, ValueError):
        raise ScenarioError(f"record() takes a number or None for each member of the group, not {rewards!r}.") from None


def _read_state(state: object) -> _State:
    if not isinstance(state, Mapping) or state.get("format") != "scenario.curriculum":
        raise ScenarioError("That is not a curriculum's state: give what state_dict() returned.")
    if isinstance(version := state.get("version"), int) and version > 1:
        raise ScenarioError(f"This curriculum's state is in version {version}, so it needs a newer release.")
    try:
        return _State.model_validate(dict(state))
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise ScenarioError(f"This curriculum's state is damaged at `{place}`: {first['msg']}.") from None
