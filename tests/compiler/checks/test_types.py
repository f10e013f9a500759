"""The type pass refuses only what cannot work, and keeps what it infers."""

import itertools
import json

import pytest

import scenario
from scenario_compiler.analysis.builtins import BUILTINS
from scenario_compiler.analysis.types import ANY
from scenario_compiler.checks import passes
from scenario_compiler.core.diagnostics import Source
from scenario_compiler.core.values import describe
from scenario_compiler.data.files import Files
from tests.support.scripted import call, source, started


def analysed(body, domain="mcp"):
    return passes.analyse(Source("test.scn", source(body, domain)), Files())


def messages(body, domain="mcp"):
    return [diagnostic.message for diagnostic in analysed(body, domain).report.diagnostics]


def type_of(body, name):
    analysis = analysed(body)
    return analysis.types[analysis.main.symbols[name].name]


# Declarations, the statements of a tool `t(k: str)`, and what it answers to `k="b"`.
SOUND = {
    "state changes kind": ("hidden { s: 0 }", 's = "ten"; return upper(s)', "TEN"),
    "null state is filled": ("hidden { s: null }", "s = {a: 1}; return s.a", "1"),
    "a record gains a field": ("hidden { s: {a: 1} }", "s.b = 2; return s.b", "2"),
    "a record gains a computed key": ("hidden { s: {a: 1} }", 's[k] = "x"; return upper(s.b)', "X"),
    "a key comes through a local": ("hidden { s: {a: 1} }", 'let r = s; r[k] = "x"; return upper(s.b)', "X"),
    "a key comes through a fn": ("hidden { s: {a: 1} }\nfn f() = s", "let r = f(); r[k] = 2; return s.b", "2"),
    "a key comes through a loop": ("hidden { s: [{a: 1}] }", "for r in s { r[k] = 2 }; return s[0].b", "2"),
    "a key comes through a later =": ("hidden { s: {a: 1} }", "let r = {}; r = s; r[k] = 2; return s.b", "2"),
    "an inner record gains a key": ("hidden { s: {r: {a: 1}} }", "s.r[k] = 2; return s.r.b", "2"),
    "a table gains an odd row": ("hidden { s: {a: {x: 1}} }", "s.b = {y: 2}; return s[k].y", "2"),
    "a field changes kind": ("hidden { s: {b: 1} }", 's.b = "x"; return upper(s[k]) + upper(s.b)', "XX"),
    "a list gains another kind": ("hidden { s: [1] }", 's += ["x"]; return upper(s[1])', "X"),
    "a list grows through a local": ("hidden { s: [1] }", 'let r = s; r += ["x"]; return upper(s[1])', "X"),
    "an inner list grows": ("hidden { s: {b: [1]} }", 's[k] += ["x"]; return upper(s.b[1])', "X"),
    "an item is replaced": ("hidden { s: [1] }", 's[0] = "x"; return upper(s[0])', "X"),
    "a list grows under another name": ("", 'let a = [1]; let b = a; a += ["x"]; return upper(b[1])', "X"),
    "a local changes kind": ("", 'let v = 1; v = "x"; return upper(v)', "X"),
    "a local is declared again": ("", 'let v = 1; let v = f"{v}x"; return upper(v)', "1X"),
    "an argument is assigned": ("", "k = 2; return k + 1", "3"),
    "rows differ": ("let rows = [{a: 1}, {b: 2}]", "return rows[1].b", "2"),
    "a field is tested first": ("let r = {a: 1}", 'return r.b if "b" in r else 0', "0"),
    "a field is tested by get": ("let r = {a: 1}", 'return get(r, "b") and r["b"] or 0', "0"),
    "a field is tested by a fn": ("let r = {a: 1}\nfn has(r, k) = k in r", 'return has(r, "b") and r.b', "false"),
    "a field is tested by a loop": ("let r = {a: 1}", 'return all(f in r for f in ["b"]) and r.b', "false"),
    "null stands for no limit": ("let most = null", "return most != null and 1 > most + 1", "false"),
    "an empty list is tested first": ("let rows = []", "return len(rows) and rows[0].a + 1", "0"),
    "an empty record is tested first": ("let r = {}", "return r and r.a or 0", "0"),
    "branches differ": ("param n = 1\nlet v = 2 if n else 'x'", "return v + 1", "3"),
    "a spread adds fields": ("let r = {**{a: 1}, b: 2}", "return r.a + r.b", "3"),
    "a date is text too": ("let d = date('2041-03-09')", 'return d + "!" + str(d.year) + d[:2]', "2041-03-09!204120"),
    "a fn's str may be a date": ("fn year(d: str) = d.year", "return year(date('2041-03-09'))", "2041"),
    "a fn's float may be an int": ("fn upto(n: float) = range(n)", "return upto(2)", "[0, 1]"),
    "pairs keep their sides": ("let ps = [(1, 'a')]", "return [upper(b) * a for a, b in ps][0]", "A"),
    "a sum of texts": ("", 'return upper(sum(["a", "b"], ""))', "AB"),
    "a constant is a condition": ("let mode = 'on'\nrequire mode", "return mode", "on"),
    "a bool counts": ("", "return [5, 6][k == 'b'] + true", "7"),
}


