"""Imported and built-in tools: choosing them, giving them bodies, and marking them read-only."""

import json

import pytest

import scenario
from scenario.api.inner import binding_of
from tests.support.scripted import Scripted, call, tagged

PROPERTIES = {
    "id": {"type": "string", "pattern": "^#", "description": "The order's id."},
    "limit": {"type": "integer", "default": 5},
    "note": {"type": ["string", "null"]},
    "X-Trace": {"type": "string"},
}
SCHEMA = {"type": "object", "properties": PROPERTIES, "required": ["id"]}
TOOLS = [
    {"name": "get-order", "description": "Find one.", "inputSchema": SCHEMA, "annotations": {"readOnlyHint": True}},
    {"name": "cancel", "inputSchema": {**SCHEMA, "required": ["note"]}, "annotations": {"readOnlyHint": "false"}},
    {"name": "ping"},
]


@pytest.fixture
def load(tmp_path):
    def load(text, fields="", tools=TOOLS, domain="mcp"):
        (tmp_path / "tools.json").write_text(json.dumps(tools))
        (tmp_path / "s.scn").write_text(f'scenario s {{ domain: {domain} }}\ntools "tools.json" {fields}\n{text}')
        return scenario.load(tmp_path / "s.scn")

    return load


def test_a_body_leaves_the_schema_whole_and_gets_the_arguments(load):
    scn = load('implement "get-order" { return [id, limit, note, args["X-Trace"]] }')
    env = scn.env()
    assert env.reset(0).tools == load("").env().reset(0).tools
    assert env.step(call("get-order", id="#1")).observation == '["#1", 5, null, null]'
    assert env.step(call("get-order", id="#1", **{"X-Trace": "t"})).observation == '["#1", 5, null, "t"]'
    assert "does not match" in env.step(call("get-order", id="1")).observation
    assert not scn.warnings


def test_default_asks_the_model_for_an_imported_tool(load):
    env = load("implement cancel { return default() }").env(model=Scripted(tagged("Cancelled.")))
    env.reset(0)
    assert env.step(call("cancel", note=None)).observation == "Cancelled."


def test_default_runs_a_built_in_tool(load):
    text = 'hidden { files: {a: "1", b: "2"} }\n'
    text += 'implement read_file { return fail("denied") if file_path == "a" else default() }'
    env = load(text, domain="swe").env()
    env.reset(0)
    assert [env.step(call("read_file", file_path=path)).observation for path in "ab"] == ["denied", "2"]


def test_the_prompt_quotes_the_body_and_its_functions(load):
    scn = load('fn check(n) { if n > 9 { return fail("many") } }\nimplement cancel { check(limit); return "gone" }')
    prompt = scn.compile(0).system_prompt
    assert 'check(limit); return "gone"' in prompt and 'if n > 9 { return fail("many") }' in prompt


@pytest.mark.parametrize(
    ("fields", "names"),
    [
        ('{ only: [ping, "get-order"] }', ["get-order", "ping"]),
        ("{\n  except: [submit, odd, cancel]\n}", ["get-order", "ping"]),
        ("{ only: [ping, cancel], except: ping }", ["cancel"]),
        ("{ only: [] }", []),
    ],
)
def test_only_and_except_choose_tools_before_they_are_read(load, fields, names):
    tools = [*TOOLS, {"name": "submit"}, {"name": "odd", "inputSchema": {"type": "nothing"}}]
    assert list(binding_of(load("", fields, tools)).tools) == names


def test_read_only_marks(load):
    text = 'tool peek() { return 1 }\nreadonly peek, ping\nimplement "get-order" { return 1 }'
    marked = {name for name, tool in binding_of(load(text, domain="swe")).tools.items() if tool.read_only}
    assert marked == {"get-order", "peek", "ping", "read_file", "list_directory", "glob", "search_file_content"}


def test_the_prompt_says_which_tools_only_read_and_how_arguments_are_checked(load):
    prompt = load("", domain='mcp, arguments: "unchecked"').compile(0).system_prompt
    assert "Find one.\n\nIt only reads" in prompt and prompt.count("It only reads") == 1
    assert prompt.count("without validating") == 3


def test_a_redeclaration_that_loses_nothing_is_quiet(load):
    schema = {"type": "object", "properties": {"n": {"type": "integer", "description": "How many.", "title": "N"}}}
    assert not load('tool t(n: int? "How many.") { return n }', tools=[{"name": "t", "inputSchema": schema}]).warnings


def test_the_new_words_are_still_names(load):
    env = load("""
let each = 1
let implement = 2
hidden { readonly: 3 }
tool implement(each: int) { readonly += each; return readonly + implement }
""").env()
    env.reset(0)
    assert env.step(call("implement", each=1)).observation == "6"
