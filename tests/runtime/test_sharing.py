"""Shared replies, and environments used from many tasks and threads."""

import asyncio
import pickle
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from hashlib import blake2b

import pytest

import scenario
from scenario.models import Completion, Usage, WorldModel
from scenario.runtime import shared_replies as sharing
from tests.runtime.examples import loaded
from tests.support.scripted import EXAMPLES, Scripted, call, solve, source, tagged

ASK = call("t", x="a")


class Counting(WorldModel):
    """Never gives the same reply twice. While `gate` is clear, its replies wait."""

    def __init__(self):
        self.calls = self.cancelled = 0
        self.gate, self.error = threading.Event(), None
        self.gate.set()

    async def complete(self, request):
        self.calls += 1
        number = self.calls
        try:
            while not self.gate.is_set():
                await asyncio.sleep(0.001)
        except asyncio.CancelledError:
            self.cancelled += 1
            raise
        if self.error:
            raise self.error
        return Completion(tagged(f"reply {number}"), usage=Usage(10, 0, 5))


def group(model, seeds, **options):
    scn = scenario.loads(source("tool t(x: str)"))
    envs = [scn.env(model, **options) for _ in seeds]
    for env, seed in zip(envs, seeds, strict=True):
        env.reset(seed)
    return envs


async def in_flight(model, envs):
    model.gate.clear()
    turns = [asyncio.ensure_future(env.astep(ASK)) for env in envs]
    while not model.calls:
        await asyncio.sleep(0.001)
    return turns


def test_one_seed_shares_a_reply_to_the_same_messages_and_pays_once():
    envs = group(Counting(), [1, 1, 2, 1])
    steps = [env.step(action) for env, action in zip(envs, [ASK, ASK, ASK, call("t", x="b")], strict=True)]
    assert [step.observation for step in steps] == ["reply 1", "reply 1", "reply 2", "reply 3"]
    assert [env.trace.usage.generated for env in envs] == [5, 0, 5, 5]
    assert envs[0].fork().step(ASK).observation == envs[0].step(ASK).observation == "reply 4"


def test_share_false_turns_it_off():
    assert [env.step(ASK).observation for env in group(Counting(), [1, 1], share=False)] == ["reply 1", "reply 2"]


def test_a_reply_in_flight_is_shared_and_outlives_the_waiter_that_asked():
    async def run():
        model = Counting()
        first, *others = await in_flight(model, envs := group(model, [1] * 4))
        first.cancel()
        await asyncio.wait([first])
        model.gate.set()
        assert {step.observation for step in await asyncio.gather(*others)} == {"reply 1"}
        assert (model.calls, model.cancelled, sum(env.trace.usage.generated for env in envs)) == (1, 0, 5)

    asyncio.run(run())


def test_the_request_is_cancelled_when_its_last_waiter_has_gone():
    async def run():
        model = Counting()
        for turn in await in_flight(model, envs := group(model, [1, 1])):
            turn.cancel()
        while not model.cancelled:
            await asyncio.sleep(0.001)
        model.gate.set()
        assert (await envs[0].astep(ASK)).observation == "reply 2"

    asyncio.run(asyncio.wait_for(run(), 30))


def test_a_failure_reaches_every_waiter_and_is_not_kept():
    async def run():
        model = Counting()
        turns = await in_flight(model, envs := group(model, [1, 1]))
        model.error = scenario.SimulationError("down")
        model.gate.set()
        assert await asyncio.gather(*turns, return_exceptions=True) == [model.error] * 2
        model.error = None
        assert (await envs[0].astep(ASK)).observation == "reply 2"

    asyncio.run(run())


def test_replies_that_ran_out_of_tries_are_not_kept():
    (env,) = group(Scripted("no", "no", "no", tagged("yes")), [1])
    with pytest.raises(scenario.SimulationError):
        env.step(ASK)
    assert env.step(ASK).observation == "yes"


@pytest.mark.parametrize(("bound", "size"), [("_MOST_REPLIES", 2), ("_MOST_CHARS", 2 * len(tagged("reply 1")))])
def test_the_store_is_bounded_and_drops_the_least_recent(monkeypatch, bound, size):
    monkeypatch.setattr(sharing, bound, size)
    shown = [env.step(ASK).observation[-1] for env in group(Counting(), [1, 2, 1, 3, 1, 2])]
    assert shown == ["1", "2", "1", "3", "1", "4"]


