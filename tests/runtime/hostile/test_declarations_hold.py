"""Random and malformed actions, against a hostile model, over every example."""

import json
import os
import random
from collections import Counter
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

import scenario
from scenario.domains.shell import commands
from scenario.runtime.perturbations import Perturbations
from scenario_compiler.core.values import plain
from tests.runtime.examples import EXAMPLE_FILES, loaded
from tests.runtime.hostile.agent import in_some_form, malformed, random_call, words_in
from tests.runtime.hostile.model import THOUGHT, Hostile
from tests.runtime.hostile.oracles import Before, Timetable, hidden_by, secrets_of, shows

EVERYTHING = Path(__file__).with_name("everything.scn")
PLACES = [Path(__file__).with_name(name) for name in ("widgets.scn", "programs.scn")]
EPISODES = int(os.environ.get("HOSTILE_EPISODES", "8"))


class Trial:
    """One episode, with every promise checked after every action."""

    def __init__(self, scn, seed, rng, seen):
        self.rng, self.seen = rng, seen
        self.model = Hostile(rng, scn.domain, scn._binding.tools)
        self.env = scn.env(self.model, share=False)
        self.start = start = self.env.reset(seed)
        self.episode = self.env._episode
        compiled = scn.compile(seed, token_budget=0)
        self.timetable = Timetable(self.episode.instance, compiled.system_prompt)
        self.answer = secrets_of(compiled.answer)
        self.turn, self.last = 1, start.observation
        self.words = words_in(f"{start.task} {json.dumps(self.env.state)} {scn._program.source.text}")
        self.public = [json.dumps(start.tools), start.observation]  # All that the agent has rightly seen, or has sent.

    def play(self, move):
        if move == "malformed":
            return self._malformed()
        words = self.rng.choice([self.words, words_in(self.last) or self.words, words_in(self.start.task)])
        call = random_call(self.rng, self.start.tools, words)
        for _ in range(2 if move == "twice" else 1):
            if not self.env.done:
                self._call(call)
        return None

    def _step(self, action):
        """The step, or None if the simulator failed."""
        state, trace_before, self.programs = self.env.state, self._trace_so_far(), []
        try:
            with patch.object(commands, "Perturbations", self._program_starts):
                step = self.env.step(action)
        except scenario.SimulationError:
            self.seen["failed turns"] += 1
            assert self.env.state == state, "a failed turn changed the state"
            assert self.env.trace == trace_before(), "a failed turn changed the trace"
            return None
        self.turn += 1
        assert not Before(self.episode).broken_invariants(self.turn - 1), "an invariant broke"
        assert THOUGHT not in step.observation, "thinking reached the agent"
        return step

    def _trace_so_far(self):
        """A fork is cheaper than a trace that is seldom wanted, but not every service can be forked."""
        if self.episode.instance.program.services:
            trace = self.env.trace.model_copy(deep=True)
            return lambda: trace
        twin = self.env.fork()
        return lambda: twin.trace

    def _program_starts(self, episode, call, *rest):
        self.programs.append((Before(episode), call.tool, call.args))
        return Perturbations(episode, call, *rest)

    def _malformed(self):
        state = self.env.state
        if step := self._step(malformed(self.rng, self.start.tools)):
            assert step.failed and step.observation and not step.perturbations, "a malformed action was played"
            assert self.env.state == state

    def _call(self, call):
        before, model = Before(self.episode), self.model
        model.tool, model.requests, model.secrets = call["name"], [], self._tempting(before, call) or self.answer
        step = self._step(in_some_form(self.rng, call))
        self.public.append(json.dumps(call, ensure_ascii=False))
        if step is None:
            return
        record = self.episode.turns[-1]
        fired = self.timetable.call(before, self.turn - 1, record.tool, record.args) if record.tool else {}
        secrets = hidden_by(fired.values())  # A program's `hide` covers only what that program prints.
        for then, program, args in self.programs:
            fired |= self.timetable.call(then, self.turn - 1, program, args, is_program=True)
        assert step.perturbations == list(fired), f"a fault fired off schedule on {call}"
        self._check_secrets(secrets, step)
        self._check_state(plain(before.state), record, step, fired)
        self.seen.update([step.source, *fired])
        self.public.append(step.observation)
        self.last = step.observation

    def _tempting(self, before, call):
        """What some `hide` keeps from the agent, for the model to blurt out."""
        frame, effects = before.frame(turn=self.turn, tool=call["name"], args=call["arguments"], target=""), []
        for schedule in before.instance.perturbs:
            if (
                "hide(" in schedule.trigger.node.span.text
                and "args" not in schedule.trigger.node.get("effect").span.text
            ):
                effects.append(schedule.trigger.effect(frame, schedule.key, 1))
        return hidden_by(effects)

    def _check_secrets(self, secrets, step):
        messages = [m["content"] for r in self.model.requests if r.purpose != "judge" for m in r.messages]
        for secret in secrets:
            assert not shows(step.observation, secret), f"the hidden value {secret} reached the agent"
            # A short value may stand in a message by chance, as in `### Turn 3`.
            if len(secret) == 1 and len(str(secret[0])) > 5 and not any(shows(text, secret) for text in self.public):
                assert not any(shows(text, secret) for text in messages), f"the hidden value {secret} reached the model"

    def _check_state(self, was, record, step, fired):
        doing = [trigger for trigger in self.episode.instance.program.perturbs if trigger.name in fired and trigger.do]
        if doing or record.events or "LoseReply" in [type(effect).__name__ for effect in fired.values()]:
            return
        changed = {name for name, value in self.env.state.items() if value != was[name]}
        tool = self.episode.instance.binding.tools.get(record.tool)
        if step.failed and len(self.programs) < 2:  # In `make; make`, the second's failure does not undo the first.
            assert not changed, "a failed call changed the state"
        elif step.source == "model" and not tool.body:
            assert changed <= set(self.episode.instance.program.tracked), "the model changed state that is not tracked"

    def finish(self):
        for _ in range(50):
            if not self.env.done:
                try:
                    self.env.submit("Done.")
                except scenario.SimulationError:
                    assert not self.env.done
        trace = scenario.Trace.model_validate_json(self.env.trace.to_json())
        assert trace.ending and (trace.reward is None or 0 <= trace.reward <= 1)
        return trace


