import copy
import json
import pickle
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import scenario
from scenario.adapters.trace_log import TraceLog
from scenario.cli import main
from tests.traces.samples import MARK, SHOP, assert_whole, lines, write_database


def run(command):
    with pytest.raises(SystemExit) as stop:
        main(command.split())
    return stop.value.code


def roll(count=4, **options):
    return scenario.rollout("shop.scn", range(count), out="out.jsonl", concurrency=1, **options)


def test_a_large_file_is_in_the_first_line_and_a_large_first_state_in_none(orders):
    roll()
    assert all(len(line) < 4000 for line in lines()[1:])
    assert not any("initial" in json.loads(line) for line in lines())
    Path("db.json").unlink()
    first, *_, last = assert_whole(4)
    assert last.initial == last.model_dump()["initial"] == {"orders": orders, "wanted": last.answer}
    assert last.files["load:db.json"] == {"mark": MARK, "orders": orders}
    assert last.files["load:db.json"] is first.files["load:db.json"]
    assert last.initial["orders"] is first.initial["orders"]


def test_what_traces_share_cannot_be_changed_but_a_copy_can(orders):
    first, second = scenario.rollout("shop.scn", range(2)).traces()
    for shared in (first.initial, first.files["load:db.json"]):
        with pytest.raises(TypeError, match="deepcopy"):
            shared["orders"]["o1"]["status"] = "lost"
        copy.deepcopy(shared)["orders"]["o1"]["status"] = "lost"
    assert second.initial["orders"] == orders


def test_every_copy_of_a_later_trace_is_self_contained(orders):
    last = list(roll().traces())[-1]
    for twin in (last, copy.deepcopy(last), pickle.loads(pickle.dumps(last))):
        Path("one.jsonl").write_text(twin.to_json())
        assert assert_whole(1, "one.jsonl") == [last]
    assert scenario.replay(scenario.Trace.model_validate_json(last.model_dump_json())).difference is None


def test_a_small_scenarios_line_keeps_all_its_fields():
    scenario.rollout(scenario.loads("scenario s { domain: mcp }\nhidden { n: 1 }\nsolution { submit() }"), [0], out="o")
    assert json.loads(Path("o").read_text()).keys() == scenario.Trace.model_fields.keys()


def test_a_large_source_is_written_once_too(orders):
    Path("shop.scn").write_text(source := SHOP + "# A long comment.\n" * 4000)
    roll(2)
    roll(3, resume=True)
    assert ["A long comment" in line for line in lines()] == [True, False, False]
    assert [trace.source for trace in assert_whole(3)] == [source] * 3


def test_a_line_cut_out_says_what_it_lacks_and_replays_with_the_scenario(orders, capsys):
    roll()
    Path("cut.jsonl").write_text(lines()[2])
    [trace] = scenario.read_traces("cut.jsonl")
    assert (trace.lacks, trace.reward, json.loads(trace.to_json())) == (["db.json"], 1.0, json.loads(lines()[2]))
    with pytest.raises(scenario.ScenarioError, match=r"lacks db\.json"):
        _ = trace.initial
    assert run("replay cut.jsonl") != 0
    assert "--scenario FILE" in capsys.readouterr().err
    assert run("replay cut.jsonl --scenario shop.scn") == 0
    assert run("view cut.jsonl") == run("export cut.jsonl") == 0
    write_database(status="shut")
    assert run("replay cut.jsonl --scenario shop.scn") == 1
    assert "the first state differs" in capsys.readouterr().out


def test_a_large_file_that_was_edited_in_its_line_does_not_pass_for_the_old_one(orders):
    roll(2)
    Path("out.jsonl").write_text("".join(lines()).replace(MARK, "edited"))
    assert [trace.lacks for trace in scenario.read_traces("out.jsonl")] == [[], ["db.json"]]
    with pytest.raises(scenario.ScenarioError, match=r"db\.json has been edited"):
        roll(resume=True)