def within(seconds, work):
    """A deadlock must fail its test, not hang the suite."""
    results = []
    thread = threading.Thread(target=lambda: results.append(asyncio.run(work())), daemon=True)
    thread.start()
    thread.join(seconds)
    assert results, "it hung, or raised"
    return results[0]


def test_a_blocking_call_in_a_running_loop_does_not_wait_for_a_reply_that_this_loop_carries():
    async def run():
        model = Counting()
        first, second = group(model, [1, 1])
        (turn,) = await in_flight(model, [first])
        model.gate.set()
        return second.step(ASK).observation, (await turn).observation

    assert within(30, run) == ("reply 2", "reply 1")


def test_a_blocking_call_behind_this_loops_own_turn_is_refused():
    async def run():
        model = Counting()
        (turn,) = await in_flight(model, envs := group(model, [1]))
        with pytest.raises(scenario.ScenarioError, match="astep"):
            envs[0].step(ASK)
        model.gate.set()
        return (await turn).observation, envs[0].step(ASK).observation

    assert within(30, run) == ("reply 1", "reply 2")


def test_turns_sent_at_once_to_one_environment_are_played_one_by_one():
    text = 'hidden { n: 0 }\ntool t() { n += 1\n return simulate("Count.") }'
    env = scenario.loads(source(text)).env(Counting())
    env.reset(0)

    async def run():
        await asyncio.gather(*(env.astep(call("t")) for _ in range(4)))

    with ThreadPoolExecutor(4) as pool:
        work = [pool.submit(env.step, call("t")) for _ in range(8)] + [pool.submit(asyncio.run, run())]
    assert [future.exception() for future in work] == [None] * 9
    assert [(turn.changes[0].value, turn.observation) for turn in env.trace.turns] == [
        (n, f"reply {n}") for n in range(1, 13)
    ]


class Steady(WorldModel):
    """Its reply depends on all of its messages and nothing else, and comes after a random wait."""

    async def complete(self, request):
        for _ in range(random.randrange(4)):
            await asyncio.sleep(0)
        order = request.messages[-1]["content"].partition("these: ")[2].partition("\n")[0]
        return Completion(tagged(f"On {order}: {blake2b(repr(request.messages).encode()).hexdigest()}"))


def test_64_interleaved_episodes_equal_their_solo_runs():
    scn, model = loaded(EXAMPLES / "refund_desk.scn"), Steady()

    def actions(env, number):
        order, rng = next(iter(env.state["orders"])), random.Random(number)
        calls = [call("get_order", id=order), call("support_notes", id=order), call("refund", id=order, amount=number)]
        return rng.choices(calls, k=5)

    def outcome(env):
        return env.state, env.trace.reward, [(turn.observation, turn.fired) for turn in env.trace.turns]

    def solo(number, share=False):
        env = scn.env(model, share=share)
        env.reset(number % 16)
        for action in actions(env, number):
            env.step(action)
        env.submit()
        return outcome(env)

    async def interleaved(number):
        env = scn.env(model)
        env.reset(number % 16)
        for action in actions(env, number):
            await asyncio.sleep(0)
            await env.astep(action)
        await env.asubmit()
        return outcome(env)

    async def together():
        return await asyncio.gather(*map(interleaved, range(64)))

    alone = list(map(solo, range(64)))
    assert asyncio.run(together()) == alone
    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(lambda number: solo(number, share=True), range(64))) == alone


def test_a_scenario_that_has_been_played_pickles_and_needs_no_file(tmp_path):
    path = tmp_path / "a.scn"
    path.write_text((EXAMPLES / "refund_desk.scn").read_text())
    scn = scenario.load(path, {"flakiness": 0.9})
    env = scn.env(Counting())
    env.reset(0)
    env.step(call("get_order", id="B-2041"))
    data = pickle.dumps(scn)
    path.unlink()
    assert solve(pickle.loads(data), 3).trace == solve(scn, 3).trace


def test_an_observation_that_could_not_be_tracked_is_not_kept():
    model = Scripted(tagged("It is -1."), *['{"n": -1}'] * 3, tagged("It is 1."), '{"n": 1}')
    env = scenario.loads(source("hidden { n: 0 }\ntrack n\ninvariant n >= 0\ntool t(x: str)")).env(model)
    env.reset(0)
    with pytest.raises(scenario.SimulationError, match="tracked state"):
        env.step(ASK)
    assert (env.step(ASK).observation, env.state) == ("It is 1.", {"n": 1})
