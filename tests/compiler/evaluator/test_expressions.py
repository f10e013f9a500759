import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import scenario
from tests.support.values import refusal, value

AS_IN_PYTHON = [
    "1 + 2 * 3 - 4 / 8",
    "-7 // 2",
    "-7 % 3",
    "-2 ** 2",
    "2 ** -1",
    "2 ** 3 ** 2",
    "1 < 2 <= 2 != 3",
    "3 > 2 > 2",
    "0 or '' or 'last'",
    "1 and [] and 3",
    "not 1 == 2",
    "'ab' in 'cab' and 3 not in [1, 2]",
    "'y' if [] else 'n' if 0 else 'm'",
    "None is None and [] is not None",
    "[1, 2] + [3] * 2",
    "'ab' * 2 + 'c'",
    "[1, 2, 3, 4][-1]",
    "[1, 2, 3, 4][1:-1]",
    "'hello'[::-2]",
    "[x * y for x in range(4) if x for y in range(x) if y != 1]",
    "[a + b for a, b in zip([1, 2], [3, 4, 5])]",
    "[n * c for n, (c, d) in enumerate([['a', 1], ['b', 2]], 1)]",
    "{k: v for k, v in [['a', 1], ['b', 2]]}",
    "{'a': 1, **{'a': 2, 'b': 3}}",
    "[0, *[1, 2], *'ab']",
    "[1, 2] < [1, 3]",
    "sum(x for x in [1, 2, 3]) + len('abc') + abs(-2)",
    "[min(3, 1, 2), max([3, 1, 2]), min([], default=9)]",
    "sorted([3, 1, 2], reverse=True)",
    "[round(2.5), round(3.5), round(2.675, 2), round(1234, -2)]",
    "[int('020'), int(-2.9), float('1e3')]",
    "any(1 / x > 0 for x in [1, 0])",
    "all(x and 1 / x for x in [0, 0])",
    "f'{1234567.891:,.2f}|{7:03d}|{0.256:.0%}|{\"a\":>{2 + 1}}|{{x}}'",
    "0x1f + 1_000 + 1e2 + .5",
]


@pytest.mark.parametrize("expression", AS_IN_PYTHON)
def test_an_expression_means_what_it_does_in_python(expression):
    assert repr(value(expression)) == repr(eval(expression))