def test_a_file_whose_lines_were_reordered_reads_whole(orders):
    roll()
    Path("out.jsonl").write_text("".join(reversed(lines())))
    assert_whole(4)


def test_joined_files_keep_each_edition_of_a_data_file_apart(orders):
    roll(2)
    before = lines()
    write_database(status="shut")
    roll(2, overwrite=True)
    Path("out.jsonl").write_text("".join(line for pair in zip(before, lines(), strict=True) for line in pair))
    found = [trace.initial["orders"]["o9"]["status"] for trace in scenario.read_traces("out.jsonl")]
    assert found == ["open", "shut"] * 2


def test_resuming_notices_any_edited_or_missing_data_file(orders):
    picked = {key[5:] for trace in roll(8).traces() for key in trace.files}
    before = lines()
    assert len(picked) > 3
    for name in picked:
        text = Path(name).read_text()
        Path(name).write_text(text[:-1] + ', "more": 1}')
        with pytest.raises(scenario.ScenarioError, match=f"{name} has been edited"):
            roll(9, resume=True)
        Path(name).write_text(text)
    Path("jobs").rename("gone")
    with pytest.raises(scenario.ScenarioError):
        roll(9, resume=True)
    assert lines() == before


def test_resuming_follows_a_scenario_that_has_moved(orders, tmp_path):
    roll(2)
    shutil.copytree(".", "moved", ignore=shutil.ignore_patterns("moved"))
    assert scenario.rollout("moved/shop.scn", range(3), out="out.jsonl", resume=True).resumed == 2
    assert_whole(3)
    Path("moved/db.json").write_text(Path("db.json").read_text().replace("open", "shut"))
    with pytest.raises(scenario.ScenarioError, match=r"moved/db\.json has been edited"):
        scenario.rollout("moved/shop.scn", range(3), out="out.jsonl", resume=True)


@pytest.mark.parametrize("cut", [5, 50_000, -40, -2, -1, 0, +1.5])
def test_resuming_after_a_kill_at_any_point(orders, cut):
    roll(3)
    first, second, _ = lines()
    kept = first + second[:900] if cut == 1.5 else first[: cut or None]
    Path("out.jsonl").write_text(kept)
    roll(3, resume=True)
    assert_whole(3)


@pytest.mark.parametrize("failures", [1, 4])
def test_the_file_outlives_the_invalid_line_that_held_it(orders, failures):
    left = [failures]

    def agent(messages, tools):
        left[0] -= 1
        return 1 / 0 if left[0] >= 0 else "Done."

    assert roll(agent=agent).invalid == failures
    assert json.loads(lines()[0])["invalid"]
    assert roll(agent=agent, resume=True, retry_invalid=True).invalid == 0
    assert_whole(4)
    assert MARK in lines()[0]


def test_resuming_mends_a_file_whose_first_line_was_deleted(orders):
    roll()
    Path("out.jsonl").write_text("".join(lines()[1:]))
    assert roll(resume=True).resumed == 3
    assert_whole(4)


def test_a_file_of_both_versions_resumes(orders):
    [trace] = roll(1).traces()
    new = ("weights", "gates", "fault", "failed_turn", "answer", "initial_digest", "digests")
    Path("out.jsonl").write_text(json.dumps(trace.model_dump(exclude=set(new)) | {"version": 1}) + "\n")
    roll(3, resume=True)
    traces = list(roll(4, resume=True).traces())
    assert [(each.version, scenario.replay(each).difference) for each in traces] == [(1, None), *[(2, None)] * 3]
    assert run("view out.jsonl") == run("export out.jsonl --format agentworld -o rows.jsonl") == 0
    Path("out.jsonl").write_text(lines()[0])
    write_database(status="shut")
    with pytest.raises(scenario.ScenarioError, match=r"db\.json has been edited"):
        roll(resume=True)


ADDER = """
import scenario
from scenario.adapters.trace_log import TraceLog
env, log = scenario.load("shop.scn").env(), TraceLog("out.jsonl")
print(flush=True), input()
for seed in range(10):
    env.reset(seed)
    log.add(env.trace)
"""


