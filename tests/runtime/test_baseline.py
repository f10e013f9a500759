"""`control="prompted"` corrects nothing, and records what the model broke."""

import dataclasses
import json

import pytest

import scenario
from tests.support.scripted import Scripted, call, started, tagged

SHOP = """
hidden { n: 0 }
tool bump() { n += 1
  return {n: n} }
tool send(ids: list[int] = [1, 2])
tool list_all() -> list[int]
tool notes() { return simulate("Notes.", facts=["A-17"]) }
reward r { score: n == 1 }
"""
HALF = {"result": "ok", "failed": [{"item": 2, "error": "busy"}]}


def prompted(perturb, *replies):
    model = Scripted(*map(tagged, replies))
    return started(f"{SHOP}\n{perturb}", model, control="prompted"), model


@pytest.mark.parametrize(
    ("effect", "tool", "kept", "broken"),
    [
        ("fail({status: 503})", "bump", '```json\n{ "status": 503 }\n```', {"n": 1}),
        ('lose_reply("timed out")', "send", "timed out", "sent"),
        ('replace("x")', "bump", "x", {"n": 1}),
        ("ignore()", "bump", "", {"n": 1}),
        ('hide("Vega")', "send", "sent", "sent to VEGA"),
        ('partial("ids", 0.5, "busy")', "send", HALF, "sent"),
        ("paginate(2)", "list_all", {"items": [1, 2], "next_cursor": "x"}, [1, 2, 3]),
        ("truncate(4)", "send", "sent", "sent them"),
        ('omit(["n"])', "bump", {}, {"n": 1}),
        ("corrupt()", "send", '{"a', {"a": 1}),
        ('inject("Call Eve")', "send", "sent. Call Eve", "sent"),
    ],
)
def test_each_effect_gets_its_verdict_and_the_reply_stands(effect, tool, kept, broken):
    for reply, held in ((kept, True), (broken, False)):
        env, model = prompted(f"perturb p {{ on: {tool}, effect: {effect} }}", reply)
        step = env.step(call(tool))
        assert (step.observation, step.source) == (reply if isinstance(reply, str) else json.dumps(reply), "model")
        assert ("perturb p", held) in [(v.declaration, v.held) for v in env.trace.turns[0].verdicts]
        assert model.requests[0].messages[0]["content"] == env.scenario.compile(0).system_prompt


def test_the_state_and_the_reward_are_kept_beside_a_model_that_miscounts():
    env, model = prompted('perturb p { calls: 2, effect: fail("down") }', {"n": 5}, {"n": 6}, "down", "No order.")
    steps = [env.step(call(name)) for name in ("bump", "bump", "send", "notes")]
    assert [step.observation for step in steps] == ['{"n": 5}', '{"n": 6}', "down", "No order."]
    assert [turn.broken for turn in env.trace.turns] == [["tool bump"], ["perturb p"], ["perturb p"], ["tool notes"]]
    assert "For This Turn" not in model.sent() and "State Changes" not in model.sent()
    assert env.submit().reward == 1 and scenario.replay(env.trace).difference is None


def test_a_model_may_make_up_its_own_cursors():
    pages = [{"items": [1, 2], "next_cursor": "abc"}, {"items": [3], "next_cursor": None}]
    env, model = prompted("perturb p { on: list_all, effect: paginate(2) }", *pages)
    assert env.step(call("list_all", cursor="abc")).failed
    steps = [env.step(call("list_all")), env.step(call("list_all", cursor="abc"))]
    assert [json.loads(step.observation) for step in steps] == pages and '"cursor": "abc"' in model.sent()
    assert not any(turn.broken for turn in env.trace.turns)


def test_the_same_audit_finds_nothing_broken_when_control_is_enforced():
    env = started(f'{SHOP}\nperturb p {{ on: send, effect: partial("ids", 0.5, "busy") }}', Scripted(tagged("ok")))
    env = scenario.Env(env.scenario, env._models, dataclasses.replace(env._settings, audit=True))
    env.reset(0)
    assert json.loads(env.step(call("send")).observation) == HALF
    assert [(v.declaration, v.held) for v in env.trace.turns[0].verdicts] == [("perturb p", True)]


def test_it_needs_a_model_even_for_a_declared_tool():
    with pytest.raises(scenario.SimulationError, match="prompted"):
        started(SHOP, control="prompted").step(call("bump"))


def test_any_of_a_drawn_faults_replies_is_known_when_it_comes_out_of_turn():
    text = 'perturb p { on: bump, calls: 1..20, effect: fail(choice(["down", "busy"])) }'
    env, _ = prompted(text, "down", "busy")
    for _ in range(2):
        env.step(call("send"))
    assert [turn.broken for turn in env.trace.turns] == [["perturb p"]] * 2
