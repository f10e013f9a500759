"""`user { sees, tools, opens, ends }`."""

import asyncio
import json
import re

import pytest

import scenario
from scenario.adapters.session import Session
from scenario.errors import ContextOverflow, NeedsModel
from scenario.exports.agentworld import EveryTurn
from scenario.exports.chat import chat_rows
from scenario.testing.suite import run_checks
from tests.support.phone import BODY, OPENING, PHONE, SWITCH_OFF, helper, person
from tests.support.rollouts import invoke
from tests.support.scripted import Scripted, call, solve, started, tagged
from tests.support.server import StandIn


def talking(*replies, more="", **options):
    model = Scripted(tagged(OPENING), *replies)
    return started(BODY + more, model, **options), model


def down(messages):
    raise ConnectionError("the server is down")


# sees and tools


@pytest.mark.parametrize("control", ["enforced", "prompted"])
def test_the_user_acts_and_then_sees_what_changed(control):
    env, model = talking(SWITCH_OFF, tagged("It works now."), tagged("Still fine."), control=control)
    assert env.step("Turn airplane mode off.").observation == "It works now."
    assert env.state == {"airplane": False, "flips": 1, "noticed": 1}
    assert "NO BARS" in model.sent(1) and "FOUR BARS" in model.sent(2) and "NO BARS" not in model.sent(2)
    env.step("And now?")
    assert "SWITCHED" in model.sent() and "set_airplane(on: boolean) Sets airplane mode. on: Whether" in model.sent()
    assert model.requests[3].messages[:5] == model.requests[2].messages[:5]
    turn = env.trace.turns[0]
    assert [(own.tool, own.args, own.observation) for own in turn.user_calls] == [
        ("set_airplane", {"on": False}, "SWITCHED")
    ]
    assert turn.events == ["notice"] and len(turn.changes) == 3
    assert scenario.replay(env.trace).difference is None


def test_the_agent_can_neither_see_nor_call_the_users_tool():
    scn = scenario.loads(PHONE)
    env = scn.env(Scripted(person))
    shown = [env.reset(0).tools, scn.tools, scn.compile(0).tools, env.trace.tools]
    steps = [env.step(call(name, on=False)) for name in ("set_airplane", "set_airplan", "zzz")]
    assert all(step.failed for step in steps) and env.state["airplane"]
    assert "set_airplane" not in str([shown, steps[1:]]) and "there is no tool" in steps[0].observation


@pytest.mark.parametrize(
    "bad",
    [
        call("line_status"),
        call("set_airplane", on="maybe"),
        '{"name": "set_airplane", ',
        'I will. {"name": "set_airplane", "arguments": {"on": false}}',
        "Done: set_airplane(on=false)",
    ],
)
def test_a_bad_call_is_tried_again_under_a_grammar(bad):
    env, model = talking(tagged(bad), tagged(bad), tagged("I cannot find it."))
    step = env.step("Turn it off.")
    assert (step.observation, step.failed, env.state["flips"]) == ("I cannot find it.", False, 0)
    second, third = (request.regex for request in model.requests[2:])
    good, words, stop = (
        tagged(text).replace("\n", "") for text in (call("set_airplane", on=False), "It is #W12.", "###STOP###")
    )
    assert [bool(re.fullmatch(second, reply)) for reply in (good, words, stop)] == [True] * 3
    assert [bool(re.fullmatch(third, reply)) for reply in (good, words, stop)] == [False, True, True]
    assert not re.fullmatch(second, good.replace("set_airplane", "line_status"))


def test_a_turn_that_fails_undoes_the_users_calls_and_their_memory_of_them():
    env, model = talking(SWITCH_OFF, scenario.SimulationError("down"), tagged("Pardon?"))
    with pytest.raises(scenario.SimulationError):
        env.step("Turn it off.")
    assert env.state == {"airplane": True, "flips": 0, "noticed": 0}
    env.step("Hello?")
    assert "SWITCHED" not in model.sent() and "Turn it off." not in model.sent()


def test_the_user_makes_at_most_eight_calls_a_turn():
    env, _ = talking(*[SWITCH_OFF] * 9, tagged("There."))
    assert env.step("Go on.").observation == "There." and env.state["flips"] == 8


def test_a_trigger_meets_the_users_call_only_by_naming_it_and_history_has_none():
    more = """
    perturb second { calls: 2, effect: fail("SECOND") }
    perturb stuck { on: set_airplane, calls: 1, effect: fail("STUCK") }
    reward alone { score: len(history) == 2 }
    """
    env, model = talking(SWITCH_OFF, SWITCH_OFF, tagged("Done."), more=more)
    assert env.step("Turn it off.").perturbations == [] and "STUCK" in model.sent()
    assert [(own.failed, own.fired) for own in env.trace.turns[0].user_calls] == [(True, ["stuck"]), (False, [])]
    assert env.step(call("line_status")).observation == "SECOND"
    assert env.submit().reward == 1


