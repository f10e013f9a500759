"""The rules for a file's text: encodings, newlines, strings and soft keywords."""

import codecs
import re

import pytest

import scenario
from scenario_compiler.syntax.grammar import grammar
from tests.support.scripted import EXAMPLES, call, source, started


def value(expression, before=""):
    return scenario.loads(source(f"{before}\nlet v = {expression}\ntask {{ prompt: '', answer: v }}")).compile(0).answer


def errors(body):
    with pytest.raises(scenario.CompileError) as raised:
        scenario.loads(source(body))
    return [diagnostic.message for diagnostic in raised.value.diagnostics]


SAVED = {
    "bom": lambda text: codecs.BOM_UTF8 + text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "tabs": lambda text: re.sub(r"(?m)^(  )+", lambda found: "\t" * (len(found[0]) // 2), text).encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "all indented": lambda text: re.sub(r"(?m)^(?=.)", "    ", text).encode(),
    "blank lines around": lambda text: f"\n\n{text}\n\n \t".encode(),
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
@pytest.mark.parametrize("name", ["mars_colony", "ticket_triage"])
def test_how_a_file_is_saved_changes_nothing(name, save, tmp_path):
    clean = EXAMPLES / f"{name}.scn"
    (tmp_path / "saved.scn").write_bytes(save(clean.read_text(encoding="utf-8")))
    assert scenario.load(tmp_path / "saved.scn").compile(1) == scenario.load(clean).compile(1)


def test_a_file_in_another_encoding_is_refused_by_line(tmp_path):
    (tmp_path / "old.scn").write_bytes(source('rule "café"').encode("cp1252"))
    with pytest.raises(scenario.CompileError, match=r"line 2 of .* is not UTF-8"):
        scenario.load(tmp_path / "old.scn")


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("1 # one", 1),
        ('"# kept" # dropped', "# kept"),
        ("{a: 1\n b: 2}", {"a": 1, "b": 2}),
        ("{\n a: 1, # first\n\n b: 2,\n}", {"a": 1, "b": 2}),
        ("{a: 1\n -1: 2\n [3]: 4\n **{c: 5}}", {"a": 1, "-1": 2, "3": 4, "c": 5}),
        ("[\n1\n+ 2,\n3,\n]", [3, 3]),
        ("max(\n1\n,\n2\n)", 2),
        ("[{a: 1\n b: (2\n+ 3)}]", [{"a": 1, "b": 5}]),
        ("true\n  and false\nor 3", 3),
        ("true\n  # why\n\n  and 2", 2),
        ("1 if false\n  else 2", 2),
        ("{a: true\n and 2\n order: 3\n or: 4}", {"a": 2, "order": 3, "or": 4}),
        ("{k: 1\n for k in ['a', 'b']\n if k == 'b'}", {"b": 1}),
        ("1 +\n  2", 3),
        ("1 \\\n+ 2", 3),
        ("{a:\n  1}", {"a": 1}),
        ("[true, false, null, True, False, None]", [True, False, None] * 2),
        ("[null is null, 1 is not null, 0 is None]", [True, True, False]),
        ("1..3", [1, 2, 3]),
        ("-1..1 + 1", [-1, 0, 1, 2]),
        ("[(1, 2), (1,), (), (1)]", [[1, 2], [1], [], 1]),
        ("[1_000, 0x10, 1.5e2, .5]", [1000, 16, 150.0, 0.5]),
        ("{größe: 1, 名: 2}", {"größe": 1, "名": 2}),
    ],
)
def test_newlines_commas_and_literals(written, expected):
    assert value(written) == expected


def test_else_and_elif_continue_the_line_before():
    env = started("tool t(n: int) {\n if n == 1 { return 'a' }\n elif n == 2 { return 'b' }\n\n else { return 'c' }\n}")
    assert [env.step(call("t", n=n)).observation for n in (1, 2, 3)] == ["a", "b", "c"]


def test_a_newline_ends_a_statement():
    env = started("tool t() {\n let a = [1]\n let b = a\n return\n return 2\n}")
    assert env.step(call("t")).observation == "null"


@pytest.mark.parametrize(
    "body", ["let a = 1 let b = 2", "let a = 1\n+ 2", "task { prompt: '' answer: 1 }", "let a = [1,,]"]
)
def test_a_missing_or_stray_separator_is_one_error(body):
    assert len(errors(body)) == 1


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("""'say "hi"'""", 'say "hi"'),
        (r'"a\n\t\"\\\u00e9\x41\N{BULLET}"', 'a\n\t"\\éA•'),
        (r'"\ud83d\ude00"', "😀"),
        (r'"\d+"', r"\d+"),
        (r'r"\n\b\""', r"\n\b\""),
        ("""'{"id": 1} ${x}'""", '{"id": 1} ${x}'),
        ('"""\n    one\n      two\n\n    "three"\n    """', 'one\n  two\n\n"three"'),
        ("'''one\n  two'''", "one\ntwo"),
        ('"""\n\n  one\n\n  """', "\none\n"),
        ('"""\n  one \\\n  two\n  """', "one two"),
        ('f"""\n  {"a\\n  b"}\n    {n}\n  """', "a\n  b\n  7"),
        ('f"{n} {n + 1} {{n}}"', "7 8 {n}"),
        ('f"{n:03d} {1234.5:,.2f} {n:>{n - 4}} {0.5:.0%}"', "007 1,234.50   7 50%"),
        ("""f"{ {'a': n}['a'] } {"x"!r} {n != 1} {[1, 2][1:]}\"""", '7 "x" true [2]'),
        ('f"{f"{n}"}"', "7"),
        (r'rf"\d{n}\b"', r"\d7\b"),
        (r'Fr"\n{n}"', r"\n7"),
    ],
)
def test_strings(written, expected):
    assert value(written, "let n = 7") == expected


KEYWORDS = sorted(word for word in grammar().terminals if word.isidentifier())


@pytest.mark.parametrize("word", KEYWORDS)
def test_a_keyword_may_name_a_key_a_field_or_a_parameter(word):
    env = started(f"""
        let r = {{{word}: 1}}
        let s = {{
          a: 0
          {word}: 2
        }}
        tool t(a: int, {word}: {{{word}: int}}) {{ return [r.{word}, s.{word}, args.{word}.{word}, f({word}=4)] }}
        fn f({word}) = 4
        world w {{ entity E[1] {{ name: "e", {word}: 1 }} }}
        solution {{ t({word}={{{word}: 3}}, a=0) }}
    """)
    assert env.step(call("t", a=0, **{word: {word: 3}})).observation == "[1, 2, 3, 4]"


@pytest.mark.parametrize(
    "word", ["task", "page", "type", "test", "from", "tool", "rule", "user", "world", "with", "do"]
)
def test_a_parameter_named_as_a_keyword_is_read_in_the_body(word):
    env = started(f"tool t({word}: int) {{\n {word} += 1\n if {word} > 0 {{ return f'{{{word}}}' }}\n}}")
    assert env.step(call("t", **{word: 1})).observation == "2"


@pytest.mark.parametrize("word", ["page", "type", "test", "from", "user", "event", "example", "retry", "entity"])
def test_a_keyword_may_name_state_or_a_tool(word):
    env = started(f"hidden {{ {word}: 1 }}\ntool {word}() {{\n {word} = 2\n return {word}\n}}\nsolution {{ {word}() }}")
    assert env.step(call(word)).observation == "2"
