import json

import pytest

import scenario
from tests.support.scripted import Scripted, call, solve, source, started, tagged

SHOP = """
hidden { stock: {lamp: 3, rug: 1}, note: null }
tool sell(item: str) {
  stock[item] -= 1
  if stock[item] < 0 { return fail("Sold out") }
  return stock[item]
}
tool write(value: any) { note = value }
tool roll() { note = [randint(0, 1000000), turn, clock, len(history)] }
tool leave() { return end("Bye") }
"""
LAMP, RUG = call("sell", item="lamp"), call("sell", item="rug")


def reward(reference, played, more="", model=None, **options):
    env = started(f"{SHOP}{more}\nreward done {{ gate: same_state({json.dumps(reference)}) }}", model, **options)
    steps = [env.step(action) for action in played]
    return (steps[-1] if env.done else env.submit()).reward


@pytest.mark.parametrize(
    ("reference", "played", "total"),
    [
        ([], [], 1),
        ([], [LAMP], 0),
        ([LAMP, RUG], [RUG, LAMP], 1),
        ([LAMP, RUG], [LAMP], 0),
        ([LAMP], [LAMP, LAMP], 0),
        ([RUG, RUG, LAMP], [RUG, LAMP], 1),
        ([call("nope"), call("sell"), call("sell", item=[]), LAMP], [LAMP], 1),
        ([{**LAMP, "action_id": "0_1", "info": None, "function": {"name": "roll"}}], [LAMP], 1),
        ([{"name": "sell", "arguments": '{"item": "lamp"}'}], [LAMP], 1),
        ([LAMP, {"name": "roll", "id": 4}], [LAMP, call("roll")], 1),
        ([LAMP, call("leave"), RUG], [LAMP, call("leave")], 1),
        ([call("write", value={"a": [1], "b": 2})], [call("write", value={"b": 2, "a": [1.0]})], 1),
        ([call("write", value={"a": [1]})], [call("write", value={"a": [True]})], 0),
        ([call("write", value=[1, 2])], [call("write", value=[2, 1])], 0),
    ],
)
def test_it_holds_when_the_states_are_equal_however_they_were_reached(reference, played, total):
    assert reward(reference, played) == total


def test_the_reference_calls_meet_no_perturbation_or_event():
    outage = 'perturb down { calls: 1, effect: fail("503") }'
    assert (reward([LAMP], [LAMP], outage), reward([LAMP], [LAMP, LAMP], outage)) == (0, 1)
    theft = "event theft { calls: 1, do { stock.rug = 0 } }"
    assert (reward([LAMP], [LAMP], theft), reward([LAMP, RUG], [LAMP], theft)) == (0, 1)


def test_max_turns_does_not_cut_the_reference_calls_short():
    task = 'task { prompt: "Sell.", max_turns: 1 }'
    assert reward([call("nope"), call("nope"), LAMP], [LAMP], task) == 1


def test_the_reference_calls_run_by_code_when_the_episode_is_prompted():
    assert reward([LAMP], [LAMP], model=Scripted(lambda request: tagged("2")), control="prompted") == 1


def test_it_leaves_the_episode_alone_and_can_be_called_through_a_function():
    env = started(f"""{SHOP}fn sold(item) = same_state([{{name: "sell", arguments: {{item: item}}}}])
        reward lamp {{ score: sold("lamp") }}
        reward rug {{ score: sold("rug") }}""")
    env.step(LAMP)
    assert env.submit().scores == {"lamp": 1, "rug": 0}
    assert (env.state["stock"], len(env.trace.turns)) == ({"lamp": 2, "rug": 1}, 1)


@pytest.mark.parametrize(
    "tool",
    [
        "tool guess()",
        'tool guess() { return simulate("x") }',
        'track note\ntool guess() { return simulate("x", fallback=1) }',
    ],
)
def test_a_call_that_needs_a_model_is_the_authors_bug_even_with_a_model_at_hand(tool):
    model = Scripted()
    with pytest.raises(scenario.EvaluationError, match=r'action 2 of `same_state`, a call of "guess", needs a model'):
        reward([LAMP, call("guess")], [], tool, model)
    assert model.requests == []


def test_a_call_with_a_fallback_needs_no_model():
    assert reward([call("guess")], [LAMP], 'tool guess() { stock.lamp = 2; return simulate("x", fallback=1) }') == 1


@pytest.mark.parametrize(
    ("action", "message"),
    [
        ("sell", "action 1 of `same_state` names no tool"),
        ({"tool": "sell"}, "names no tool"),
        ({"name": "sell", "kwargs": {"item": "lamp"}}, "has `kwargs` and no `arguments`"),
        (call("sell", item="sofa"), r"in the call sell\(.*sofa.*\), action 1 of `same_state`"),
    ],
)
def test_a_mistake_in_the_actions_or_a_body_never_rewards_doing_nothing(action, message):
    with pytest.raises(scenario.EvaluationError, match=message):
        reward([action], [])


def test_a_replay_needs_no_function_that_only_the_reference_calls_ran():
    text = source("""extern fn double(n)
        hidden { n: 0 }
        tool set(to: int) { n = to }
        tool twice(of: int) { n = double(of) }
        reward done { gate: same_state([{name: "twice", arguments: {of: 2}}]) }
        solution { set(4) }""")
    trace = solve(scenario.loads(text, functions={"double": lambda n: 2 * n}), 0).trace
    assert trace.reward == 1 and scenario.replay(trace).reward == 1


def test_the_name_is_not_reserved_and_what_it_compares_counts_as_read():
    assert started("let same_state = 1\nreward r { score: same_state }").submit().reward == 1
    assert started("fn same_state(a, b) = a == b\nreward r { score: same_state(1, 2) }").submit().reward == 0
    text = source("hidden { n: 0 }\ntool t() { n = 1 }\nreward r { gate: same_state([]) }")
    assert scenario.loads(text).warnings == []


def test_the_users_own_tools_may_be_among_the_calls():
    text = source(f"""{SHOP}user {{ persona: "A buyer.", tools: [write] }}
        let actions = {json.dumps([LAMP, call("write", value="paid")])}
        reward done {{ gate: same_state(actions) }}
        solution {{ for action in actions {{ call(action.name, action.arguments) }} }}""")
    scn = scenario.loads(text)
    env = scn.env()
    env.reset(0)
    env.step(LAMP)
    assert (env.submit().reward, solve(scn, 0).trace.reward) == (0, 1)
