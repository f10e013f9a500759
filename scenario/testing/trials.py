"""One seed's episode, kept at its start, and what the file's own scripts do with it."""

from __future__ import annotations

from functools import cached_property

from scenario.agents import scripts
from scenario.api.environment import Env
from scenario.api.inner import altered, blank_copy, episode_of, program_of, settings_of
from scenario.errors import NeedsModel, SimulationError
from scenario.runtime.episode import Ending, TurnRecord
from scenario.runtime.perturbations import felt_in
from scenario.testing.results import FULL, Outcome
from scenario_compiler.core.errors import CompileError, EvaluationError, ScenarioError
from scenario_compiler.program.instance import Instance
from scenario_compiler.syntax import nodes


def unplayed(seed: int, error: ScenarioError) -> Outcome:
    """What it means for a check that its episode raised."""
    if isinstance(error, NeedsModel):
        return Outcome(seed, "skipped", str(error))
    if isinstance(error, SimulationError):
        return Outcome(seed, "failed", f"the simulator failed, so the scenario was not checked\n{error}")
    if isinstance(error, scripts.ScriptFailed):
        return Outcome(seed, "failed", f"the script failed\n{error}")
    is_authors = isinstance(error, EvaluationError | CompileError)
    return Outcome(seed, "failed", f"the scenario's own code failed\n{error}" if is_authors else str(error))


def earnings(ending: Ending) -> str:
    scores = ", ".join(f"{name} {score:.3g}" for name, score in ending.scores.items())
    return f"{ending.reward:.3g} ({scores if scores or ending.unjudged else 'no reward counts'})"


class Trial:
    def __init__(self, template: Env, seed: int) -> None:
        self.template = template
        self.seed = seed
        self.fired: set[str] = set()
        """The perturbations that any script has met."""
        self._begun: list[Env] = []
        self.felt: set[str] = set()
        """Those of them that changed something."""
        self.events: set[str] = set()

    @cached_property
    def _start(self) -> Env:
        env = altered(blank_copy(self.template), admission=None)
        env.reset(self.seed)
        return env

    @property
    def instance(self) -> Instance:
        return episode_of(self._start).instance

    @property
    def has_judge(self) -> bool:
        return settings_of(self.template).has_judge

    def begin(self, judged: bool = False, script: nodes.Script | None = None) -> Env:
        """A fresh episode of this seed. The one before it may be closed."""
        if (script and script.settings) or program_of(self.template.scenario).services:
            env = altered(blank_copy(self.template), admission="queue")
            self.close()
            env.reset(self.seed, scripts.params_of(env.scenario, script) if script else None)
        else:
            env = self._start.fork()
        self._begun.append(env)
        return altered(env, judged=judged)

    def close(self) -> None:
        """Ends the episodes that were begun."""
        while self._begun:
            self._begun.pop().close()

    def _play(self, env: Env, script: nodes.Script) -> None:
        try:
            scripts.play(env, scripts.moves(env, script))
        finally:
            episode = episode_of(env)
            self.fired.update(name for turn in episode.turns for name in turn.fired)
            self.fired.update(name for turn in episode.turns for call in turn.user_calls for name in call.fired)
            self.felt |= felt_in(episode)
            self.events.update(name for turn in episode.turns for name in turn.events)

    def test(self, script: nodes.Test) -> Outcome:
        # A test that never looks at the reward need not wait for a judge.
        judged = "reward" in program_of(self.template.scenario).analysis.uses(script).context
        try:
            self._play(self.begin(judged, script), script)
        except scripts.SeedSkipped:
            return Outcome(self.seed, "excused", "its `require` does not hold")
        except ScenarioError as error:
            return unplayed(self.seed, error)
        return Outcome(self.seed)

    @cached_property
    def solved(self) -> tuple[Outcome, list[TurnRecord]]:
        """How the solution fared, judged rewards aside, and the turns that it got through."""
        script, env = scripts.solution_of(self.template.scenario), None
        if script is None:
            return Outcome(self.seed, "skipped", "there is no `solution`"), []
        try:
            env = self.begin(script=script)
            self._play(env, script)
            outcome = self._graded(env)
        except scripts.SeedSkipped as skipped:
            hint = "hint: move the `require` to the top level, where it redraws the episode until it holds"
            outcome = Outcome(self.seed, "failed", f"a solution must work on every seed, but {skipped}\n{hint}")
        except ScenarioError as error:
            outcome = unplayed(self.seed, error)
        return outcome, episode_of(env).turns if env else []

    def _graded(self, env: Env) -> Outcome:
        ending = episode_of(env).ending
        assert ending
        if ending.reward is None or (ending.unjudged and not ending.scores):
            return Outcome(self.seed, "excused", "runs to its end, with no reward that code computes,")
        if ending.reward < FULL:
            late = ", and ran out of turns" * (ending.how == "truncated")
            return Outcome(self.seed, "failed", f"the solution earns {earnings(ending)}, not 1{late}", ending.reward)
        return Outcome(self.seed, reward=ending.reward)

    @cached_property
    def judged_bar(self) -> float:
        """What the solution earns with the judge counted. Where it cannot be played, what it ought to."""
        script = scripts.solution_of(self.template.scenario)
        if script is None or self.solved[0].status in ("failed", "skipped"):
            return 1.0
        env = self.begin(judged=True, script=script)
        self._play(env, script)
        ending = episode_of(env).ending
        assert ending
        return ending.reward or 0.0