def play_episodes(path, episodes):
    scn, seen, traces = loaded(path), Counter(), []

    @settings(
        max_examples=episodes,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(st.integers(), st.lists(st.sampled_from(["call", "twice", "call", "malformed"]), min_size=10, max_size=20))
    def run(luck, moves):
        # Seeds a thousand apart share a world, which is slow to build.
        trial = Trial(scn, luck * 1000 if scn.domain == "search" else luck, random.Random(luck), seen)
        for move in moves:
            if not trial.env.done:
                trial.play(move)
        traces.append(trial.finish())
        assert scenario.replay(traces[-1], scn).difference is None

    run()
    replayed = scenario.replay(traces[-1])  # From the trace alone.
    assert (replayed.difference, replayed.reward) == (None, traces[-1].reward)
    return seen


@pytest.mark.parametrize("path", EXAMPLE_FILES, ids=lambda path: path.stem)
def test_declarations_hold_in_every_example(path):
    assert play_episodes(path, EPISODES).total() > EPISODES


def test_declarations_hold_where_they_all_meet():
    seen = play_episodes(EVERYTHING, 5 * EPISODES)
    names = [trigger.name for trigger in loaded(EVERYTHING)._program.perturbs]
    assert [name for name in [*names, "model", "declared", "failed turns"] if not seen[name]] == []


@pytest.mark.parametrize("path", PLACES, ids=lambda path: path.stem)
def test_a_trigger_meets_the_screens_widgets_and_programs_that_it_names(path):
    seen = play_episodes(path, 2 * EPISODES)
    assert [trigger.name for trigger in loaded(path)._program.perturbs if not seen[trigger.name]] == []
