"""The swe example's grader agrees with Python on its subset, and refuses the rest."""

import runpy

import pytest

from tests.support.scripted import EXAMPLES

run_cases = runpy.run_path(str(EXAMPLES / "functions.py"))["run_cases"]


@pytest.mark.parametrize(
    "body",
    [
        "return -(-x // 1000) * 3 % 7",
        "return int(x / 1000) + (1 if x % 1000 else 0)",
        "kg, rest = divmod(x, 1000)\n    return kg + bool(rest)",
        "return sum(a * b for a, b in [(x, 2), (3, 4)] if a > 5)",
        "return 0 < x <= 1000 or not x and 5",
        "total: int = 0\n    for n in range(1, 5):\n        total += n\n        if total > x:\n            return n",
        "return max(x, RATE, y) - min([x, 3][-1], abs(-x)) + round(x / 7, 2) + len((1, 2))",
        "if x > 1000:\n        return f(x - 1000, 1) + y\n    elif x:\n        pass\n    return y",
    ],
)
def test_it_agrees_with_python(body):
    source, names = f'"""Doc."""\nRATE = 12\ndef f(x, y=2):\n    {body}\n', {}
    exec(source, names)
    inputs = [0, 1, 999, 1000, 2001]
    assert run_cases(source, [f"f({x})" for x in inputs]) == [{"value": names["f"](x)} for x in inputs]


@pytest.mark.parametrize(
    ("source", "error"),
    [
        ("import math", "line 1: this Import statement is not supported"),
        ("def f(): return (1).real", "Attribute expression is not supported"),
        ("def f(): return print(1)", "there is no function 'print'"),
        ("def f(): return 'text'", "Constant expression is not supported"),
        ("def f(): return f", "the result is not a number"),
        ("def f(): return 9 ** 9 ** 9", "Pow is not supported"),
        ("def f(): return [0] * 1000000000", "only numbers can be multiplied"),
        ("def f(): return len(range(1000000000000))", "a value grew too large"),
        ("def f():\n x = 2\n for _ in range(99): x *= x", "a value grew too large"),
        ("def f():\n x = []\n for _ in range(99): x = [x, x]", "a value grew too large"),
        ("def f():\n for a in range(900):\n  for b in range(900): pass", "ran too long"),
        ("def f(): return f()", "ran too long"),
        ("def f(): return 1e999", "a value grew too large"),
        ("def f(): return 1 // 0", "ZeroDivisionError"),
        ("def f(x): pass", "takes 1 arguments, and was given 0"),
        ("def f(:", "SyntaxError"),
        ("x = " + "-" * 9000 + "1", "Refused"),
        ("#" * 20001, "longer than 20,000"),
    ],
    ids=lambda text: text[:40],
)
def test_anything_else_is_a_failed_case(source, error):
    (outcome,) = run_cases(source, ["f()"])
    assert error in outcome["error"]
