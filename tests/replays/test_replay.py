import json
from pathlib import Path

import pytest

import scenario
from scenario.models import Completion, Usage
from tests.support.scripted import Scripted, call, source, tagged

TEXT = source("""
param step = 1
hidden { n: 0, mood: "calm" }
track mood
tool bump() { n += step
  return {n: n} }
tool look()
perturb p { calls: 3, effect: fail("down") }
reward counted { score: n == 4 }
reward judged { score: judge("Good?") }
""")


def played():
    seen = Completion("<think>Hm.</think>" + tagged("A\u2028room."), usage=Usage(100, 60, 7))
    model = Scripted("No tags.", seen, '{"mood": "wary"}', '{"score": 0.5}')
    env = scenario.loads(TEXT).env(model)
    env.reset(-3, {"step": 2})
    for action in (call("bump"), call("look"), call("bump"), object(), call("bump")):
        env.step(action)
    env.submit("Done.")
    return env.trace


def through_a_file(tmp_path, trace):
    (tmp_path / "t.jsonl").write_text(trace.to_json() + "\n")
    (read,) = scenario.read_traces(tmp_path / "t.jsonl")
    return read


def test_a_trace_holds_all_that_happened(tmp_path):
    trace = through_a_file(tmp_path, played())
    assert trace == played()
    assert (trace.version, trace.source, trace.params, trace.seed, trace.reward) == (2, TEXT, {"step": 2}, -3, 0.75)
    bump, look, down, junk, _ = trace.turns
    assert (bump.action, bump.source, [(c.path, c.value) for c in bump.changes]) == (
        call("bump"),
        "declared",
        [(["n"], 2)],
    )
    refused, taken, tracking = look.exchanges
    assert (refused.text, taken.rejected, taken.thinking, tracking.purpose) == ("No tags.", None, "Hm.", "track")
    assert "no observation" in refused.rejected and (trace.usage.cached, look.usage.generated) == (60, 7)
    assert (down.fired, down.failed, junk.unrecordable, junk.tool) == (["p"], True, True, None)
    assert (scenario.replay(trace).difference, scenario.replay(trace).reward) == (None, 0.75)


@pytest.mark.parametrize(
    ("old", "new", "turn", "said"),
    [
        ("n: 0,", "n: 1,", None, "the first state"),
        ("return {n: n}", "return {count: n}", 1, "`observation`"),
        ("tool look()", "tool look() -> int", 2, "needs a reply"),
        ("track mood", "", 2, "`changes`"),
        ("calls: 3", "calls: 4", 3, "`observation`"),
        ("perturb p", "perturb q", 3, "`fired`"),
        ("tool look()", 'tool look()\ntask { prompt: "", max_turns: 9 }\ninvariant n < 3', 5, "invariant"),
        ("n == 4", "n == 5", None, "the reward was 0.75, and is now 0.25"),
    ],
)
def test_replay_names_the_first_turn_that_differs(old, new, turn, said):
    replayed = scenario.replay(played(), scenario.loads(TEXT.replace(old, new)))
    assert replayed.turn == turn and said in replayed.difference


def test_a_trace_needs_none_of_the_files_or_functions_that_made_it(tmp_path):
    files = {
        "a.scn": source("""import "./m.scn" as m
            tools "tools.json"
            extern fn grade(x)
            let rows = load("rows.yaml")
            tool t() { return [m.greeting, rows, rows[0].day.year, read("note.txt"), grade(1)] }
            reward r { score: grade(1) / 2 }"""),
        "m.scn": 'let greeting = "hi"',
        "tools.json": '[{"type": "function", "function": {"name": "u", "parameters": {}}}]',
        "rows.yaml": "- {day: 2041-03-09, $date: x}",
        "note.txt": "A note.",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    grades = iter([2, 1])
    env = scenario.load(tmp_path / "a.scn", functions={"grade": lambda x: next(grades)}).env()
    env.reset(0)
    env.step(call("t"))
    env.submit()
    trace = env.trace
    for name in files:
        (tmp_path / name).unlink()
    replayed = scenario.replay(through_a_file(tmp_path, trace))
    assert (replayed.difference, replayed.reward) == (None, 0.5)


def test_files_as_people_save_them_are_read(tmp_path):
    line = json.dumps(played().model_dump() | {"added_later": 1}, ensure_ascii=False)
    (tmp_path / "t.jsonl").write_bytes(f"\ufeff{line}\r\n\r\n{line}".encode())
    traces = list(scenario.read_traces(tmp_path / "t.jsonl"))
    assert [trace.turns[1].observation for trace in traces] == ["A\u2028room."] * 2
    assert '"added_later":1' in traces[0].to_json()


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (lambda line: line[:-9], "torn"),
        (lambda line: line.replace('"reward":0.75', '"reward":NaN'), "NaN is not a finite number"),
        (lambda line: "[1]", "not a trace"),
        (lambda line: line.replace('"version":2', '"version":3'), "upgrade"),
        (lambda line: line.replace('"number":1', '"number":"one"'), "turns.0.number"),
    ],
)
def test_a_bad_line_is_named_and_those_before_it_are_read(tmp_path, damage, said):
    line = played().to_json()
    (tmp_path / "t.jsonl").write_text(f"{line}\n{damage(line)}")
    traces = scenario.read_traces(tmp_path / "t.jsonl")
    assert next(traces).reward == 0.75
    with pytest.raises(scenario.ScenarioError, match=f"t.jsonl:2: .*{said}"):
        next(traces)


def test_a_stored_version_1_trace_opens_and_replays():
    """The file is what a user has stored. It must never be made again."""
    traces = list(scenario.read_traces(Path(__file__).with_name("version_1.jsonl")))
    assert [(trace.control, trace.reward) for trace in traces] == [("enforced", 0.75), ("prompted", 0.75)]
    assert [(replayed.difference, replayed.reward) for replayed in map(scenario.replay, traces)] == [(None, 0.75)] * 2