@pytest.mark.parametrize(("declarations", "statements", "answer"), SOUND.values(), ids=SOUND)
def test_a_program_that_works_is_not_refused(declarations, statements, answer):
    body = f"{declarations}\ntool t(k: str) {{ {statements} }}"
    assert messages(body) == []
    assert started(body).step(call("t", k="b")).observation == answer


@pytest.mark.parametrize(
    ("body", "domain"),
    [
        ("hidden { s: {a: 1} }\ntrack s\ntool t()\nreward r { score: s.b }", "mcp"),
        ("hidden { s: null }\ntrack s\ntool t()\nreward r { score: s.b > 1 }", "mcp"),
        ('hidden { files: {"a.py": ""} }\nreward r { score: "x" in files["b.py"] }', "swe"),
        ("hidden { s: [] }\ntrack s\ntool t()\nreward r { score: s.b > 1 }", "mcp"),
        ("param r = {a: 1}\nlet b = r.b", "mcp"),
        ("extern fn f()\nlet b = f().b[0] + 1", "mcp"),
        ("tool a(x: int)\ntool b(y: str)\nevent e { when: tool == 'a' and args.x > 1 or args.y == '', do {} }", "mcp"),
        ("tool a()\ntool b(y: int)\nperturb p { on: a, until: tool == 'b' and args.y > 1, effect: fail(1) }", "mcp"),
        ("tool a()\nperturb p { when: args.cursor == null, effect: paginate(2) }", "mcp"),
        ("tool a(n: int)\ntest t { a(n=[1]); expect failed }", "mcp"),
        ("tool a(n: int, xs: list[int])\nsolution { a(n='3', xs='[1]'); a(4 / 2, []) }", "mcp"),
        ("tool bash(command: str) { return default() }", "terminal"),
        ("world w { entity P from [{name: 'a', age: 1}] { old: self.age > 1 } }\nlet n = P[0].age + P[0].old", "mcp"),
        ("world w { entity P from load('p.csv') }\nlet n = P[0].anything", "mcp"),
    ],
)
def test_what_comes_from_outside_may_be_anything_that_it_can_be(body, domain):
    assert messages(body, domain) == []


def test_an_imported_tool_gives_args_its_fields(tmp_path):
    tool = {"name": "get", "inputSchema": {"type": "object", "properties": {"id": {"type": "integer"}}}}
    (tmp_path / "tools.json").write_text(json.dumps({"tools": [tool]}))
    body = 'tools "tools.json"\nperturb p { when: args.idd, effect: fail(1) }\nsolution { get(id=[1]) }'
    with pytest.raises(scenario.CompileError) as raised:
        scenario.loads(source(body), name=str(tmp_path / "test.scn"))
    found = [diagnostic.message for diagnostic in raised.value.diagnostics]
    assert found == ["`args` has no field `idd`", "`get` needs `integer` for `id`, not [1]"]


