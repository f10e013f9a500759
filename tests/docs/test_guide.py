"""`scenario guide`, and the page of mistakes that it ends with."""

import re

import pytest

import scenario
from scenario.cli import main
from scenario.core.guide import guide
from scenario.testing.suite import run_checks
from scenario_compiler.analysis.builtins import BUILTINS
from scenario_compiler.core.resources import resource
from tests.docs.test_examples import Reader, blocks_in, folder  # noqa: F401
from tests.support.scripted import source

TABLES = [
    re.findall(r"^\| `(.*?)` \| `(.*?)` \|", table, re.MULTILINE)
    for table in resource("docs", "mistakes.md").read_text("utf-8").split("| Wrong |")[1:]
]


def test_the_command_prints_it_within_its_size(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["guide"])
    assert capsys.readouterr().out == guide()
    assert 5_000 <= len(guide()) <= 40_000


def test_it_names_every_builtin_and_every_kind_of_declaration():
    grammar = resource("grammar", "scenario.lark").read_text("utf-8")
    keywords = re.findall(r'[:|] "(\w+)"', grammar.partition("?declaration")[2].partition("\n\n")[0])
    assert len(keywords) > 20
    assert [name for name in BUILTINS if f"`{name}(" not in guide()] == []
    assert [word for word in keywords if f"`{word}" not in guide()] == []


@pytest.mark.parametrize("block", list(blocks_in(guide())), ids=lambda block: f"line {block.line}")
def test_each_example_stands_alone(block):
    Reader().follow(block)


def diagnostics(statement):
    state = 'hidden { xs: [0], n: 1, name: "Ada", rows: [{id: 1}] }\ntool lookup(id: int)\nfn find(id) = id\n'
    try:
        return scenario.loads(source(f"{state}tool t() {{\n  {statement}\n}}")).warnings
    except scenario.CompileError as error:
        return error.diagnostics


@pytest.mark.parametrize(("wrong", "right"), TABLES[0])
def test_check_finds_a_mistake_and_takes_its_correction(wrong, right):
    assert diagnostics(wrong) and not diagnostics(right)


def is_sound(declaration):
    usual = {
        "reward r ": "reward r { score: paid == 1 }",
        "solution ": "solution { retry 3 { pay() }; submit('done') }",
    }
    rest = [text for start, text in usual.items() if not declaration.startswith(start)]
    base = 'hidden { paid: 0 }\ntool pay() { paid += 1 }\nperturb p { calls: 1, effect: fail("503") }'
    rest.append('task { prompt: "Pay." }')
    try:
        results = run_checks(scenario.loads(source("\n".join([base, declaration, *rest]))), range(2))
    except scenario.CompileError:
        return False
    return all(result.status == "passed" for result in results)


@pytest.mark.parametrize(("wrong", "right"), TABLES[1])
def test_test_finds_a_mistake_and_takes_its_correction(wrong, right):
    assert not is_sound(wrong) and is_sound(right)


@pytest.mark.parametrize(
    "widget",
    ['field "A" = a { error: "x" }', 'field "A" = a error="x"', 'list "L", rows: 8 { }', 'list "L" { rows: 8 }'],
)
def test_a_widgets_option_in_another_spelling_is_pointed_to_with(widget):
    with pytest.raises(scenario.CompileError, match="follow `with`"):
        scenario.loads(source(f'hidden {{ a: "" }}\nscreen s {{\n  {widget}\n}}', "web"))
