import pytest

import scenario
from tests.support.scripted import solve, source

ADD = "hidden { n: 0 }\ntool add(k: int = 1) { n += k\n return {n: n} }\nreward r { score: n == 5 }\n"


def solved(script, declarations=ADD):
    return solve(scenario.loads(source(f"{declarations}\nsolution {{ {script} }}")), 0)


@pytest.mark.parametrize(
    "script",
    [
        'for a in [{name: "add", arguments: {k: 2}}, {name: "add", arguments: {k: 3}}] { call(a.name, a.arguments) }',
        'call("add"); call("add", null); call(arguments={k: 3}, name="add"); expect result.n == 5',
        'call(**{name: "add", arguments: {k: 5}, id: 7})',
        """call("add", '{"k": 5}')""",
        'call("no" + "pe", {}); expect failed; add(5)',
        'add(5); call("submit", {reply: "Done"}); expect reward == 1',
    ],
)
def test_call_takes_a_tool_by_its_name(script):
    assert solved(script).trace.reward == 1


def test_a_tool_or_a_function_named_call_keeps_its_meaning():
    env = solved('call("555", 3)', "tool call(number: str, minutes: int) { return [number, minutes] }")
    assert env.trace.turns[0].observation == '["555", 3]'
    assert solved('call("add", {k: call(4)})', f"{ADD}fn call(x) = x + 1").trace.reward == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("get({}, 'x'), {}", "needs a tool's name, not null"),
        ("'add', get({x: [1]}, 'x')", r"needs a record of arguments, not \[1\]"),
        ("'add', 'k=1'", "needs a record of arguments"),
        ("'submit', {answer: 1}", "takes only `reply`"),
    ],
)
def test_call_refuses_what_is_no_name_or_no_record(arguments, message):
    with pytest.raises(scenario.EvaluationError, match=message):
        solved(f"call({arguments})")
