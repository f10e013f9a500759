"""Runs a scenario's checks over a range of seeds."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from statistics import fmean
from typing import TYPE_CHECKING, NamedTuple

from scenario.agents import scripts
from scenario.api.inner import binding_of, program_of
from scenario.testing import audit
from scenario.testing.guesses import Answers
from scenario.testing.results import Outcome, Result, summed
from scenario.testing.search_audit import GUESSERS, SEARCH_AUDITS, against_chance
from scenario.testing.trials import Trial, unplayed
from scenario_compiler.core.errors import ScenarioError
from scenario_compiler.core.values import preview

if TYPE_CHECKING:
    from scenario.api.scenarios import Scenario
    from scenario.models import ModelSpec
    from scenario_compiler.program.program import Program

_BATCH = 100  # Episodes held at once. The agents that use other seeds' answers know those up to their batch's end.
_THREADS = 16
_TOO_COMMON = 0.25
_AUDITS = audit.AUDITS | SEARCH_AUDITS
_ACROSS_SEEDS = ("list", "commonest")
_ACROSS_SCRIPTS = ("perturbations", "events")


def checks_of(scenario: Scenario) -> list[str]:
    """The names of the checks that apply to a scenario, in the order that they are reported."""
    program = program_of(scenario)
    has_answer, search = "answer" in program.analysis.task, binding_of(scenario).tools.get("web_search")
    applies = {
        "idle": True,
        "claim": True,
        "list": has_answer,
        "commonest": has_answer,
        **dict.fromkeys(SEARCH_AUDITS, has_answer and bool(search and search.extends_builtin)),
        "giveaway": has_answer,
        "perturbations": bool(program.perturbs),
        "events": bool(program.events),
        "tracked": bool(program.tracked and program.rewards),
    }
    tests = [f"test:{test.name.id}" for test in scripts.tests_of(scenario)]
    return ["solution", *tests, *(name for name, wanted in applies.items() if wanted)]


def run_checks(
    scenario: Scenario,
    seeds: range,
    model: ModelSpec | None = None,
    judge: ModelSpec | None = None,
    only: Collection[str] = (),
) -> list[Result]:
    suite = _Suite(scenario, seeds, model, judge, [name for name in checks_of(scenario) if not only or name in only])
    for start in range(0, len(seeds), _BATCH):
        suite.run(seeds[start : start + _BATCH])
    return suite.results()


def _tracked(program: Program, seeds: range) -> Result:
    """Warns of each reward that reads no evidence but what a model keeps."""
    resting = []
    for reward in program.rewards:
        written = reward.get("score") or reward.get("gate")
        assert written
        uses = program.analysis.uses(written)
        state = {symbol.name.id for symbol in uses.symbols if symbol.kind == "state"}
        if state and state <= set(program.tracked) and not uses.context.keys() & {"history", "reply"}:
            resting.append(f"`{reward.name.id}`")
    if not resting:
        return Result("tracked", "passed", "no reward rests only on tracked state")
    hint = "hint: change that state in code, with a tool's body, a `command` or a `screen`, or grade `history` too"
    message = f"these rewards rest only on tracked state, which a model can get wrong: {', '.join(resting)}"
    return Result("tracked", "warning", f"{message}\n{hint}", seeds, seeds)


class _Suite:
    def __init__(
        self, scenario: Scenario, seeds: range, model: ModelSpec | None, judge: ModelSpec | None, names: list[str]
    ) -> None:
        self.program, self.seeds, self.names = program_of(scenario), seeds, names
        self.template = scenario.env(model, judge=judge)
        self.waits = model is not None or judge is not None
        self.tests = {f"test:{test.name.id}": test for test in scripts.tests_of(scenario)}
        # What never fired is known only once every script has been played.
        played = [*names, "solution", *self.tests] if set(names) & set(_ACROSS_SCRIPTS) else names
        self.outcomes: dict[str, list[Outcome]] = {
            name: [] for name in played if name not in (*_ACROSS_SCRIPTS, "tracked")
        }
        self.answers = Answers()
        self.fired: set[str] = set()
        self.felt: set[str] = set()
        self.events: set[str] = set()
        self.undrawn: list[Outcome] = []

    def run(self, seeds: range) -> None:
        trials = [Trial(self.template, seed) for seed in seeds]
        trials = [trial for trial in trials if self._draw(trial)]
        for found in self._each(self._check, trials):
            for name, outcome in found.items():
                self.outcomes[name].append(outcome)
        self.fired.update(name for trial in trials for name in trial.fired)
        self.felt.update(name for trial in trials for name in trial.felt)
        self.events.update(name for trial in trials for name in trial.events)

    def _each(self, work: Callable[[Trial], dict[str, Outcome]], trials: list[Trial]) -> Iterable[dict[str, Outcome]]:
        if not self.waits:
            return map(work, trials)
        pool = ThreadPoolExecutor(_THREADS)
        try:
            return list(pool.map(work, trials))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _draw(self, trial: Trial) -> bool:
        try:
            self.answers.add(trial.instance.task("answer"))
        except ScenarioError as error:
            self.undrawn.append(unplayed(trial.seed, error))
            return False
        return True

    def _check(self, trial: Trial) -> dict[str, Outcome]:
        with closing(trial):
            return {name: self._outcome(name, trial) for name in self.outcomes}

    def _outcome(self, name: str, trial: Trial) -> Outcome:
        if name not in _AUDITS:
            return trial.test(self.tests[name]) if name in self.tests else trial.solved[0]
        if not self.program.rewards and name != "giveaway":
            return Outcome(trial.seed, "skipped", "there is no `reward` to audit")
        try:
            return _AUDITS[name][0](trial, self.answers)
        except ScenarioError as error:
            return unplayed(trial.seed, error)

    def results(self) -> list[Result]:
        draws = [summed("draw", self.undrawn, "")] if self.undrawn else []
        return draws + [self._result(name) for name in self.names if len(self.undrawn) < len(self.seeds)]

    def _result(self, name: str) -> Result:
        if name == "perturbations":
            return self._perturbations()
        if name == "events":
            return self._idle(name, [_unfired([event.name for event in self.program.events], self.events)])
        if name == "tracked":
            return _tracked(self.program, self.seeds)
        outcomes = self.outcomes[name]
        if name in self.tests and all(outcome.status == "excused" for outcome in outcomes):
            message = f"its `require` holds for none of the seeds from {self.seeds[0]} to {self.seeds[-1]}"
            return Result(name, "failed", f"{message}\nhint: run more seeds, or loosen it", self.seeds, self.seeds)
        if name not in _AUDITS:
            return summed(name, outcomes, "holds" if name in self.tests else "earns 1")
        rewards = [outcome.reward for outcome in outcomes if outcome.reward is not None] or [0]
        chance = fmean([outcome.chance for outcome in outcomes if outcome.reward is not None] or [0])
        passed = _AUDITS[name][1].format(
            most=f"{max(rewards):.3g}", mean=f"{fmean(rewards):.3g}", chance=f"{chance:.3g}"
        )
        result = summed(name, outcomes, passed, self.seeds if name in _ACROSS_SEEDS else None)
        if name in GUESSERS and result.status == "passed":
            return against_chance(result, outcomes, self.seeds)
        return self._commonest(result, outcomes) if name == "commonest" and result.status == "passed" else result

    def _commonest(self, result: Result, outcomes: Sequence[Outcome]) -> Result:
        earned = {outcome.seed: outcome.reward for outcome in outcomes if outcome.reward is not None}
        if len(earned) == 1:
            return Result(result.check, "skipped", "this check needs at least two seeds")
        # The seed that the answer was learnt from is left out: on it, any answer looks good.
        if not earned or (sum(earned.values()) - max(earned.values())) / (len(earned) - 1) <= _TOO_COMMON:
            return result
        best = [seed for seed, reward in earned.items() if reward == max(earned.values())]
        message = (
            f"seed {best[0]}{f' and {len(best) - 1:,} more' * (len(best) > 1)}: always answering "
            f"{preview(self.answers.commonest, 80)} earns a mean of {fmean(earned.values()):.3g}\n"
            "hint: draw the answer uniformly from a larger set of values"
        )
        return Result(result.check, "warning", message, best, self.seeds)

    def _perturbations(self) -> Result:
        names = [trigger.name for trigger in self.program.perturbs]
        unfelt = _Idle(
            [name for name in names if name in self.fired - self.felt],
            "did not change an observation",
            "never changed an observation",
            "check that the reply has what the effect acts on, or write a `test` in which it does",
        )
        return self._idle("perturbations", [_unfired(names, self.fired), unfelt])

    def _idle(self, check: str, kinds: list[_Idle]) -> Result:
        found = [(", ".join(f"`{name}`" for name in kind.names), kind) for kind in kinds if kind.names]
        if not found:
            return Result(check, "passed", "each fired")
        played = [outcome for script in ("solution", *self.tests) for outcome in self.outcomes[script]]
        if any(outcome.status == "skipped" for outcome in played):
            so_far = " and ".join(f"{names} {kind.so_far}" for names, kind in found)
            return Result(check, "skipped", f"{so_far}, but not every script could be played")
        message = "\n".join(f"{names} {kind.never}\nhint: {kind.hint}" for names, kind in found)
        return Result(check, "warning", message, (), self.seeds)


class _Idle(NamedTuple):
    """Declarations that did nothing in any script, and how to say so."""

    names: list[str]
    so_far: str
    never: str
    hint: str


def _unfired(names: list[str], fired: set[str]) -> _Idle:
    hint = "check the trigger, or write a `test` that makes it fire"
    return _Idle([name for name in names if name not in fired], "did not fire", "never fired", hint)
