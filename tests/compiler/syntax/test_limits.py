"""Source up to the limits compiles, and past them is refused by name."""

import pytest

import scenario
from scenario_compiler.core import limits
from tests.support.scripted import call, source, started


def around(opening, inside, closing):
    return lambda depth: "let v = " + opening * depth + inside + closing * depth


def in_tool(opening):
    return lambda depth: "tool t() { " + opening * (depth - 1) + "return 1" + " }" * depth


NESTED = {
    "parentheses": around("(", "1", ")"),
    "lists": around("[", "1", "]"),
    "records": around("{a: ", "1", "}"),
    "calls": around("abs(", "1", ")"),
    "named arguments": around("abs(number=", "1", ")"),
    "calls of a fn": lambda depth: "fn f(x) = x\n" + around("f(", "1", ")")(depth),
    "sums": around("(1 + ", "1", ")"),
    "comprehensions": around("[x for x in ", "'a'", "]"),
    "comprehensions' items": around("[", "1", " for x in 'a']"),
    "generators": around("any(", "1", " for x in 'a')"),
    "clauses": lambda depth: "let v = [1" + " for x in 'a'" * depth + "]",
    "f-strings": around('f"{', "1", '}"'),
    "not": around("not ", "1", ""),
    "signs": around("-", "1", ""),
    "powers": around("1 ** ", "1", ""),
    "conditionals": around("0 if false else ", "1", ""),
    "indexes": around("", "'a'", "[0]"),
    "keys": lambda depth: "let xs = [0]\n" + around("xs[", "0", "]")(depth),
    "slices": around("", "'a'", "[:]"),
    "fields": lambda depth: around("{a: ", "1", "}")(100) + "\nlet w = v" + ".a" * depth,
    "patterns": lambda depth: "let v = [1 for " + "(a, " * (depth - 1) + "b" + ")" * (depth - 1) + " in []]",
    "list types": lambda depth: "type T = " + "list[" * depth + "int" + "]" * depth + "\ntool t(x: T?)",
    "record types": lambda depth: "type T = " + "{a: " * depth + "int" + "}" * depth + "\ntool t(x: T?)",
    "ifs": in_tool("if true { "),
    "elses": in_tool("if false {} else { "),
    "fors": in_tool("for x in 'a' { "),
}


@pytest.mark.parametrize("write", NESTED.values(), ids=NESTED)
def test_nesting_works_up_to_the_limit(write):
    body = write(limits.NESTING)
    assert scenario.loads(source(body)).compile(0).system_prompt
    if "return" in body:
        assert started(body).step(call("t")).observation == "1"


@pytest.mark.parametrize("depth", [limits.NESTING + 1, 5_000])
@pytest.mark.parametrize("write", NESTED.values(), ids=NESTED)
def test_deeper_nesting_is_one_error_that_names_the_limit(write, depth):
    with pytest.raises(scenario.CompileError) as raised:
        scenario.loads(source(write(depth)))
    assert [diagnostic.message for diagnostic in raised.value.diagnostics] == ["this is past the nesting limit of 100"]


@pytest.mark.parametrize(
    "body",
    [
        "let v = " + " + ".join(["1"] * 2_000),
        "let v = " + " or ".join(["0"] * 2_000),
        "tool t(n: int) { if n == 0 {}" + " elif n == 1 {}" * 2_000 + " }",
        "".join(f"let v{n} = v{n + 1}\n" for n in range(2_000)) + "let v2000 = 1",
        "tool t() {\nlet v0 = 1\n" + "".join(f"let v{n + 1} = v{n}\n" for n in range(2_000)) + "}",
        "let a0 = [1]\nlet b0 = ['x']\n"
        + "".join(f"fn a{n + 1}() = [{{x: a0, y: b0}}]\nfn b{n + 1}() = [a{n + 1}(), b0]\n" for n in range(200)),
    ],
    ids=["sum", "or", "elif", "constants", "locals", "functions"],
)
def test_what_is_long_is_not_deep(body):
    assert scenario.loads(source(body)).compile(0).system_prompt


def test_source_may_be_exactly_four_mebibytes(tmp_path):
    text = source("#").ljust(limits.SOURCE_BYTES, "x")
    (tmp_path / "big.scn").write_text(text)
    assert scenario.load(tmp_path / "big.scn").name == scenario.loads(text).name == "test"
    (tmp_path / "big.scn").write_text(text + "x")
    for load in (lambda: scenario.load(tmp_path / "big.scn"), lambda: scenario.loads(text[:-1] + "é")):
        with pytest.raises(scenario.CompileError, match="past the limit of 4 MiB"):
            load()


@pytest.mark.parametrize("line", ["let = 1\n", "rule nowhere\n"])
def test_a_run_stops_at_a_hundred_errors_and_says_so(line):
    with pytest.raises(scenario.CompileError) as raised:
        scenario.loads(source(line * 500))
    *shown, last = raised.value.diagnostics
    assert len(shown) == 100 and last.message == "there are more errors, but one run shows only the first 100"


def test_a_type_that_doubles_at_each_step_is_refused():
    body = "type T0 = int\n" + "".join(f"type T{n + 1} = {{a: T{n}, b: T{n}}}\n" for n in range(40))
    with pytest.raises(scenario.CompileError, match="limit of 100,000 parts"):
        scenario.loads(source(body))
