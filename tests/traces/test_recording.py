import json
from pathlib import Path

import pytest

import scenario
from scenario.adapters.session import Session
from scenario.traces import first_states, sources
from tests.traces.samples import SHOP, write_database, write_shop

HEAD = "scenario s { domain: mcp }\n"


@pytest.fixture
def numbered():
    for n in range(8):
        Path(f"{n}.json").write_text(json.dumps({"answer": f"secret-{n}-"}))


def alone(trace):
    Path("alone.jsonl").write_text(trace.to_json())
    return next(scenario.read_traces("alone.jsonl"))


def test_a_trace_holds_only_its_own_episodes_files(numbered):
    env = scenario.loads(HEAD + 'let job = load(f"{randint(0, 7)}.json")\ntask { prompt: job.answer }').env()
    for seed in range(20):
        task = env.reset(seed).task
        assert [n for n in range(8) if f"secret-{n}-" in env.trace.to_json()] == [int(task[7])]


def test_it_holds_the_files_of_its_own_parameters_also_from_a_cached_binding(numbered):
    env = scenario.loads(HEAD + 'param n = 0\nlet job = load(f"{n}.json")\ntask { prompt: job.answer }').env()
    for n in (1, 2, 1):
        env.reset(0, {"n": n})
        assert list(env.trace.files) == [f"load:{n}.json"]
        assert scenario.replay(alone(env.trace)).difference is None


def test_it_holds_the_files_of_its_own_world_also_from_a_cached_one(numbered):
    world = 'world w { variants: 4\n entity Thing[1] { name: load(f"{randint(0, 7)}.json").answer } }\n'
    env, seen = scenario.loads(HEAD + world + "task { prompt: Thing[0].name }").env(), set()
    for seed in range(8):
        seen.add(task := env.reset(seed).task)
        assert list(env.trace.files) == [f"load:{task[7]}.json"]
        assert scenario.replay(alone(env.trace)).difference is None
    assert len(seen) > 1


def test_a_fork_holds_what_was_read_before_it_and_not_what_its_twin_reads(numbered):
    env = scenario.loads(HEAD + 'tool get(n: int) { return load(f"{n}.json") }').env()
    env.reset(0)
    env.step({"name": "get", "arguments": {"n": 1}})
    twin = env.fork()
    env.step({"name": "get", "arguments": {"n": 2}})
    assert (list(twin.trace.files), list(env.trace.files)) == (["load:1.json"], ["load:1.json", "load:2.json"])


@pytest.mark.parametrize("state", ["DB.orders", "{all: DB.orders, luck: randint(1, 99)}", 'read("db.json")'])
def test_a_later_episode_neither_walks_nor_hashes_the_database(orders, monkeypatch, state):
    env = scenario.loads(HEAD + f'let DB = load("db.json")\nhidden {{ x: {state} }}').env()
    env.reset(0)
    assert env.trace.initial == env.state
    hashed, folded, fold = [], [], first_states._fold
    monkeypatch.setattr(first_states, "digest_of", lambda text: hashed.append(len(text)) or "0")
    monkeypatch.setattr(first_states, "_fold", lambda *given: folded.append(1) or fold(*given))
    monkeypatch.setattr(sources, "pack", None)
    env.reset(1)
    assert env.trace.initial == env.state
    assert 0 < sum(hashed) < 500 and len(folded) < 20


def test_a_first_states_digest_is_the_same_in_every_release():
    env = scenario.loads(HEAD + 'hidden { a: [{n: i, text: "x" * 2000} for i in 1..40], b: 1.5 }').env()
    env.reset(0)
    assert env.trace.initial_digest == "c8e4c2963068f1f22595a336052738809c97a1f3b1450bdfcdfa9a3f15db8fdf"


def test_a_large_first_state_that_no_file_holds_is_drawn_again():
    env = scenario.loads(HEAD + "hidden { rolls: [randint(1000, 9999) for i in 1..20000] }").env()
    env.reset(3)
    assert len(env.trace.to_json()) < 2000
    assert alone(env.trace).initial == env.state
    with pytest.raises(scenario.ScenarioError, match="now draws another"):
        _ = alone(env.trace.model_copy(update={"seed": 4})).initial


def test_a_replay_notices_another_large_first_state():
    write_shop()
    [trace] = scenario.rollout("shop.scn", [0]).traces()
    write_database(status="shut")
    assert scenario.replay(trace, scenario.loads(SHOP)).difference.startswith("the first state was")


def test_it_has_the_answer_and_each_rewards_part(orders):
    [trace] = scenario.rollout("shop.scn", [0]).traces()
    assert (trace.version, trace.answer) == (2, trace.initial["wanted"])
    assert (trace.gates, trace.weights, trace.fault, trace.failed_turn) == (["done"], {"brief": 3}, None, None)


FAULTY = HEAD + 'tool ask() -> {n: int}\ntool crash(n: int) { return 1 / n }\nreward kind { score: judge("Kind?") }'


def played(action, model):
    session = Session(scenario.loads(FAULTY).env(model))
    session.reset(0)
    session.act({"name": "crash", "arguments": {"n": 1}})
    session.act(action)
    trace = alone(session.trace)
    assert (trace.invalid, len(trace.turns), scenario.replay(trace).difference) == (True, 1, None)
    return trace


def test_an_invalid_episode_has_the_turn_that_failed_with_its_rejected_replies():
    trace = played({"name": "ask"}, lambda messages: "nonsense")
    assert (trace.fault, trace.failed_turn.number, trace.failed_turn.tool) == ("model", 2, "ask")
    assert [(each.text, bool(each.rejected)) for each in trace.failed_turn.exchanges] == [("nonsense", True)] * 3


def test_a_judge_that_fails_leaves_its_rejected_replies():
    trace = played({"name": "submit", "arguments": {"reply": "Bye."}}, lambda messages: "nonsense")
    assert (trace.fault, trace.failed_turn, trace.reply) == ("judge", None, "Bye.")
    assert [bool(each.rejected) for each in trace.judgements] == [True] * 3


def test_the_fault_may_be_the_scenarios_the_callers_or_the_agents():
    assert played({"name": "crash", "arguments": {"n": 0}}, None).fault == "scenario"
    assert played({"name": "ask"}, None).fault == "caller"
    [trace] = scenario.rollout(scenario.loads(FAULTY), [0], agent=lambda messages, tools: 1 / 0).traces()
    assert (trace.fault, trace.failed_turn) == ("agent", None)
