"""Services that are Python objects."""

import asyncio
import dataclasses
import datetime
import gc
import json
import threading
import time

import pydantic
import pytest

import scenario
from tests.runtime.services.banks import BALANCE, PAY, SOURCE, AsyncBank, Bank, counted_bank, loaded, written

LOST = 'perturb lost { on: pay, calls: 1, effect: lose_reply("504") }\n'


def started(scn, model=None):
    env = scn.env(model)
    env.reset(0)
    return env


@pytest.mark.parametrize("service", [Bank, AsyncBank])
@pytest.mark.parametrize(("effect", "left"), [('lose_reply("504")', "40"), ('fail("504")', "50")])
def test_a_lost_reply_runs_the_method_and_a_failure_does_not(tmp_path, service, effect, left):
    with started(loaded(tmp_path, service, f"perturb p {{ on: pay, effect: {effect} }}")) as env:
        assert (env.step(PAY).observation, env.step(BALANCE).observation) == ("504", left)
        assert env.submit().reward == (left == "40")
    assert scenario.replay(scenario.Trace.model_validate_json(env.trace.to_json())).difference is None


def test_each_episode_of_a_rollout_has_its_own_object_on_one_thread_and_closes_it(tmp_path):
    bank = counted_bank()
    traces = list(scenario.rollout(loaded(tmp_path, bank), range(3), group=4).traces())
    assert [trace.reward for trace in traces] == [1] * 12
    assert [(len(made.threads), made.closes) for made in bank.made] == [(1, 1)] * 12
    assert all(scenario.replay(trace).difference is None for trace in traces)


def test_an_object_is_closed_once_by_a_reset_a_close_or_the_collector(tmp_path):
    bank = counted_bank()
    env = started(loaded(tmp_path, bank))
    env.reset(1)
    assert [made.closes for made in bank.made] == [1, 0]
    env.close()
    env.close()
    env.reset(2)
    del env
    gc.collect()
    while not bank.made[2].closes:
        time.sleep(0.001)
    assert [made.closes for made in bank.made] == [1, 1, 1]


def test_a_declared_error_is_a_failed_reply_and_any_other_is_the_simulators(tmp_path):
    too_much = {"name": "pay", "arguments": {"amount": 99}}
    step = started(loaded(tmp_path, Bank)).step(too_much)
    assert (step.observation, step.failed) == ("Error: not enough money", True)
    scn = loaded(tmp_path, Bank, source=SOURCE.replace("ValueError", "KeyError").replace("amount=10", "amount=99"))
    [trace] = scenario.rollout(scn, [0]).traces()
    assert (trace.invalid, trace.fault) == (True, "service")
    assert trace.error == "`bank.pay` raised ValueError: not enough money"


def test_a_body_calls_methods_and_fails_with_them(tmp_path):
    more = (
        "hidden { tries: 0 }\ntool twice(n: int) { tries += 1; bank.pay(n); bank.pay(amount=n); return bank.state() }"
    )
    env = started(loaded(tmp_path, Bank, more))
    assert env.step({"name": "twice", "arguments": {"n": 5}}).observation == '{"balance": 40}'
    step = env.step({"name": "twice", "arguments": {"n": 50}})
    assert (step.observation, step.failed, env.state) == ("Error: not enough money", True, {"tries": 1})
    assert env.step({"name": "state", "arguments": {}}).failed  # It is public, and is no tool.


def test_a_turn_that_failed_after_the_service_ran_reuses_its_result(tmp_path):
    replies = [scenario.SimulationError("down"), "<predicted_observation>Sent.</predicted_observation>"]

    def model(messages):
        if isinstance(reply := replies.pop(0), Exception):
            raise reply
        return reply

    bank = counted_bank()
    env = started(loaded(tmp_path, bank, 'tool send() { bank.pay(10); return simulate("a receipt") }'), model)
    with pytest.raises(scenario.SimulationError):
        env.step({"name": "send"})
    assert env.step({"name": "send"}).observation == "Sent."
    assert (bank.made[0].payments, env.submit().reward) == (1, 1)
    assert scenario.replay(env.trace).difference is None


def test_an_undone_result_is_not_reused_after_another_call(tmp_path):
    more = "tool look(n: int) { return bank.balance() // n }"
    env = started(loaded(tmp_path, Bank, more))
    with pytest.raises(scenario.EvaluationError):
        env.step({"name": "look", "arguments": {"n": 0}})
    env.step(PAY)
    assert env.step({"name": "look", "arguments": {"n": 1}}).observation == "40"


