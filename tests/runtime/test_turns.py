"""A turn is whole or nothing, and a fork goes its own way."""

import asyncio
import json

import pytest

import scenario
from scenario.models import WorldModel
from tests.support.scripted import Scripted, call, source, started, tagged

BUSY = """
hidden { rows: {a: 1, b: 2, c: 3}, log: [], seen: 0, marks: 0 }
track seen
tool work() {
  del rows[keys(rows)[0]]
  log += [randint(1, 1000000)]
  clock += 5
  return simulate("Say so.")
}
perturb slow { limit: 1, effect: delay(2), do { marks += 1 } }
perturb second { calls: 2, effect: fail("busy") }
event after { do { marks += 10 } }
task { prompt: "Work.", max_turns: 3 }
reward good { score: judge("Good?") }
"""
REPLIES = {"simulate": tagged("Done."), "track": '{"seen": 1}', "judge": '{"score": 0.5}'}


class Failing(Scripted):
    """Its nth request meets `fault`, once."""

    def __init__(self, nth, fault):
        super().__init__(lambda request: REPLIES[request.purpose])
        self.nth, self.fault = nth, fault

    async def complete(self, request):
        self.nth -= 1
        if self.nth == 0:
            await self.fault()
        return await super().complete(request)


async def down():
    raise scenario.SimulationError("down")


async def interrupted():
    raise KeyboardInterrupt


def undisturbed():
    model = Failing(0, None)
    env = started(BUSY, model, share=False)
    while not env.done:
        env.step(call("work"))
    return env.trace, model.requests


def snapshot(env):
    return json.dumps(env.state), env.trace, env.done


@pytest.mark.parametrize(("fault", "error"), [(down, scenario.SimulationError), (interrupted, KeyboardInterrupt)])
@pytest.mark.parametrize("nth", range(1, 6))
def test_a_failed_turn_changes_nothing_and_can_be_sent_again(nth, fault, error):
    model = Failing(nth, fault)
    env, failures = started(BUSY, model, share=False), 0
    while not env.done:
        before = snapshot(env)
        try:
            env.step(call("work"))
        except error:
            failures += 1
            assert snapshot(env) == before
    trace, requests = undisturbed()
    assert failures == 1 and env.trace == trace and model.requests[-3:] == requests[-3:]


@pytest.mark.parametrize("share", [True, False])
@pytest.mark.parametrize("nth", range(1, 6))
def test_a_cancelled_turn_changes_nothing(nth, share):
    async def run():
        stuck = asyncio.Event()

        async def hang():
            stuck.set()
            await asyncio.Future()

        env, cancels = started(BUSY, Failing(nth, hang), share=share), 0
        while not env.done:
            before = snapshot(env)
            turn, waiting = asyncio.ensure_future(env.astep(call("work"))), asyncio.ensure_future(stuck.wait())
            await asyncio.wait([turn, waiting], return_when=asyncio.FIRST_COMPLETED)
            waiting.cancel()
            stuck.clear()
            if turn.cancel():
                await asyncio.wait([turn])
                cancels += 1
                assert snapshot(env) == before
        return cancels, env.trace

    cancels, trace = asyncio.run(run())
    assert cancels == 1 and (trace.reward, trace.turns[-1].changes) == (0.5, undisturbed()[0].turns[-1].changes)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("tool t(k: str) { n += 1\n return {a: 1}[k] }", "no field"),
        ("invariant n < 1\ntool t(k: str) { n += 1 }", "broke this invariant"),
        ("invariant n < 1\ntool t(k: str) { return 1 }\nevent e { do { n += 1 } }", "broke this invariant"),
        ('tool t(k: str) { n += 1 \n return end("Bye") }\nreward r { score: n + 1 }', "from 0 to 1"),
    ],
)
def test_the_authors_bug_names_its_place_seed_and_call_and_changes_nothing(code, message):
    env = started(f"hidden {{ n: 0 }}\n{code}", seed=7)
    before = snapshot(env)
    with pytest.raises(scenario.EvaluationError, match=message) as raised:
        env.step(call("t", k="z"))
    assert all(part in str(raised.value) for part in ("<string>:", "seed 7", 't(k="z")'))
    assert snapshot(env) == before


def test_a_body_that_fails_is_undone_and_one_that_ends_is_scored():
    env = started("""hidden { n: 0 }
        tool t(ok: bool) { n += 1
            clock += 9
            return end({bye: n}) if ok else fail("no") }
        reward r { score: n == 1 and clock == 11 and turn == 2 }""")
    assert env.step(call("t", ok=False)).failed and env.state == {"n": 0}
    step = env.step(call("t", ok=True))
    assert (step.observation, step.done, step.truncated, step.reward) == ('{"bye": 1}', True, False, 1)
    with pytest.raises(scenario.ScenarioError, match="over"):
        env.step(call("t", ok=True))


def test_a_fork_goes_on_as_the_original_would_and_leaves_it_alone():
    model = Failing(0, None)
    env = started(BUSY, model, share=False)
    env.step(call("work"))
    twin, before = env.fork(), snapshot(env)
    while not twin.done:
        twin.step(call("work"))
    assert snapshot(env) == before
    trace, requests = undisturbed()
    assert twin.trace == trace and model.requests == requests
    assert env.step(call("work")).observation == "busy"


def test_a_fork_keeps_cursors_and_notes_but_shares_no_later_ones():
    env = started("tool t() { return [1, 2, 3] }\nperturb p { on: t, effect: paginate(1) }", domain="search")
    cursor = json.loads(env.step(call("t")).observation)["next_cursor"]
    env.step(call("dict_memory", operation="add", dict={"a": 1}))
    twin = env.fork()
    later = json.loads(twin.step(call("t", cursor=cursor)).observation)["next_cursor"]
    twin.step(call("dict_memory", operation="remove_all"))
    assert env.step(call("t", cursor=later)).failed
    assert env.step(call("dict_memory", operation="retrieve_all")).observation == '{"a": 1}'


def test_fail_twice_then_succeed_on_every_seed_whatever_the_model_would_say():
    class Eager(WorldModel):
        async def complete(self, request):
            return scenario.models.Completion(tagged("OK"))

    env = scenario.loads(source('tool t()\nperturb p { calls: 1..2, effect: fail("503") }')).env(Eager())

    async def run(seed):
        env.reset(seed)
        return [(await env.astep(call("t"))).observation for _ in range(4)]

    async def every_seed():
        return {tuple(await run(seed)) for seed in [*range(100), -1, 2**80]}

    assert asyncio.run(every_seed()) == {("503", "503", "OK", "OK")}