NUMBERS = st.integers(-9, 9).map(str) | st.sampled_from(["0.5", "True", "2.0"])
OPERATORS = st.sampled_from(["+", "-", "*", "/", "//", "%", "<", "==", ">=", "and", "or"])
ARITHMETIC = st.recursive(
    NUMBERS,
    lambda inner: st.builds("{} {} {}".format, inner, OPERATORS, inner) | inner.map("({})".format),
    max_leaves=7,
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(ARITHMETIC)
def test_random_arithmetic_agrees_with_python(expression):
    try:
        expected = eval(expression)
    except ZeroDivisionError:
        assert "zero" in refusal(expression)
    else:
        assert value(expression) == expected


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("1..4", [1, 2, 3, 4]),
        ("3 in 1..2 + 1", True),
        ("(1, 2)", [1, 2]),
        ('{id: 1, "two words": 2, ["a" + "b"]: 3}', {"id": 1, "two words": 2, "ab": 3}),
        ("{items: [1]}.items", [1]),
        ("{n: n * n for n in 1..2}[2]", 4),
        ("1 in {n: 0 for n in 1..2}", True),
        ('f"{true} {null} {[1, "a"]} {"a"!r}"', 'true null [1, "a"] "a"'),
        ('date("2040-02-28") + 2', "2040-03-01"),
        ('date("2041-01-01") - date("2040-01-01")', 366),
        ('(date("2041-03-09") - 9).month', 2),
        ('date("2041-03-09") == "2041-03-09" < date("2041-10-01")', True),
        ('f"{date("2041-03-09"):%d/%m/%Y}"', "09/03/2041"),
        ('sum([{n: 1}, {n: 2}], by="n")', 3),
        ("sum([0.1] * 10)", 0.9999999999999999),
        ('max([{n: 1, k: "a"}, {n: 2, k: "b"}, {n: 2, k: "c"}], by="n").k', "b"),
        ('[r.n for r in sorted([{n: 2}, {n: 1}], by="n")]', [1, 2]),
        ("where([{a: 1, b: 1}, {a: 1, b: 2}, {a: 2, b: 2}], a=1, b=2)", [{"a": 1, "b": 2}]),
        ('[get({a: 1}, "b"), get({a: 1}, "b", 2), get([5], 3, 0), get(null, "a")]', [None, 2, 0, None]),
        ("[keys({a: 1}), values({a: 1}), items({a: 1}), reversed([1, 2])]", [["a"], [1], [["a", 1]], [2, 1]]),
        (
            '[lower("Ab"), upper("Ab"), strip(" a "), split("a b  c"), split("a,b,c", ",", 1)][3:]',
            [[*"abc"], ["a", "b,c"]],
        ),
        ("where([{rows: 1, frame: 2, return: 3}], rows=1, frame=2, return=3)[0].frame", 2),
        ('lower("Ab") + upper("Ab") + strip(" a ")', "abABa"),
        ('join([1, "a", null], "-")', "1-a-null"),
        ('substitute("a.b.c", ".", "$1")', "a$1b$1c"),
        ('slug("Zoë O\'Neil, Jr.")', "zoe-oneil-jr"),
        (r'[matches("rm -rf", r"\brm\b"), matches("form", r"\brm\b")]', [True, False]),
        (r'[capture("id 42", r"\d+"), capture("a=1", "(.)=(.)"), capture("x", "(y)")]', ["42", ["a", "1"], None]),
        ('json({a: ["é", true]})', '{"a": ["é", true]}'),
        ('[parse_json("[1]"), parse_json("{oops")]', [[1], None]),
    ],
)
def test_what_the_language_adds_to_python(expression, expected):
    assert value(expression) == expected


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("id({status: 1}).statsu", "did you mean `status`?"),
        ("id([1])[1]", "index 1 is outside a list of length 1"),
        ('id("a") + 1', "f-string"),
        ('id(1) < "a"', "cannot take an int and text"),
        ("[x for x in id(3)]", "cannot loop over an int"),
        ("[a for a, b in id([[1]])]", "cannot unpack a list of 1 into 2 names"),
        ("lower(id(3))", "`lower` needs text for `text`, not an int"),
        ("choice(id([]))", "the list is empty"),
        ('date(id("2041-02-30"))', "needs a date"),
        ('matches("a", id("(?=a)"))', "RE2"),
        ("id(1e308) * 10", "size limit"),
        ("id(-8) ** 0.5", "no real result"),
        ('id("a").__class__', "has no field `__class__`"),
        ('f"{id("a"):.2f}"', "does not suit text"),
        ("id(fail(1))", "is not data"),
    ],
)
def test_a_fault_names_its_cause_and_place(expression, words):
    message = refusal(expression, "fn id(x) = x")
    assert words in message
    assert message.startswith("<string>:3:")


@pytest.mark.parametrize("indent", [0, 2])
def test_indented_json_is_as_pythons(indent):
    data = {"a": [1, [], {}, [None, {"é\n": 0.5}]], "b": {"c": ""}, "d": False}
    assert value(f"json({json.dumps(data)}, {indent})") == json.dumps(data, indent=indent, ensure_ascii=False)


def test_a_local_shadows_a_declaration_which_shadows_a_built_in():
    assert value("[[len for len in [1]], len, keys(0)]", "let len = 2\nfn keys(x) = 3") == [[1], 2, 3]


def test_a_function_takes_defaults_and_names_and_may_be_its_own_argument():
    assert value("[f(f(1), b=f(2, 3)), f(b=0, a=5)]", "fn f(a, b = 10) = a - b") == [-8, 5]


def test_declarations_may_come_in_any_order_and_any_number():
    chain = "\n".join(f"let n{n} = n{n + 1} + 1" for n in range(3000))
    assert value("n0", f"{chain}\nlet n3000 = randint(0, 0)") == 3000


def test_an_extern_fn_gets_and_gives_plain_data():
    seen = []
    text = 'scenario s { domain: mcp }\nextern fn f(a, b = 2)\ntask { prompt: f(date("2041-03-09"))[0] }'
    loaded = scenario.loads(text, functions={"f": lambda a, b: seen.append((type(a), b)) or (a, b)})
    assert (loaded.compile().task, seen) == ("2041-03-09", [(str, 2)])


@pytest.mark.parametrize(
    ("functions", "words"),
    [({}, "is not bound"), ({"f": lambda: {1}}, "plain data"), ({"f": lambda: 1 / 0}, "ZeroDivisionError")],
)
def test_an_extern_fn_that_cannot_answer_is_an_error_when_it_is_needed(functions, words):
    loaded = scenario.loads("scenario s { domain: mcp }\nextern fn f()\nreward r { score: f() }", functions=functions)
    env = loaded.env()
    env.reset(0)
    with pytest.raises(scenario.EvaluationError, match=words):
        env.submit("")
