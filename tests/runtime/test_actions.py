import json

import pytest

import scenario
from tests.support.scripted import Scripted, action_in, call, source, started, tagged

ECHO = """
hidden { kept: null }
tool echo(n: int = 0, s: str = "", flag: bool = false, ids: list[int] = [], maybe: int?, anything: any = null) {
  kept = [[anything]]
  return {n: n, s: s, flag: flag, ids: ids, maybe: maybe}
}
perturb first { calls: 1, effect: delay(1) }
"""
PROPERTIES = {"n": {"type": "integer"}, "s": {"type": "string"}, "flag": {"type": "boolean"}}
PROPERTIES |= {"ids": {"type": "array", "items": {"type": "integer"}}}
PROPERTIES |= {"maybe": {"anyOf": [{"type": "integer"}, {"type": "null"}]}}
TREE = {
    "type": "object",
    "properties": {"root": {"$ref": "#/$defs/Node"}, "note": {"anyOf": [{"type": "string"}, {"type": "null"}]}},
    "required": ["root"],
    "$defs": {
        "Node": {
            "type": "object",
            "properties": {"size": {"type": "integer"}, "kids": {"type": "array", "items": {"$ref": "#/$defs/Node"}}},
            "required": ["size"],
        }
    },
}


class ClientCall:
    def model_dump(self):
        return {"id": "1", "type": "function", "function": {"name": "echo", "arguments": '{"n": 7}'}}


def nested(depth):
    return json.loads("[" * depth + "]" * depth)


def importing(tmp_path, tools, model, more=""):
    (tmp_path / "tools.json").write_text(json.dumps(tools))
    (tmp_path / "a.scn").write_text(source(f'tools "tools.json"\n{more}'))
    env = scenario.load(tmp_path / "a.scn").env(model)
    env.reset(0)
    return env


@pytest.mark.parametrize(
    "action",
    [
        call("echo", n=7),
        {"name": "echo", "arguments": '{"n": 7}'},
        ClientCall(),
        ClientCall().model_dump(),
        {"type": "tool_use", "id": "toolu_1", "name": "echo", "input": {"n": 7}},
        json.dumps([call("echo", n=7)], indent=2),
        json.dumps(call("echo", n=7)).encode(),
    ],
)
def test_every_form_of_a_call_is_read_alone_or_as_text(action):
    assert json.loads(started(ECHO).step(action).observation)["n"] == 7


@pytest.mark.parametrize(
    ("name", "sent", "taken"),
    [
        ("n", "100", 100),
        ("n", 100.0, 100),
        ("n", "020", Exception),
        ("n", "null", Exception),
        ("n", 1.5, Exception),
        ("n", True, Exception),
        ("s", "100", "100"),
        ("s", "020", "020"),
        ("s", "null", "null"),
        ("s", 100, Exception),
        ("flag", "true", True),
        ("flag", 1, Exception),
        ("ids", '[1, "2"]', [1, 2]),
        ("maybe", "null", None),
        ("maybe", "100", 100),
    ],
)
def test_one_rule_for_declared_simulated_and_imported_tools(tmp_path, name, sent, taken):
    model = Scripted(lambda request: tagged(action_in(request)["arguments"]))
    simulated = 'tool echo(n: int = 0, s: str = "", flag: bool = false, ids: list[int] = [], maybe: int?)'
    listed = {"tools": [{"name": "echo", "inputSchema": {"type": "object", "properties": PROPERTIES}}]}
    for env in (started(ECHO), started(simulated, model), importing(tmp_path, listed, model)):
        step = env.step(call("echo", **{name: sent}))
        if taken is Exception:
            assert step.failed and f"`{name}`" in step.observation
        else:
            assert repr(json.loads(step.observation)[name]) == repr(taken)


@pytest.mark.parametrize(
    ("action", "said"),
    [
        (call("ecko"), "did you mean `echo`"),
        (call("echo", m=1), "'m'"),
        ("Hello", "plain text"),
        ('{"name": "echo"', "not valid JSON"),
        ([call("echo")] * 2, "one tool call, not 2"),
        ({"name": "echo", "parameters": {}}, "no `arguments`"),
        (call("echo", s="x" * (1 << 20)), "1 MiB"),
        (call("echo", n=float("inf")), "not JSON data"),
        (call("echo", n=10**2000), "limit"),
        (call("echo", s="\ud800"), "Unicode"),
        (call("echo", ids='["\\ud800"]'), "`ids[0]`"),
        ('{"name": "\\ud800"}', "Unicode"),
        (call("echo", anything=nested(97)), "nesting limit"),
        (call("echo", anything=nested(500)), "nest"),
    ],
    ids=lambda value: value if isinstance(value, str) and value.isascii() else "",
)
def test_a_malformed_action_costs_a_turn_says_why_and_counts_for_no_trigger(action, said):
    env = started(ECHO)
    step = env.step(action)
    assert step.failed and said in step.observation and len(step.observation) < 600
    assert env.step(call("echo")).perturbations == ["first"]
    trace = scenario.Trace.model_validate_json(env.trace.to_json())
    assert len(trace.turns) == 2 and scenario.replay(trace).difference is None


def test_half_a_surrogate_pair_never_gets_in_through_json_text():
    env = started("tool t(words: list[str]) { return words }\ntool u(text: str) { return parse_json(text) }")
    assert "Unicode" in env.step(call("t", words='["\\ud800"]')).observation
    assert env.step(call("u", text='"\\ud800"')).observation == "\ufffd"
    assert len(env.trace.turns) == 2


@pytest.mark.parametrize("form", ["mcp", "openai"])
def test_a_recursive_ref_and_a_nullable_any_of_survive_import(tmp_path, form):
    listed = {
        "mcp": {"tools": [{"name": "github-plant", "inputSchema": TREE}]},
        "openai": [{"type": "function", "function": {"name": "github-plant", "parameters": TREE}}],
    }
    model = Scripted(lambda request: tagged(action_in(request)["arguments"]))
    env = importing(tmp_path, listed[form], model, 'perturb p { on: "github-plant", calls: 2, effect: fail("no") }')
    assert env.scenario.tools[0]["function"]["parameters"] == TREE
    good = env.step(call("github-plant", root={"size": 1, "kids": [{"size": "2"}]}, note=None))
    assert json.loads(good.observation) == {"root": {"size": 1, "kids": [{"size": 2}]}, "note": None}
    assert "root.kids[0]" in env.step(call("github-plant", root={"size": 1, "kids": [{}]})).observation
    assert env.step(call("github-plant", root={"size": 1})).observation == "no"


def test_a_declared_tool_replaces_an_imported_one_and_can_defer_to_it(tmp_path):
    listed = [{"type": "function", "function": {"name": "t", "parameters": {"properties": PROPERTIES}}}]
    body = 'tool t(n: int) { if n < 0 { return fail("no") }\n return default() }'
    env = importing(tmp_path, listed, Scripted(tagged("made up")), body)
    assert [env.step(call("t", n=n)).observation for n in (-1, 1)] == ["no", "made up"]
