import pytest

from scenario import ScenarioError
from scenario.cli.console.typed_calls import read_action, text_taker
from scenario_compiler.analysis.domains import DOMAINS
from tests.support.scripted import call

TOOLS = {
    "buy": {"properties": {"item": {}, "from": {}}},
    "git-log": {"properties": {"max-count": {}}},
    "bash": {"properties": {"command": {}}},
    "say": {"properties": {"message": {}}},
}
SHELL = ("bash", "command")


@pytest.mark.parametrize(
    ("line", "taker", "action"),
    [
        ("buy('a)', from=-1.5)", None, call("buy", item="a)", **{"from": -1.5})),
        ('buy(item={a: [true, None], "b c": {}})', None, call("buy", item={"a": [True, None], "b c": {}})),
        ('git-log("max-count"=2)', None, call("git-log", **{"max-count": 2})),
        ("buy", None, call("buy")),
        ("bye(item=1)", None, call("bye", item=1)),
        ("hello there", None, "hello there"),
        ('{"name": "buy"}', SHELL, '{"name": "buy"}'),
        ("{ ls; }", SHELL, call("bash", command="{ ls; }")),
        ("f() { ls; }", SHELL, call("bash", command="f() { ls; }")),
        ('bash("ls")', SHELL, call("bash", command="ls")),
    ],
)
def test_a_line_is_an_action(line, taker, action):
    assert read_action(line, TOOLS, taker) == action


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("buy(item=pens)", "quotes"),
        ('buy(item="a"', "cannot be read"),
        ("buy(1, 2, 3)", "takes item, from"),
        ("buy(1, item=2)", "twice"),
        ("buy(1)(2)", "one call"),
        ("buy(1) + 2", "one call"),
        ("buyy(1)", "no tool `buyy`; did you mean `buy`"),
    ],
)
def test_a_slip_of_the_fingers_is_explained(line, said):
    with pytest.raises(ScenarioError, match=said):
        read_action(line, TOOLS, None)


def test_plain_text_goes_to_the_user_before_the_shell():
    assert text_taker(TOOLS, True, DOMAINS["terminal"]) == ("say", "message")
    assert text_taker(TOOLS, False, DOMAINS["terminal"]) == SHELL
    assert text_taker({"buy": TOOLS["buy"]}, False, DOMAINS["terminal"]) is None
