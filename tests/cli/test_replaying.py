import json

import pytest

import scenario
from tests.support.rollouts import PARCELS, invoke
from tests.support.scripted import call


@pytest.fixture
def trace(tmp_path):
    env = scenario.loads(PARCELS).env()
    env.reset(0)
    env.step(call("weigh", id="P-1"))
    env.submit("")
    (tmp_path / "t.jsonl").write_text(env.trace.to_json())
    return tmp_path / "t.jsonl"


@pytest.mark.parametrize(
    ("setting", "status", "said"),
    [("depot=1", 0, "the same"), ("depot=2", 1, "turn 1 differs"), ("depto=2", 1, "no parameter `depto`")],
)
@pytest.mark.parametrize("on_file", [False, True])
def test_set_wins_over_the_recorded_parameters(capsys, trace, setting, status, said, on_file):
    trace.with_name("p.scn").write_text(PARCELS)
    result = invoke(capsys, "replay", trace, "--set", setting, *["--scenario", trace.with_name("p.scn")] * on_file)
    assert result.status == status and said in result.out + result.err


@pytest.mark.parametrize(
    ("damage", "command", "said"),
    [
        ({"options": {"token_budget": "x"}}, ["replay"], "`token_budget` is a number"),
        ({"options": {"base_prompt": 3}}, ["export", "--format", "agentworld"], "`base_prompt` is the text"),
        ({"tools": [{}]}, ["export"], "is damaged"),
        ({"agent_messages": [{"tool_calls": [{}]}]}, ["export"], "is damaged"),
        ({"agent_messages": [{"tool_calls": [{"id": "a"}]}]}, ["export", "--format", "trl"], "is damaged"),
    ],
)
def test_a_damaged_trace_is_an_error(capsys, trace, damage, command, said):
    trace.write_text(json.dumps(json.loads(trace.read_text()) | damage))
    result = invoke(capsys, *command, trace)
    assert result.status == 1 and said in result.err
