import json

import pytest

import scenario
from scenario.exports.agentworld import EveryTurn
from scenario.probes.judge import DIMENSIONS
from tests.support.scripted import EXAMPLES
from tests.support.server import CUT_OFF, StandIn, status
from tests.testing.commands import invoke

MODELS = """
import json, pathlib, scenario
HERE = pathlib.Path(__file__).parent
def heard(messages):
    with open(HERE / "asked.jsonl", "a") as file:
        print(json.dumps(messages), file=file)
def tagged(text):
    return f"<think>secret plan</think><predicted_observation>{text}</predicted_observation>"
def bare(messages):
    heard(messages)
    truths = json.loads((HERE / "truths.json").read_text())
    return next(truth for asked, truth in truths if asked in messages[-1]["content"])
def truth(messages):
    return tagged(bare(messages))
def junk(messages):
    return tagged("lorem ipsum dolor")
def bare_junk(messages):
    return "lorem ipsum dolor"
def flaky(messages):
    if (HERE / "down").exists() and "get_order" in messages[-1]["content"]:
        raise OSError("down")
    return truth(messages)
def silent(messages):
    return "" if "get_order" in messages[-1]["content"] else truth(messages)
def small(messages):
    if len(messages) > 2:
        raise scenario.models.ContextOverflow("full")
    return truth(messages)
def judge(messages):
    heard(messages)
    return json.dumps(dict.fromkeys(["format", "factuality", "consistency", "realism", "quality"], 4))
"""
CALLS = [("find_user", "ann_lee_12"), ("get_order", '{"id": 7, "note": "a\u2028b"}'), ("touch", "")]


