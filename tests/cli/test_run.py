import json

import pytest

import scenario
from scenario.cli.options import opened_models
from tests.support.rollouts import PARCELS, REFUND_DESK, invoke, records, weigher
from tests.support.scripted import call, source
from tests.support.server import StandIn, status


@pytest.fixture
def parcels(tmp_path):
    (tmp_path / "parcels.scn").write_text(PARCELS)
    return tmp_path / "parcels.scn"


def test_the_solution_is_shown_turn_by_turn_and_its_trace_replays(capsys, tmp_path):
    result = invoke(capsys, "run", REFUND_DESK, "--seed", 7, "--trace", tmp_path / "t.jsonl")
    assert result.status == 0 and "fired: lost_confirmation" in result.out and "Reward: 1" in result.out
    (trace,) = scenario.read_traces(tmp_path / "t.jsonl")
    assert (trace.seed, scenario.replay(trace).reward) == (7, 1)


def test_a_server_can_be_the_agent(capsys, parcels):
    with StandIn(weigher) as server:
        result = invoke(capsys, "run", parcels, "--agent", server.url, "--agent-option", "temperature=0")
    assert result.status == 0 and "1. weigh(" in result.out and "Reward: 1" in result.out
    assert server.requests[0]["temperature"] == 0


def test_an_agent_that_is_down_is_an_error_and_an_invalid_trace(capsys, parcels, tmp_path):
    with StandIn(status(401)) as server:
        result = invoke(capsys, "run", parcels, "--agent", server.url, "--trace", tmp_path / "t.jsonl")
    assert result.status == 1 and "The agent failed" in result.err and "Reward" not in result.out
    assert [(record["invalid"], record["reward"]) for record in records(tmp_path / "t.jsonl")] == [(True, None)]


@pytest.mark.parametrize(
    "ending",
    [
        {"submit": "Done."},
        call("submit", reply="Done."),
        json.dumps(call("submit", reply="Done.")),
        {"type": "tool_use", "id": "1", "name": "submit", "input": {"reply": "Done."}},
        {"type": "function", "function": {"name": "submit", "arguments": '{"reply": "Done."}'}},
    ],
)
def test_listed_actions_are_played_until_the_episode_ends(capsys, parcels, tmp_path, ending):
    (tmp_path / "a.json").write_text(json.dumps([call("weigh", id="P-1"), ending, call("weigh", id="P-2")]))
    result = invoke(capsys, "run", parcels, "--actions", tmp_path / "a.json")
    assert result.status == 0 and "Done." in result.out and "P-2" not in result.out
    assert "with 1 of the actions" in result.err


def test_there_must_be_exactly_one_agent(capsys, parcels):
    assert invoke(capsys, "run", parcels, "--agent", "a.py:f", "--actions", "a.json").status == 2
    parcels.write_text(source(""))
    assert "has no `solution`" in invoke(capsys, "run", parcels).err


def test_a_name_that_the_system_refuses_is_an_error(capsys, parcels):
    result = invoke(capsys, "run", parcels, "--trace", "t" * 5000)
    assert result.status == 1 and "name too long" in result.err


def test_a_model_that_is_also_the_judge_is_made_once():
    with StandIn(weigher) as server, opened_models(server.url, ["name=a"], server.url) as (world, judge):
        assert judge is world
    assert world.closed


def test_a_file_of_functions_that_exits_is_an_error(capsys, parcels, tmp_path):
    (tmp_path / "me.py").write_text("raise SystemExit(0)")
    result = invoke(capsys, "run", parcels, "--agent", f"{tmp_path}/me.py:f")
    assert result.status == 1 and "me.py cannot be run: SystemExit" in result.err