SAMPLES = ["2", "2.5", "true", '"ab"', 'date("2041-03-09")', "[1, 2]", "{a: 1}", "P[0]"]
WORLD = 'world w { entity P from ["Ada"] }\n'


def outcomes(expressions, monkeypatch):
    """Each expression's type, whether the pass refuses it, and its value or error when the pass is left out."""
    monkeypatch.setattr("scenario_compiler.analysis.report.MOST_SHOWN", 100_000)
    body = WORLD + "".join(f"fn f{n}() = {expression}\n" for n, expression in enumerate(expressions))
    analysis = analysed(body)
    refused = {d.line - 3 for d in analysis.report.diagnostics if d.severity == "error"}
    monkeypatch.setattr(passes, "check_types", lambda analysis: None)
    instance = scenario.loads(source(body))._instance(0)
    for n, expression in enumerate(expressions):
        try:
            value = instance.evaluate(instance.program.analysis.main.symbols[f"f{n}"].node.body, "test")
        except scenario.EvaluationError as error:
            value = error
        yield expression, analysis.types.get(analysis.main.symbols[f"f{n}"].name, ANY), n in refused, value


def kind_of(value):
    return {"an effect": "effect"}.get(describe(value), describe(value).split()[-1])


def test_operators_are_refused_exactly_when_they_would_fail(monkeypatch):
    ops = ["+", "-", "*", "/", "//", "%", "**", "<", "in", "==", ".."]
    expressions = [f"{left} {op} {right}" for op in ops for left, right in itertools.product(SAMPLES, repeat=2)]
    expressions += [form.format(sample) for sample in SAMPLES for form in ("-{}", "({})[:1]", "[x for x in {}]")]
    for expression, found, is_refused, value in outcomes(expressions, monkeypatch):
        assert is_refused == isinstance(value, scenario.EvaluationError), expression
        assert is_refused or kind_of(value) in found.kinds, expression


def test_a_built_in_is_refused_only_when_it_would_fail(monkeypatch):
    pure = [b for b in BUILTINS.values() if b.group in ("Collections", "Text", "Random") and len(b.required) <= 2]
    expressions = [
        f"{builtin.name}({', '.join(arguments)})"
        for builtin in pure
        for arguments in itertools.product(SAMPLES, repeat=len(builtin.required) or bool(builtin.rest))
    ]
    refusals = 0
    for expression, found, is_refused, value in outcomes(expressions, monkeypatch):
        refusals += is_refused
        if not isinstance(value, scenario.EvaluationError):
            assert not is_refused and kind_of(value) in found.kinds, expression
    assert refusals > len(expressions) / 3


@pytest.mark.parametrize(
    ("body", "shown"),
    [
        ("let x = randint(1, 6) / 2", "float"),
        ("let x = [{id: n, name: person_name()} for n in 1..3]", "list[{id: int, name: str}]"),
        ("let x = choice([1, null])", "int?"),
        ("let x = {k: 1 for k in ['a']}", "dict[int]"),
        ('param x: "low" | "high" = "low"', '"high" | "low"'),
        ("hidden { x: [] }\ntool t(n: int) { x += [n] }", "list[int]"),
        ("world w { entity P[2] { name: str(index) } }\nlet x = sample(P, 1)", "list[P]"),
        ("fn x() = date_between('2040-01-01', '2041-01-01') + 1", "date"),
        ("let x = parse_json('1')", "any"),
    ],
)
def test_what_is_inferred_is_kept_for_an_editor(body, shown):
    assert str(type_of(body, "x")) == shown


def test_an_unknown_side_is_not_spelt_out():
    assert messages("fn f(x) = x - [1]") == ["`-` cannot take this value and a list"]