def test_the_world_model_plays_a_users_tool_that_has_no_body_and_hears_of_its_changes():
    body = 'hidden { n: 0 }\ntool ping()\ntool bump() { n += 7 }\nuser { persona: "Ann.", tools: [ping, bump] }'
    model = Scripted(tagged(call("bump")), tagged(call("ping")), tagged("PONG"), tagged("It answered."))
    assert started(body, model).step("Try it.").observation == "It answered."
    assert model.requests[2].purpose == "simulate" and "`n` = 7" in model.sent(2) and "PONG" in model.sent(3)


def test_what_is_hidden_is_kept_from_the_opening_and_from_what_the_user_sees():
    body = """let code = "ZX-4471"
    user { persona: "Ann.", sees: f"The code is {code}. It rains.", opens: true }
    perturb secret { effect: hide(code) }"""
    model = Scripted(tagged("Hello. My code is ZX-4471."), tagged("Fine."))
    env = started(body, model)
    env.step("How are you?")
    assert "4471" not in env.trace.observation + model.sent(0) + model.sent(1) and "It rains." in model.sent(1)


def test_a_fork_has_its_own_conversation():
    env, model = talking(tagged("One."), tagged("Two."))
    twin = env.fork()
    env.step("FIRST")
    twin.step("SECOND")
    assert OPENING in model.sent() and "FIRST" not in model.sent() and twin.trace.opening.text == OPENING


def test_a_talk_that_outgrows_the_window_keeps_its_opening_in_the_trace_and_replays():
    env, model = talking(ContextOverflow("long"), tagged("Hm."))
    env.step("Hello.")
    assert OPENING not in model.sent() and env.trace.observation == OPENING
    assert scenario.replay(env.trace).difference is None


@pytest.mark.parametrize("action", ["<think>PLAN</think>Where?", call("say", message="PLAN</think>Where?")])
def test_the_user_never_hears_the_agents_thinking(action):
    env, model = talking(tagged("Here."), tagged("Yes."))
    env.step(action)
    env.step("<think>PLAN")
    assert "Where?" in model.sent() and "PLAN" not in model.sent(1) + model.sent(2)


def test_the_judge_is_told_what_the_user_said_first_and_did():
    more = 'reward kind { score: judge("Kind?") }'
    env, model = talking(SWITCH_OFF, tagged("Done."), '{"reason": "", "score": 1}', more=more)
    env.step("Turn it off.")
    env.submit()
    assert OPENING in model.sent() and '"the user, unseen by the agent", "tool": "set_airplane"' in model.sent()
    assert '{"tool": "say"' in model.sent()


# Scripts


def test_a_script_stands_in_for_the_user_with_no_model():
    scn = scenario.loads(PHONE)
    assert {result.status for result in run_checks(scn, range(2))} == {"passed"}
    trace = solve(scn, 0).trace
    assert [turn.by_user for turn in trace.turns] == [False, True] and scenario.replay(trace).reward == 1
    [row] = chat_rows(trace)
    assert "set_airplane" not in json.dumps(row) and "SWITCHED" not in json.dumps(row)


def test_same_state_plays_the_users_calls_too():
    more = 'reward same { gate: same_state([{name: "set_airplane", arguments: {on: false}}]) }'
    quiet = BODY.replace("event notice", "# event notice") + more
    env = started(quiet, Scripted(person))
    assert env.fork().submit().scores["same"] == 0
    env.step("Turn it off.")
    assert env.submit().scores["same"] == 1


# ends


@pytest.mark.parametrize("reply", ["Yes, do it. ###STOP###", "###STOP###\nYes, do it."])
def test_words_never_end_the_episode_and_the_sign_alone_does(reply):
    env, _ = talking(tagged(reply), tagged("###STOP###"))
    step = env.step("Shall I?")
    assert (step.observation, step.done) == ("Yes, do it.", False)
    step = env.step("Done.")
    assert (step.done, step.truncated, step.reward, env.trace.ending) == (True, False, 0, "ended")


def test_without_ends_the_user_cannot_leave():
    assert not started(BODY.replace("ends: true", ""), Scripted(lambda _: tagged("###STOP###"))).step("Hi.").done


# opens


def test_the_opening_is_words_and_is_in_the_start_the_trace_and_the_replay():
    model = Scripted(SWITCH_OFF, tagged("###STOP###"), tagged(OPENING))
    env = scenario.loads(PHONE).env(model)
    assert env.reset(0).observation == OPENING and env.state["airplane"]
    trace = env.trace
    assert trace.observation == trace.opening.text == OPENING and len(trace.exchanges) == 3
    assert scenario.replay(trace).difference is None
    assert "opening" in scenario.replay(trace, scenario.loads(PHONE.replace("opens: true", ""))).difference