@pytest.fixture
def bench(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    messages = [{"role": "system", "content": "the agent's policy"}, {"role": "user", "content": "Hello"}]
    for name, reply in CALLS:
        call = {"id": name, "function": {"name": name, "arguments": '{"n": 1}'}}
        messages += [
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": name, "content": reply},
        ]
    tools = [{"type": "function", "function": {"name": "touch", "description": "Makes a file.", "parameters": {}}}]
    write("logs.jsonl", [{"messages": messages, "tools": tools}] * 2)
    (tmp_path / "truths.json").write_text(json.dumps(CALLS))
    (tmp_path / "models.py").write_text(MODELS)

    def run(model, *more, file="logs.jsonl", text=False):
        spec = model if "://" in model else f"{tmp_path}/models.py:{model}"
        code, out, err = invoke(capsys, "bench", file, "--model", spec, *more, *["--format", "json"] * (not text))
        return code, json.loads(out) if out and not text else out, err

    return run


def write(name, rows):
    with open(name, "w", encoding="utf-8") as file:
        file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def asked(tmp_path):
    path = tmp_path / "asked.jsonl"
    lines = path.read_text().splitlines()
    path.write_text("")
    return list(map(json.loads, lines))


@pytest.mark.parametrize(("model", "share"), [("truth", 1), ("small", 1), ("junk", 0), ("bare_junk", 0)])
def test_the_truth_scores_1_and_junk_0(bench, model, share):
    code, report, err = bench(model)
    assert (code, report["rows"], report["scored"]) == (0, 6, 6)
    assert [report[name] for name in ("exact", "format", "fields")] == [share] * 3
    assert (report["shortened"], report["untagged"]) == (4 * (model == "small"), 6 * (model == "bare_junk"))
    assert report["tools"]["mcp/get_order"]["rows"] == 2
    assert "6 of 6 rows" in err


def test_a_logged_call_is_asked_with_the_real_history_and_not_its_own_reply(bench, tmp_path):
    bench("truth")
    system, first, reply, current = next(messages for messages in asked(tmp_path) if len(messages) == 4)
    assert system["content"].startswith("# Role and Objective")
    assert "Makes a file." in system["content"]
    assert "policy" not in system["content"]
    assert first["content"].endswith("```")
    assert reply == {"role": "assistant", "content": "**Environment Observation:**\nann_lee_12"}
    assert current["content"].startswith("### Turn 2\n**Action:**\n```json")
    assert current["content"].endswith("</predicted_observation>.")


def test_our_export_is_scored(bench, tmp_path):
    [trace] = scenario.rollout(EXAMPLES / "refund_desk.scn", [7]).traces()
    rows = list(EveryTurn()(trace))
    write("rows.jsonl", rows)
    truths = [(row["current_prompt"], row["response"][-1]) for row in rows]
    (tmp_path / "truths.json").write_text(json.dumps(truths))
    report = bench("truth", file="rows.jsonl")[1]
    assert (report["scored"], report["exact"]) == (len(rows), 1)
    assert report["tools"].keys() == {f"mcp/{turn.tool}" for turn in trace.turns if turn.tool}


def test_a_benchmark_row_asks_for_the_tags_once(bench, tmp_path):
    request = "\n\nAnswer in <predicted_observation></predicted_observation>."
    prompts = [f"### Turn {n}\n**Action:**\n{name}(x=1){request}" for n, name in enumerate(["touch", "find_user"], 1)]
    responses = ["**Environment Observation:**\nok", "**Environment Observation:**\nann_lee_12"]
    row = {"task": "web", "id": 1, "system_str": "S", "prompt": prompts, "response": responses, "turn_idx": 2.0}
    write("web_test.jsonl", [row])
    assert bench("truth", file="web_test.jsonl")[1]["tools"]["web/find_user"]["exact"] == 1
    [messages] = asked(tmp_path)
    assert [m["content"] for m in messages] == ["S", prompts[0].removesuffix(request), responses[0], prompts[1]]


def test_the_tool_is_read_from_each_domains_action(bench):
    actions = {
        "mcp/stat": '```json\n{"arguments": {"name": "x"}, "name": "stat"}\n```',
        "terminal/keystrokes": '```json\n[{"duration": 1, "keystrokes": ""}]\n```',
        "web/browser_click": 'browser_click(element="Go", ref="e1")',
        "os/pyautogui.click": "```python\nimport pyautogui\n# Click it (once)\npyautogui.click(1, 2)\n```",
        "android/long_press": '{"index": 2, "action_type": "long_press"}',
        "swe/(unknown)": "DONE",
    }
    rows = [
        {"task": f"bench/{name.split('/')[0]}", "prompt": [f"**Action:**\n{action}\n\nThink."], "response": ["ok"]}
        for name, action in actions.items()
    ]
    write("rows.jsonl", rows)
    assert bench("junk", file="rows.jsonl")[1]["tools"].keys() == actions.keys()


@pytest.mark.parametrize("model", ["silent", "flaky"])
def test_a_row_with_no_reply_is_counted_apart(bench, tmp_path, model):
    (tmp_path / "down").touch()
    code, report, _ = bench(model)
    assert (code, report["rows"], report["scored"], report["no_reply"], report["exact"]) == (0, 6, 4, 2, 1)
    assert report["tools"]["mcp/get_order"]["exact"] is None


def test_a_server_that_refuses_has_no_score(bench):
    with StandIn(status(400)) as server:
        code, report, err = bench(server.url)
    assert (code, report["scored"], report["exact"]) == (1, 0, None)
    assert "No row had a reply" in err


def test_resuming_asks_only_for_what_failed_or_was_torn(bench, tmp_path):
    (tmp_path / "down").touch()
    bench("flaky", "-o", "out.jsonl")
    (tmp_path / "down").unlink()
    asked(tmp_path)
    with open("out.jsonl", "a") as file:
        file.write('{"format": "scenario.bench.row", "ver')
    assert "add --resume" in bench("flaky", "-o", "out.jsonl")[2]
    assert "it has the results of" in bench("junk", "-o", "out.jsonl", "--resume")[2]
    assert "line 1 is no result" in bench("flaky", "-o", "truths.json", "--resume")[2]
    for calls in (2, 0):
        report = bench("flaky", "-o", "out.jsonl", "--resume")[1]
        assert (report["scored"], report["exact"], len(asked(tmp_path))) == (6, 1, calls)


def test_a_served_model_is_known_by_its_name_and_sampling_and_not_its_address(bench):
    reply, scores = "<predicted_observation>ok</predicted_observation>", json.dumps(dict.fromkeys(DIMENSIONS, 5))
    with StandIn(reply) as first, StandIn(reply) as moved, StandIn(scores, models=["judge"]) as judge:
        more = "-o", "out.jsonl", "--resume", "--judge", judge.url
        assert bench(first.url, *more, "--limit", 4)[1]["model"] == "stand-in"
        report = bench(moved.url, *more, "--model-option", "timeout=30")[1]
        assert (report["judged"]["mean"], first.count, moved.count, judge.count) == (100, 4, 2, 6)
        assert 'not of stand-in {"max_tokens": 9}' in bench(first.url, *more, "--model-option", "max_tokens=9")[2]
        first.models = ["other"]
        assert "the results of stand-in, not of other" in bench(first.url, *more)[2]
        judge.models = []
        code, report, err = bench(moved.url, *more)
    assert (code, report["scored"], report["judged"]["scored"], "The judge failed" in err) == (1, 6, 0, True)


def test_results_of_a_later_version_are_refused_and_kept(bench, tmp_path):
    write("out.jsonl", [{"format": "scenario.bench.row", "version": 2}])
    assert "a later release wrote line 1" in bench("truth", "-o", "out.jsonl", "--resume")[2]
    assert json.loads((tmp_path / "out.jsonl").read_text())["version"] == 2


@pytest.mark.parametrize(("first", "scored"), [("ann_lee_12", 1), (CUT_OFF, 0)])
def test_only_a_whole_reply_is_scored_when_the_tries_run_out(bench, first, scored):
    with StandIn(CUT_OFF) as server:
        server.queue(first)
        report = bench(server.url, "--concurrency", 1)[1]
    assert (report["scored"], report["untagged"], report["exact"]) == (scored, scored, scored or None)


def test_the_judge_sees_only_the_two_observations_and_may_come_later(bench, tmp_path):
    bench("junk", "-o", "out.jsonl")
    more = "-o", "out.jsonl", "--resume", "--judge", f"{tmp_path}/models.py:judge"
    judged = bench("junk", *more)[1]["judged"]
    assert [judged[name] for name in ("scored", *DIMENSIONS, "mean")] == [6, *[75] * 6]
    shown = {messages[1]["content"].rpartition("\n\nReply with")[0] for messages in asked(tmp_path)}
    form = (
        '# The Real Observation\n\n```json\n{}\n```\n\n# The Observation to Grade\n\n```json\n"lorem ipsum dolor"\n```'
    )
    assert shown == {form.format(json.dumps(truth)) for _, truth in CALLS}
    text = bench("junk", *more, text=True)[1]
    assert asked(tmp_path) == []
    assert "Judged, 0 to 100" in text
    assert "logs.jsonl, line 1, turn 1, find_user: fields 0.00" in text


def test_a_larger_sample_resumes_a_smaller_one(bench, tmp_path):
    assert bench("truth", "--limit", 2, "-o", "out.jsonl")[1]["rows"] == 2
    assert bench("truth", "--limit", 5, "-o", "out.jsonl", "--resume")[1]["rows"] == 5
    assert len(asked(tmp_path)) == 5


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"prompt": ["a"], "resp', "line 3: it is torn"),
        ('{"prompt": ["a", "b"], "response": ["c"]}', "line 3: its `prompt` has 2 turns"),
        ('{"system_str": "", "prompt": ["a"]}', "line 3: its `response` is not a list"),
        ('{"prompt": ["a"], "response": ["b"], "current_prompt": "c", "turn_idx": 2}', "line 3: its `turn_idx` is 2"),
        ('{"format": "scenario.trace"}', "line 3: it is a trace"),
    ],
)
def test_a_bad_line_is_named_or_skipped(bench, line, cause):
    with open("logs.jsonl", "a") as file:
        file.write(line)
    code, _, err = bench("truth")
    assert (code, cause in err) == (1, True)
    report = bench("truth", "--skip-bad-lines")[1]
    assert (report["rows"], cause in report["skipped"][0]) == (6, True)