def test_a_refused_misfit_keeps_its_calls_for_a_replay(tmp_path):
    source = SOURCE.replace("domain: mcp", 'domain: mcp, arguments: "unchecked"')
    env = started(loaded(tmp_path, Bank, "tool odd(n: int) { bank.pay(5); return n + 1 }", source=source))
    assert [env.step({"name": "odd", "arguments": {"n": "x"}}).failed for _ in range(2)] == [True, True]
    assert env.step({"name": "pay", "arguments": {"amount": [1]}}).failed
    assert env.submit().reward == 1
    assert scenario.replay(env.trace).difference is None


class Address(pydantic.BaseModel):
    city: str


@dataclasses.dataclass
class Parcel:
    to: Address
    day: datetime.date


def test_arguments_arrive_as_the_annotated_types_and_results_leave_as_json(tmp_path):
    class Post:
        def send(self, to: "Address", day: datetime.date):
            return Parcel(Address(city=to.city.upper()), day + datetime.timedelta(1))

    source = 'scenario post { domain: mcp }\nextern service bank\ntools "tools.json" { by: bank }'
    env = started(loaded(tmp_path, Post, source=source, tools={"send": {"to": {}, "day": {}}}))
    step = env.step({"name": "send", "arguments": {"to": {"city": "Ely"}, "day": "2041-03-09"}})
    assert step.observation == '{"to": {"city": "ELY"}, "day": "2041-03-10"}'
    step = env.step({"name": "send", "arguments": {"to": {}, "day": "2041-03-09"}})
    assert (step.observation, step.failed) == ("Error: bad arguments for `send`: `to.city`: Field required.", True)


def test_one_method_may_take_every_tool(tmp_path):
    class Router:
        def __init__(self, opening):
            pass

        async def call(self, name, arguments):
            return [name, arguments]

    assert started(loaded(tmp_path, Router)).step(PAY).observation == '["pay", {"amount": 10}]'


@pytest.mark.parametrize("value", [object(), {1, 2}, float("nan"), b"x"])
def test_a_result_that_is_not_json_names_the_tool_and_does_not_run_again(tmp_path, value):
    class Odd(counted_bank()):
        def pay(self, amount):
            self.payments += 1
            return {"receipt": value}

    env = started(loaded(tmp_path, Odd))
    for _ in range(2):
        with pytest.raises(scenario.SimulationError, match=r"`bank\.pay` is not JSON"):
            env.step(PAY)
    assert Odd.made[0].payments == 1


class Unpaying:
    def __init__(self, opening): ...


class Unopened(Bank):
    def __init__(self): ...


class Renamed(Bank):
    def pay(self, cents): ...


@pytest.mark.parametrize(
    ("functions", "message"),
    [
        ({}, "`bank` is not bound"),
        ({"bank": Unpaying}, "`Unpaying` has no method `pay`"),
        ({"bank": lambda opening: Unpaying(opening)}, "`Unpaying` has no method `pay`"),
        ({"bank": Unopened}, "`Unopened`, which takes no `opening`"),
        ({"bank": Renamed}, "the tool `pay` do not suit its method, which takes no `amount`"),
        ({"bank": AsyncBank(5)}, "bind the class itself"),
    ],
)
def test_a_bad_binding_is_refused_before_an_episode(tmp_path, functions, message):
    with pytest.raises(scenario.CompileError, match=message):
        started(scenario.load(written(tmp_path), functions=functions))


@pytest.mark.parametrize("more", ["", "invariant bank.balance() >= 0", 'user { persona: "Curt.", opens: true }'])
def test_a_constructor_that_raises_makes_its_episode_invalid(tmp_path, more):
    class Down(Bank):
        def __init__(self, opening):
            raise OSError("disk full")

    [trace] = scenario.rollout(loaded(tmp_path, Down, more), [0], model=lambda messages: "").traces()
    assert scenario.replay(trace).difference is None
    assert (trace.fault, trace.error) == ("service", "The service `bank` did not start: it raised OSError: disk full")


def test_plain_methods_and_extern_fns_of_many_episodes_run_at_once(tmp_path):
    everyone = threading.Barrier(6, timeout=20)

    class Meeting(Bank):
        def state(self):
            everyone.wait()
            return super().state()

    async def later(n):
        await asyncio.sleep(0)
        return n

    more = "extern fn meet()\nextern fn later(n)\nlet n = later(0)\nevent e { when: meet() == later(n), do {} }"
    functions = {"bank": Meeting, "meet": lambda: everyone.wait() * 0, "later": later}
    traces = list(scenario.rollout(written(tmp_path, more), range(6), functions=functions).traces())
    assert [(trace.reward, trace.turns[0].events) for trace in traces] == [(1, ["e"])] * 6
    assert scenario.replay(traces[0]).difference is None


