import json
import re

import pytest

import scenario
from scenario import ScenarioError, rollout
from tests.support.rollouts import PARCELS, REFUND_DESK, invoke, locator
from tests.support.scripted import call, source, tagged

# `noise` is harmless, and fires only in the hard episodes, which nobody wins. `outage` loses the easy ones.
PING = source("""
let hard = chance(0.5)
tool ping() { return {roll: randint(1, 1000000)} }
tool pong() { return "pong" }
perturb noise { on: pong, when: hard, effect: fail("busy") }
perturb outage { on: ping, chance: 0.5, effect: fail("down") }
task { prompt: "Ping.", answer: hard }
reward through { score: not hard and not history[0].failed }
""")


def pinger(messages, tools):
    return [call("ping"), call("pong"), call("ping")] if len(messages) == 1 else "Done."


def by_arm(summary):
    return {(trace.seed, *trace.options.get("without", [None])): trace for trace in summary.traces()}


@pytest.fixture(scope="module")
def ablated():
    return rollout(scenario.loads(PING), range(40), agent=pinger, ablate=True)


def test_a_cost_is_paired_where_the_split_by_what_fired_is_confounded(ablated):
    split, costs, traces = ablated.perturbations["test"], ablated.costs["test"], by_arm(ablated)
    assert (split["noise"].reward, split["(none)"].reward) == (0, 1)
    assert costs["noise"].value == 0 and costs["noise"].low < 0 < costs["noise"].high
    lost = sum(not traces[seed, None].answer and traces[seed, None].turns[0].failed for seed in range(40))
    assert costs["outage"][::3] == (lost / 40, 40) and costs["outage"].low > 0


def test_switching_one_off_moves_no_other_draw(ablated):
    traces = by_arm(ablated)
    for seed, name in ((seed, name) for seed in range(40) for name in ("noise", "outage")):
        whole, less = traces[seed, None], traces[seed, name]
        assert whole.answer == less.answer
        for then, now in zip(whole.turns, less.turns, strict=True):
            assert now.fired == [other for other in then.fired if other != name]
        # A body's draws go by how often it has run, so the same rolls come in the same order.
        then, now = ([turn.observation for turn in t.turns if "roll" in turn.observation] for t in (whole, less))
        assert now[: len(then)] == then


def test_the_extra_episodes_change_no_figure_of_the_scenario(ablated):
    plain = rollout(scenario.loads(PING), range(40), agent=pinger)
    assert (ablated.episodes, ablated.planned, plain.costs) == (120, 120, {})
    for figure in ("reward", "scenarios", "perturbations"):
        assert getattr(ablated, figure) == getattr(plain, figure)
    assert ablated.pass_at(1) == plain.pass_at(1)


def test_they_replay(ablated):
    assert all(scenario.replay(trace).difference is None for trace in ablated.traces())
    with pytest.raises(ScenarioError, match=r"damaged at `options\.without`"):
        scenario.replay(next(ablated.traces()).model_copy(update={"options": {"without": "noise"}}))


def test_a_prompted_model_is_not_told_of_the_one_that_is_off():
    told = set()

    def model(messages):
        told.add(tuple(word in messages[0]["content"] for word in ("frozen", "melted")))
        return tagged("fine")

    body = (
        'tool a()\ntool b()\nperturb x { on: a, effect: fail("frozen") }\nperturb y { on: b, effect: fail("melted") }'
    )
    agent = lambda messages, tools: call("a") if len(messages) == 1 else "Done."  # noqa: E731
    rollout(scenario.loads(source(body)), [0], agent=agent, model=model, control="prompted", ablate=True)
    assert told == {(True, True), (True, False), (False, True)}


def test_a_finished_run_can_be_resumed_with_ablations(tmp_path, ablated):
    options = {"agent": pinger, "out": tmp_path / "o", "resume": True}
    rollout(scenario.loads(PING), range(40), **options)
    for resumed in (40, 120):
        summary = rollout(scenario.loads(PING), range(40), ablate=True, **options)
        assert (summary.resumed, summary.costs, summary.pass_at(1)) == (resumed, ablated.costs, ablated.pass_at(1))
    with pytest.raises(ScenarioError, match="from a run with --ablate"):
        rollout(scenario.loads(PING), range(40), **options)


@pytest.mark.parametrize("invalid_reward", [None, 0])
def test_an_invalid_episode_is_in_no_rate_and_no_cost(invalid_reward):
    def fragile(messages, tools):
        if any("down" in (message["content"] or "") for message in messages):
            raise RuntimeError("It crashed.")
        return call("ping") if len(messages) == 1 else "Done."

    scn = scenario.loads(PING.replace("chance(0.5)", "false"))
    summary = rollout(scn, range(20), agent=fragile, ablate=True, invalid_reward=invalid_reward)
    valid = 20 - summary.scenarios["test"].invalid
    assert 0 < valid < 20
    assert summary.pass_at(1)[::3] == (1, valid) and summary.costs["test"]["outage"][::3] == (0, valid)


def test_with_no_valid_episode_there_is_no_figure():
    assert rollout(scenario.loads(PARCELS), range(2)).pass_at(1) is None
    assert rollout(scenario.loads(PARCELS), range(2), model=locator).pass_at(1).value == 1


def test_pass_rates_are_those_of_the_groups():
    scn = scenario.loads(source("reward r { score: len(reply) / 2 }"))
    agent = lambda messages, tools, rng: "x" * rng.randint(1, 2)  # noqa: E731
    summary = rollout(scn, range(30), group=3, agent=agent)
    groups = [[trace.reward == 1 for trace in summary.traces() if trace.seed == seed] for seed in range(30)]
    assert summary.pass_all(3).value == sum(map(all, groups)) / 30 < summary.pass_at(1).value
    assert summary.pass_at(3, "test").value == sum(map(any, groups)) / 30 > summary.pass_at(1).value
    assert rollout(scn, range(30), group=3, agent=agent, pass_reward=0.5).pass_all(3).value == 1


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        (lambda: rollout(REFUND_DESK, [0], ablate=True), "needs an agent"),
        (lambda: rollout(scenario.loads(PARCELS), [0], agent=pinger, ablate=True), "nothing to ablate"),
        (lambda: rollout(REFUND_DESK, [0], pass_reward=80), "above 0 and up to 1, not 80"),
        (lambda: rollout(REFUND_DESK, [0], pass_reward=float("nan")), "not nan"),
        (lambda: rollout(REFUND_DESK, [0]).pass_at(0), "`k` is a whole number"),
        (lambda: rollout(REFUND_DESK, [0]).pass_all(1, "refund_dsk"), "refund_desk"),
    ],
)
def test_a_slip_is_named(slip, message):
    with pytest.raises(ScenarioError, match=message):
        slip()


def test_the_command_prints_rates_and_costs(capsys, tmp_path):
    (tmp_path / "me.py").write_text("def idle(messages, tools):\n    return 'No.'")
    flags = ["--seeds", "0..4", "--group", 2, "--ablate", "--pass-reward", 0.5, "--agent", f"{tmp_path}/me.py:idle"]
    result = invoke(capsys, "rollout", REFUND_DESK, *flags)
    assert re.search(r"Passes \(reward 0.5\).*\n.*\nrefund_desk +2 +5( +0.000 \(0.000 to 0.434\)){2}", result.err)
    assert re.search(r"refund_desk: outage +5 +0.000 \(-0.\d+ to 0.\d+\)", result.err)
    arms = [json.loads(line)["options"].get("without") for line in result.out.splitlines()]
    assert (len(arms), arms.count(None), arms.count(["outage"])) == (30, 10, 10)
