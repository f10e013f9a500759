"""What someone who knows Python would write, and expect."""

import pytest

import scenario
from tests.support.scripted import solve, source
from tests.support.values import value


def play(text, domain="mcp"):
    return solve(scenario.loads(source(text, domain)), 0)


def test_a_whole_float_is_the_same_key_as_its_int():
    assert value('[{2: "a"}[4 / 2], get({2: "a"}, 2.0), 2.0 in {2: 0}, keys({2.5: 0})]') == ["a", "a", True, ["2.5"]]


@pytest.mark.parametrize(
    ("declarations", "expected"),
    [
        ('tool f() { "Does it."; return 2 }', "2"),
        ("hidden { require: {n: 1} }\ntool f() { require.n += 1; return require.n }", "2"),
        ("tool f(row: {n: int, note: str?} = {n: 1}) { return [row.n, row.note] }", "[1, null]"),
    ],
)
def test_a_tool_answers(declarations, expected):
    env = scenario.loads(source(declarations)).env()
    env.reset(0)
    assert env.step({"name": "f", "arguments": {}}).observation == expected


@pytest.mark.parametrize("call", ["f(7, **r)", "f(**r, a=7)", "f(**r, **{a: 7})"])
def test_a_spread_cannot_silently_replace_an_argument(call):
    with pytest.raises(scenario.EvaluationError, match="`a` is given twice"):
        play(f"let r = {{a: 1}}\ntool f(a: int) {{ return a }}\nsolution {{ {call} }}")


def test_two_worlds_cannot_share_a_url_in_any_spelling():
    worlds = """
world one { page a { url: "https://t.example/x", title: "A", text: "a" } }
world two { page a { url: "http://www.t.example/x/", title: "B", text: "b" } }
solution { web_extractor("t.example/x") }
"""
    with pytest.raises(scenario.EvaluationError, match="both have a page"):
        play(worlds, "search")


def test_a_nullable_field_that_a_parameter_leaves_out_is_null():
    declared = "param p: {a: int, b: str?} = {a: 1}"
    assert [value("[p.a, p.b]", declared), value("[p.a, p.b]", declared, p={"a": 2})] == [[1, None], [2, None]]


class Array:
    """Prints less than it holds, as NumPy's do."""

    def __init__(self, *items):
        self.items = list(items)

    def tolist(self):
        return self.items

    def __repr__(self):
        return "array([...])"


def test_parameters_that_print_alike_are_told_apart():
    scn = scenario.loads(source('param xs = [0]\ntask { prompt: "", answer: xs }'))
    assert [scn.compile(0, params={"xs": Array(n)}).answer for n in (1, 2)] == [[1], [2]]