def test_a_plain_call_that_timed_out_is_waited_for_when_sent_again(tmp_path):
    go = threading.Event()

    class Slow(counted_bank()):
        def pay(self, amount):
            go.wait(20)
            return super().pay(amount)

    env = started(loaded(tmp_path, Slow, source=SOURCE.replace("errors:", "timeout: 0.5, errors:")))
    with pytest.raises(scenario.SimulationError, match=r"`bank.pay` timed out after 0.5 s"):
        asyncio.run(env.astep(PAY))
    go.set()
    assert (env.step(PAY).observation, Slow.made[0].payments) == ("Paid.", 1)


def test_an_async_call_that_was_cancelled_is_not_run_again(tmp_path):
    class Stuck(AsyncBank):
        async def pay(self, amount):
            await asyncio.Event().wait()

    async def cancelled(env):
        turn = asyncio.create_task(env.astep(PAY))
        await asyncio.sleep(0)
        turn.cancel()
        await asyncio.wait([turn])
        return turn.cancelled()

    env = started(loaded(tmp_path, Stuck))
    assert asyncio.run(cancelled(env))
    with pytest.raises(scenario.SimulationError, match="state is unknown"):
        env.step(PAY)


def test_each_async_call_has_its_own_time(tmp_path):
    class Slow(AsyncBank):
        async def pay(self, amount):
            await asyncio.sleep(amount / 100)

    async def play(env):
        await env.areset(0)
        for _ in range(7):  # Together they take longer than one may.
            await env.astep(PAY)
        with pytest.raises(scenario.SimulationError, match=r"`bank.pay` timed out after 0.6 s"):
            await env.astep({"name": "pay", "arguments": {"amount": 9000}})
        return asyncio.current_task().cancelling()

    assert (
        asyncio.run(play(loaded(tmp_path, Slow, source=SOURCE.replace("errors:", "timeout: 0.6, errors:")).env())) == 0
    )


def test_effects_and_bodies_stand_in_front_of_a_service(tmp_path):
    class Mail:
        def send(self, to: list[str]):
            return to

    source = """scenario mail { domain: mcp }
    extern service bank
    tools "tools.json" { by: bank }
    implement send { if "x" in to { return fail("No.") }; return default() }
    perturb pages { calls: 2, effect: paginate(2) }"""
    env = started(loaded(tmp_path, Mail, source=source, tools={"send": {"to": {"type": "array"}}}))
    assert env.step({"name": "send", "arguments": {"to": ["x"]}}).observation == "No."
    first = json.loads(env.step({"name": "send", "arguments": {"to": ["a", "b", "c"]}}).observation)
    second = env.step({"name": "send", "arguments": {"to": ["a", "b", "c"], "cursor": first["next_cursor"]}})
    assert (first["items"], json.loads(second.observation)["items"]) == (["a", "b"], ["c"])
    assert len(env.trace.stores["services"]) == 1


def test_an_extern_fn_times_out():
    source = "scenario s { domain: mcp }\nextern fn slow() { timeout: 0.01 }\ntool go() { return slow() }"
    with pytest.raises(scenario.SimulationError, match=r"`slow` timed out after 0\.01 s"):
        started(scenario.loads(source, functions={"slow": lambda: time.sleep(1)})).step({"name": "go"})


def test_a_fork_is_independent_or_refused(tmp_path):
    class Copying(Bank):
        def fork(self):
            return Copying(self.balance())

    with pytest.raises(scenario.ScenarioError, match=r"`Bank` has no method `fork\(\)`"):
        started(loaded(tmp_path, Bank)).fork()
    env = started(loaded(tmp_path, Copying))
    env.step(PAY)
    with env.fork() as twin:
        twin.step(PAY)
        assert (twin.step(BALANCE).observation, env.step(BALANCE).observation) == ("30", "40")
    assert env.submit().reward == 1
    assert scenario.replay(twin.trace).difference is None


@pytest.mark.parametrize(("payments", "reward"), [(0, 0), (1, 1), (2, 0)])
def test_same_state_compares_state_with_a_scratch_service_that_it_closes(tmp_path, payments, reward):
    bank = counted_bank()
    same = 'score: same_state([{name: "pay", arguments: {amount: 10}}])'
    env = started(loaded(tmp_path, bank, LOST, source=SOURCE.replace("score: bank.state().balance == 40", same)))
    for _ in range(payments):
        env.step(PAY)
    assert env.submit().reward == reward
    assert [made.closes for made in bank.made] == [0, 1]
    replayed = scenario.replay(env.trace)
    assert (replayed.reward, replayed.difference) == (reward, None)
