import asyncio
import gc
import weakref

import pytest

import scenario
from scenario import rollout
from scenario.agents.base import Seat
from scenario_compiler.program import binding
from tests.support.rollouts import PARCELS, REFUND_DESK, locator
from tests.support.scripted import source
from tests.support.server import StandIn, status


def test_each_seed_is_played_by_each_member_and_replays():
    summary = rollout(REFUND_DESK, range(3, 6), group=2)
    traces = list(summary.traces())
    assert [(trace.seed, trace.member) for trace in traces] == [(3, 0), (3, 1), (4, 0), (4, 1), (5, 0), (5, 1)]
    assert (summary.episodes, summary.planned, summary.reward, summary.invalid) == (6, 6, 1, 0)
    assert all(scenario.replay(trace).difference is None for trace in traces)


def test_the_summary_splits_reward_by_the_perturbations_that_fired():
    body = """
    tool ping() { return "pong" }
    perturb outage { chance: 0.5, effect: fail("down") }
    reward got_through { score: not history[0].failed }
    solution { ping() }
    """
    summary = rollout(scenario.loads(source(body)), "0..39")
    fired, calm = (summary.perturbations["test"][name] for name in ("outage", "(none)"))
    assert (fired.reward, calm.reward, fired.episodes + calm.episodes) == (0, 1, 40)
    assert summary.scenarios["test"].reward == calm.episodes / 40


@pytest.mark.parametrize(("share", "calls"), [(True, 3), (False, 12)])
def test_a_group_shares_the_models_replies(share, calls):
    with StandIn(lambda body: locator(body["messages"])) as server, scenario.world_model(server.url) as model:
        summary = rollout(scenario.loads(PARCELS), range(3), group=4, model=model, share=share)
    assert (server.count, summary.model_calls, summary.shared_replies) == (calls, calls, 12 - calls)
    assert (summary.usage.prompt, summary.usage.cached, summary.reward) == (10 * calls, 4 * calls, 1)


@pytest.mark.parametrize("invalid_reward", [None, -1])
def test_a_failed_simulator_makes_an_invalid_episode_and_no_zero(invalid_reward):
    with StandIn(status(500)) as server, scenario.world_model(server.url, retries=0) as model:
        summary = rollout(scenario.loads(PARCELS), range(3), model=model, invalid_reward=invalid_reward)
    assert (summary.invalid_share, summary.reward) == (1, invalid_reward)
    for trace in summary.traces():
        assert (trace.invalid, trace.reward, trace.ending, len(trace.turns)) == (True, invalid_reward, None, 1)
        assert "answered 500" in trace.error


def test_invalid_episodes_stay_out_of_the_mean():
    def model(messages):
        if int(locator(messages).split("P-")[1][:6]) % 2:
            raise OSError("down")
        return locator(messages)

    summary = rollout(scenario.loads(PARCELS), range(20), model=model)
    assert 0 < summary.invalid < 20 and summary.reward == 1


@pytest.mark.parametrize("bug", ["return table[n]", "return n"], ids=["in a tool", "in the solution"])
def test_an_authors_bug_stops_the_run_and_keeps_what_was_played(bug, tmp_path):
    body = f"""
    let table = [0]
    let drawn = 1 if chance(0.05) else 0
    tool look(n: int) {{ {bug} }}
    solution {{
      look(n=drawn)
      expect result == 0
    }}
    """
    with pytest.raises(scenario.EvaluationError, match=r"with seed \d+") as caught:
        rollout(scenario.loads(source(body)), range(1, 500), out=tmp_path / "out.jsonl", concurrency=1)
    assert [trace.seed for trace in scenario.read_traces(tmp_path / "out.jsonl")] == [*range(1, caught.value.seed)]
    assert caught.value.seed > 1


