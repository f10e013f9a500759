import asyncio
import json

import pytest

import scenario
from scenario.adapters.session import OVER, Session
from scenario.adapters.trace_log import TraceLog
from tests.adapters.cases import AWKWARD_CALL, vault
from tests.support.scripted import Scripted, call, source


def playing(scn, model=None, **options):
    session = Session(scn.env(model), **options)
    session.reset(0)
    return session


@pytest.mark.parametrize(
    "action",
    [
        call("submit", reply="done"),
        json.dumps(call("submit", reply="done")),
        {"type": "function", "id": "1", "function": {"name": "submit", "arguments": '{"reply": "done"}'}},
        {"type": "tool_use", "id": "1", "name": "submit", "input": {"reply": "done"}},
    ],
)
def test_submit_is_known_in_every_form_of_a_call(tmp_path, action):
    session = playing(vault(tmp_path))
    session.act(action)
    assert (session.reward, session.trace.reply, session.turns) == (0.5, "done", 0)


@pytest.mark.parametrize("arguments", [{"answer": "done"}, {"reply": "a", "more": 1}, "done", ["done"]])
def test_an_answer_under_another_name_is_refused_and_not_graded_as_empty(tmp_path, arguments):
    session = playing(vault(tmp_path))
    reply = session.act({"name": "submit", "arguments": arguments})
    assert reply.failed and "`reply`" in reply.text and not session.done
    session.act(call("submit", reply="done"))
    assert session.reward == 0.5


@pytest.mark.parametrize("action", [None, 7, "", "{", b"\xff", object(), [], {"name": 1}, "[" * 100_000])
def test_nonsense_is_a_failed_turn_and_cannot_void_the_episode(tmp_path, action):
    session = playing(vault(tmp_path))
    assert session.act(action).failed
    assert (session.error, session.turns) == (None, 1)


def test_calls_sent_together_past_the_last_turn_do_not_void_the_episode(tmp_path):
    ended = []
    session = playing(vault(tmp_path), on_end=ended.append)

    async def burst():
        return await asyncio.gather(*(session.aact(call("reset")) for _ in range(5)))

    assert [reply.text for reply in asyncio.run(burst())] == [*(f'{{"count": {n}}}' for n in (1, 2, 3)), OVER, OVER]
    assert (session.error, session.result["truncated"], len(ended)) == (None, True, 1)


def test_a_failed_episode_cannot_be_submitted_for_a_reward(tmp_path):
    session = playing(vault(tmp_path), Scripted(scenario.SimulationError("down")))
    assert session.act(AWKWARD_CALL).text == session.act(call("submit", reply="done")).text == OVER
    assert (session.reward, session.trace.invalid, session.trace.error) == (None, True, "down")


def test_a_judge_that_fails_voids_the_episode():
    scn = scenario.loads(source('reward polite { score: judge("Polite.") }'))
    session = playing(scn, Scripted(scenario.SimulationError("down")))
    session.act(call("submit", reply="Thanks."))
    assert session.reward is None and session.simulator_failed


@pytest.mark.parametrize("action", [call("_buggy"), AWKWARD_CALL], ids=["author's bug", "no model"])
def test_invalid_reward_does_not_cover_what_must_be_mended(tmp_path, action):
    session = playing(vault(tmp_path), invalid_reward=0)
    assert session.act(action).text == OVER
    assert session.reward is None and isinstance(session.unscored_error, scenario.ScenarioError)


@pytest.mark.parametrize("reward", [float("nan"), float("inf"), "0"])
def test_invalid_reward_is_a_finite_number(tmp_path, reward):
    with pytest.raises(scenario.ScenarioError, match="finite number"):
        playing(vault(tmp_path), invalid_reward=reward)


def test_after_a_failed_reset_the_old_episode_does_not_go_on(tmp_path):
    session = playing(vault(tmp_path))
    with pytest.raises(scenario.CompileError):
        session.reset(1, {"size": 99})
    with pytest.raises(scenario.ScenarioError, match="reset"):
        session.act(call("reset"))


def test_the_log_keeps_earlier_traces_and_starts_anew_after_a_torn_line(tmp_path):
    trace, path = playing(vault(tmp_path)).trace, tmp_path / "out/traces.jsonl"
    TraceLog(path).add(trace)
    path.write_text(path.read_text() + '{"format": "scen')
    TraceLog(path).add(trace)
    assert path.read_text().splitlines() == [trace.to_json(), '{"format": "scen', trace.to_json()]


def test_the_log_refuses_a_file_that_holds_something_else(tmp_path):
    (tmp_path / "notes.txt").write_text("My notes\n")
    with pytest.raises(scenario.ScenarioError, match=r"Cannot add to .*notes\.txt"):
        TraceLog(tmp_path / "notes.txt")