def test_async_resets_wait_for_their_openings_together():
    async def reset_three():
        gate = asyncio.Barrier(3)

        class Gated(Scripted):
            async def complete(self, request):
                await asyncio.wait_for(gate.wait(), 20)
                return await super().complete(request)

        scn, model = scenario.loads(PHONE), Gated(person)
        return await asyncio.gather(*(scn.env(model).areset(seed) for seed in range(3)))

    assert [start.observation for start in asyncio.run(reset_three())] == [OPENING] * 3


def test_an_episode_whose_opening_failed_cannot_be_played_until_the_next_reset():
    env = scenario.loads(PHONE).env(Scripted(scenario.SimulationError("down"), tagged(OPENING)))
    with pytest.raises(scenario.SimulationError):
        env.reset(0)
    for unopened in (env, env.fork()):
        with pytest.raises(scenario.ScenarioError, match="speaks first"):
            unopened.submit()
    assert env.reset(0).observation == OPENING and env.submit().done


def test_a_flag_that_is_text_is_refused():
    with pytest.raises(scenario.ScenarioError, match="`opens` needs true or false"):
        started('user { persona: "Ann.", opens: choice(["no", 2.5, true][:1]) }')


# Rollouts, exports and adapters


def test_a_chat_agents_rollout_replays_and_exports_only_what_it_saw():
    summary = scenario.rollout(scenario.loads(PHONE), [0], agent=helper, model=person)
    [trace] = summary.traces()
    assert (trace.ending, trace.reward, scenario.replay(trace).difference) == ("ended", 1, None)
    [row] = chat_rows(trace)
    assert [message["content"] for message in row["messages"]][:3] == [
        f"Help the caller.\n\n{OPENING}",
        "Turn airplane mode off.",
        "It works now.",
    ]
    assert not any(word in json.dumps(row) for word in ("set_airplane", "SWITCHED", "BARS"))
    [world] = EveryTurn()(trace)
    assert "set_airplane" in world["current_prompt"] and "SWITCHED" in world["response"][0]


@pytest.mark.parametrize(("model", "reward"), [(down, -1), (None, None)])
def test_a_rollout_with_no_opening_is_invalid_and_goes_on(model, reward):
    scn = scenario.loads(PHONE)
    traces = list(scenario.rollout(scn, [0, 1], agent=lambda *_: "", model=model, invalid_reward=-1).traces())
    assert [(trace.invalid, trace.reward) for trace in traces] == [(True, reward)] * 2
    assert scenario.replay(traces[0]).difference is None


def test_the_trace_of_an_opening_that_ran_out_of_tries_has_the_refused_replies():
    [trace] = scenario.rollout(scenario.loads(PHONE), [0], model=lambda _: "No tags.").traces()
    assert (trace.fault, [bool(exchange.rejected) for exchange in trace.opening.exchanges]) == ("model", [True] * 3)
    assert scenario.replay(trace).difference is None


def test_run_keeps_the_trace_of_a_failed_opening(capsys, tmp_path):
    (tmp_path / "phone.scn").write_text(PHONE)
    with StandIn("No tags.") as model:
        result = invoke(capsys, "run", tmp_path / "phone.scn", "--model", model.url, "--trace", tmp_path / "t.jsonl")
    [trace] = scenario.read_traces(tmp_path / "t.jsonl")
    assert result.status == 1 and trace.invalid and "as the user in 3 tries" in trace.error


def test_an_adapters_first_message_has_the_opening():
    session = Session(scenario.loads(PHONE).env(person))
    session.reset(0)
    assert session.opening().endswith(OPENING) and "set_airplane" not in str(session.tools)


@pytest.mark.parametrize(("model", "reward"), [(down, -1), (None, None)])
def test_in_an_adapter_a_failed_opening_ends_the_episode_at_its_first_action(model, reward):
    session = Session(scenario.loads(PHONE).env(model), invalid_reward=-1)
    session.reset(0)
    session.act(call("submit", reply=""))
    assert (session.done, session.reward, session.trace.invalid) == (True, reward, True)
    assert isinstance(session.error, NeedsModel) == (model is None)


def test_the_self_contained_prompt_has_the_users_ways():
    prompt = scenario.loads(PHONE).compile(0).system_prompt
    for words in (
        '"NO BARS" if airplane',
        "may call `set_airplane`, up to 8",
        "Only the user can",
        "speak first",
        "leave",
    ):
        assert words in prompt