def test_a_solution_that_a_models_reply_derails_is_invalid():
    body = 'tool ask()\nreward r { score: 1 }\nsolution {\n ask()\n expect observation == "yes"\n}'
    summary = rollout(
        scenario.loads(source(body)), [0], model=lambda _: "<predicted_observation>no</predicted_observation>"
    )
    assert (summary.invalid, summary.reward) == (1, None)


def test_each_world_is_built_once(monkeypatch):
    built, build = [], binding.build_world
    monkeypatch.setattr(binding, "build_world", lambda node, n, *rest: built.append(n) or build(node, n, *rest))
    body = "world w {\n variants: 40\n entity Person[2] { name: unique(person_name()) }\n}\nsolution { submit(1) }"
    for seeds in (range(120), [*range(120)], range(1, 360, 3)):
        built.clear()
        assert rollout(scenario.loads(source(body, "search")), seeds, concurrency=1).episodes == 120
        assert sorted(built) == [*range(40)]


def test_the_default_keeps_1024_episodes_in_flight():
    async def until_full(body):
        if server.in_flight == 1024:
            full.set()
        await asyncio.wait_for(full.wait(), 120)
        return locator(body["messages"])

    full = asyncio.Event()
    with StandIn(until_full, record=False) as server:
        assert rollout(scenario.loads(PARCELS), range(1030), model=server.url).reward == 1
    assert server.peak == 1024


def test_finished_episodes_are_not_kept(tmp_path, monkeypatch):
    envs, most, trace = weakref.WeakSet(), [], Seat.trace
    monkeypatch.setattr(Seat, "trace", lambda seat, *given, **more: envs.add(seat.env) or trace(seat, *given, **more))

    def look(summary):
        if summary.episodes > 190:
            gc.collect()
            most.append(len(envs))

    rollout(REFUND_DESK, range(200), out=tmp_path / "out.jsonl", concurrency=4, progress=look)
    assert most and max(most) <= 8


def test_it_runs_inside_an_event_loop():
    async def notebook():
        return rollout(REFUND_DESK, range(2)).reward

    assert asyncio.run(notebook()) == 1


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"seeds": None}, "which seeds"),
        ({"seeds": 5}, "a range"),
        ({"seeds": []}, "no seeds"),
        ({"seeds": [1, 1]}, "listed twice"),
        ({"seeds": range(10**30)}, "more than"),
        ({"group": 0}, "`group` is a whole number"),
        ({"concurrency": 0}, "`concurrency` is a whole number"),
        ({"invalid_reward": float("nan")}, "finite"),
        ({"control": "loose"}, "`control` is"),
        ({"resume": True}, "Only a file can be resumed"),
        ({"agent": max}, "must take"),
        ({"scenarios": None}, "not this NoneType"),
        ({"agent": "gpt"}, "names no agent"),
        ({"agent": lambda messages: ""}, r"must take \(messages, tools\)"),
        ({"agent_options": {"temperature": 1}}, "Only a server"),
        ({"scenarios": [REFUND_DESK, REFUND_DESK]}, "given twice"),
        ({"scenarios": scenario.loads(source(""))}, "no `solution`"),
    ],
)
def test_a_wrong_call_is_named(given, message):
    with pytest.raises(scenario.ScenarioError, match=message):
        rollout(**{"scenarios": REFUND_DESK, "seeds": range(2), **given})


def test_a_model_that_was_never_given_earns_no_invalid_reward():
    summary = rollout(scenario.loads(PARCELS), range(2), invalid_reward=0)
    assert (summary.invalid, summary.reward, [trace.reward for trace in summary.traces()]) == (2, None, [None, None])


def test_python_takes_folders_and_seeds_as_the_command_does(tmp_path):
    (tmp_path / "a.scn").write_text(source('import "./b.scn" as b\nsolution { submit(b.x) }'))
    (tmp_path / "b.scn").write_text("let x = 9")
    assert [(trace.seed, trace.reply) for trace in rollout(tmp_path, "7").traces()] == [(7, "9")]