def test_threads_and_processes_append_to_one_file(orders):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    children = [subprocess.Popen([sys.executable, "-c", ADDER], **pipes) for _ in range(2)]
    traces, logs = list(scenario.rollout("shop.scn", range(10)).traces()), [TraceLog("out.jsonl") for _ in range(2)]
    for child in children:
        child.stdout.readline()
    with ThreadPoolExecutor(4) as pool:
        ends = [pool.submit(child.communicate, b"\n") for child in children]
        ends += [pool.submit(log.add, trace) for trace in traces for log in logs]
    assert [child.returncode for child in children] == [0, 0] and not any(end.exception() for end in ends)
    assert_whole(40)


@pytest.mark.parametrize(("cut", "count"), [(0, 2), (5, 2), (50_000, 2), (-2, 2), (-1, 3)])
@pytest.mark.parametrize("restarts", [False, True])
def test_a_log_goes_on_after_its_file_was_torn_or_emptied(orders, cut, count, restarts):
    [trace], log = scenario.rollout("shop.scn", [0]).traces(), TraceLog("out.jsonl")
    log.add(trace)
    log.add(trace)
    Path("out.jsonl").write_text(lines()[0][:cut])
    log = TraceLog("out.jsonl") if restarts else log
    log.add(trace)
    log.add(trace)
    assert_whole(count)


@pytest.mark.parametrize(
    "command",
    [
        *(
            "view a.jsonl -o",
            "export a.jsonl -o",
            "compile shop.scn -o",
            "probe shop.scn --model unused.py:model -o",
        ),
        *("run shop.scn --trace", "play shop.scn --trace"),
    ],
)
@pytest.mark.parametrize("count", [1, 2])
def test_no_command_overwrites_traces(orders, command, count, capsys):
    roll(count)
    before = Path(shutil.copy("out.jsonl", "a.jsonl")).read_text()
    assert run(f"{command} out.jsonl") != 0
    assert "traces" in capsys.readouterr().err
    assert Path("out.jsonl").read_text() == before


def test_run_replaces_the_one_trace_that_it_wrote_before(orders):
    assert run("run shop.scn --trace out.jsonl") == run("run shop.scn --seed 1 --trace out.jsonl") == 0
    assert assert_whole(1)[0].seed == 1


def test_the_viewers_page_does_not_grow_by_the_database(orders):
    sizes = []
    for count in (2, 8):
        roll(count, overwrite=True)
        assert run("view out.jsonl") == 0
        sizes.append(Path("out.html").stat().st_size)
    assert (sizes[1] - sizes[0]) / 6 < Path("db.json").stat().st_size / 8


def test_the_viewer_has_a_large_variable_whole_and_then_the_parts_that_changed(orders):
    more = 'hidden { queue: values(DB.orders) }\ntool take() { del queue[1]; return "ok" }\n'
    Path("shop.scn").write_text(SHOP.replace("cancel(wanted);", "cancel(wanted); take();") + more)
    trace = list(roll(2).traces())[1]
    assert run("view out.jsonl") == 0
    found = re.findall(r'<script type="application/json" id="(.*?)">(.*?)</script>', Path("out.html").read_text())
    blocks = {name: json.loads(text) for name, text in found}
    rows = {name: [blocks[f"text-{n}"] for n in texts] for name, *texts in blocks["episode-1"]["state"]}
    assert list(rows) == ["orders", f"orders.{trace.answer}", "wanted", "queue", "queue[1:2]"]
    assert json.loads(rows["orders"][0]) == orders
    assert [json.loads(text)["status"] for text in rows[f"orders.{trace.answer}"]] == ["open", "cancelled"]
    assert [json.loads(text) for text in rows["queue[1:2]"]] == [[orders["o1"]], []]
    parts = {score["name"]: (score["gate"], score["weight"]) for score in blocks["episode-1"]["scores"]}
    assert parts == {"done": (True, None), "brief": (False, 3)}
