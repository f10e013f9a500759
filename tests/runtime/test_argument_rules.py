"""`arguments:` in the `scenario` block."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import scenario
from tests.support.scripted import call

BANK = """
hidden { balance: 10, memo: "", secret: "hunter2" }
invariant balance >= 0
tool echo(n: int, flag: bool = false, to: {name: str, note: str?}?) { return [n, flag, to] }
tool pay(amount: 0..5) { memo = "paid"; balance -= amount; return balance }
tool annotate(text: str) { memo = text; return "ok" }
tool shout() { return memo + "!" }
tool ratio(n: int) { return [secret][n] }
reward kept { score: len(memo) >= 0 }
"""


def started(rule, text=BANK, domain="mcp"):
    env = scenario.loads(f'scenario s {{ domain: {domain}, arguments: "{rule}" }}\n{text}').env()
    env.reset(0)
    return env


@pytest.mark.parametrize(
    ("arguments", "coerced", "unchecked"),
    [
        ({"n": "7"}, "[7, false, null]", '["7", false, null]'),
        ({"n": 7.0}, "[7, false, null]", "[7.0, false, null]"),
        ({"n": 7, "flag": "true"}, "[7, true, null]", '[7, "true", null]'),
        ({}, None, "[null, false, null]"),
        ({"n": 7, "extra": 1}, None, "[7, false, null]"),
    ],
)
def test_each_rule_on_arguments_that_do_not_fit(arguments, coerced, unchecked):
    steps = [started(rule).step(call("echo", **arguments)) for rule in ("coerced", "strict", "unchecked")]
    assert [None if step.failed else step.observation for step in steps] == [coerced, None, unchecked]


@pytest.mark.parametrize("rule", ["strict", "unchecked"])
def test_a_nullable_field_that_is_left_out_is_still_null(rule):
    step = started(rule).step(call("echo", n=1, to={"name": "1"}))
    assert step.observation == '[1, false, {"name": "1", "note": null}]'


@pytest.mark.parametrize("amount", ["3", None, 50])
def test_a_bad_argument_that_breaks_a_body_or_an_invariant_is_a_failed_observation(amount):
    env = started("unchecked")
    before, step = env.state, env.step(call("pay", amount=amount))
    assert step.failed and step.observation == started("strict").step(call("pay", amount=amount)).observation
    assert env.state == before
    assert env.step(call("pay", amount=3)).observation == "7"


@pytest.mark.parametrize(
    "trigger", ["perturb p { when: args.n > 1, effect: delay(1) }", "event e { do { balance += args.n } }"]
)
def test_a_bad_argument_that_breaks_a_trigger_is_a_failed_observation(trigger):
    assert "bad arguments for `echo`" in started("unchecked", BANK + trigger).step(call("echo", n=[])).observation


def test_a_bug_on_arguments_that_fit_still_raises_after_a_bad_call_that_left_nothing():
    env = started("unchecked")
    assert not env.step(call("echo", n="x")).failed
    with pytest.raises(scenario.EvaluationError):
        env.step(call("ratio", n=4))


def test_a_stored_bad_argument_fails_later_calls_and_earns_nothing():
    env = started("unchecked")
    assert not env.step(call("annotate", text=5)).failed
    twin = env.fork()
    step = env.step(call("shout"))
    assert step.failed and "an earlier call of `annotate`" in step.observation
    assert env.submit("").reward == 0
    assert "The reward is 0" in env.trace.to_json()
    twin.step(call("annotate", text="mended"))
    assert twin.submit("").reward == 1


def test_a_bad_argument_in_the_history_earns_nothing_where_it_breaks_a_reward():
    env = started("unchecked", BANK + "reward small { score: all(c.args.n < 5 for c in history) }")
    env.step(call("echo", n="x"))
    assert env.submit("").reward == 0


def test_refused_calls_replay_with_no_function_bound():
    text = 'scenario s { domain: mcp, arguments: "unchecked" }\nextern fn size(x)\n'
    text += 'tool measure(x: str) { return size(x) + len(x + "!") }'
    env = scenario.loads(text + BANK, functions={"size": len}).env()
    env.reset(0)
    actions = [call("measure", x=x) for x in (5, [1], "ab")] + [call("annotate", text=5), call("shout")]
    assert [env.step(action).failed for action in actions] == [True, True, False, False, True]
    env.submit("")
    replay = scenario.replay(env.trace)
    assert (replay.difference, replay.reward) == (None, 0)


def test_a_built_in_tool_is_always_checked():
    step = started("unchecked", "", domain="swe").step(call("read_file", file_path=["a"]))
    assert step.failed and "bad arguments" in step.observation


def test_a_script_is_held_to_the_rule():
    script = BANK + 'solution { echo(n="7") }'
    started("unchecked", script)
    with pytest.raises(scenario.CompileError, match="`echo` needs `int` for `n`"):
        started("strict", script)


def test_an_unchecked_body_may_test_for_what_its_types_rule_out():
    text = 'tool t(n: int) { if n == "all" { return upper(n) }; return n }'
    assert started("unchecked", text).step(call("t", n="all")).observation == "ALL"


FRAGILE = scenario.loads("""
scenario s { domain: mcp, arguments: "unchecked" }
hidden { rows: {a: [1, 2]}, total: 0 }
tool put(key: str, ids: list[int], n: int) { rows[key] = ids; total += n; return {ids: ids} }
tool read(key: str) { return sorted(get(rows, key, [])) }
perturb some { on: put, every: 2, effect: partial("ids") }
perturb paged { on: read, effect: paginate(1) }
reward r { score: sum(len(ids) for ids in values(rows)) > 0 }
""")
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-3, 3) | st.floats(-3, 3) | st.sampled_from(["a", "b", "[1]", ""]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=4,
)
CALLS = st.tuples(st.sampled_from(["put", "read"]), st.dictionaries(st.sampled_from(["key", "ids", "n"]), JSON))


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(CALLS, max_size=6))
def test_no_json_object_stops_an_episode(calls):
    env = FRAGILE.env()
    env.reset(0)
    for name, arguments in calls:
        env.step({"name": name, "arguments": arguments})
    assert env.submit("").reward in (0, 1)
