"""What release 0.1.0 stored opens whole, and every command still takes it."""

import json
import re
import shutil

import pytest
from ruamel.yaml import YAML

import scenario
from scenario.cli import main
from scenario.cli.export import Format
from tests.release.pins import SOURCES, stored


def rows(text):
    return [json.loads(line) for line in text.splitlines()]


RECORDS = rows(stored("traces.jsonl"))
FINISHED = [record for record in RECORDS if record["ending"]]
every_trace = pytest.mark.parametrize("number", range(len(RECORDS)), ids=lambda n: f"{n}-{RECORDS[n]['scenario']}")


def exchanges(record):
    return [exchange for turn in record["turns"] for exchange in turn["exchanges"]]


FEATURES = {
    "tracked state": lambda r: any(each["purpose"] == "track" for each in exchanges(r)),
    "a simulated user": lambda r: any(each["purpose"] == "user" for each in exchanges(r)),
    "a judge": lambda r: r["judgements"],
    "a rejected reply": lambda r: any(each["rejected"] for each in exchanges(r)),
    "pagination": lambda r: any((turn["args"] or {}).get("cursor") for turn in r["turns"]),
    "a deletion from a list": lambda r: any(turn["tool"] == "drop_hold" and turn["changes"] for turn in r["turns"]),
    "a removed key": lambda r: any(change["removed"] for turn in r["turns"] for change in turn["changes"]),
    "data files": lambda r: any(name.endswith(".csv") for name in r["files"]),
    "an extern fn": lambda r: r["externs"],
    "a library world": lambda r: "include std.worlds" in r["source"],
    "prompted control": lambda r: r["control"] == "prompted" and any(turn["verdicts"] for turn in r["turns"]),
    "options": lambda r: r["options"],
    "an unrecordable action": lambda r: any(turn["unrecordable"] for turn in r["turns"]),
    "a chat agent": lambda r: r["agent_messages"],
    "a truncated episode": lambda r: r["ending"] == "truncated",
    "an unfinished episode": lambda r: not r["ending"] and not r["invalid"],
    "an invalid episode": lambda r: r["invalid"],
}


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    path = tmp_path_factory.mktemp("release") / "traces.jsonl"
    path.write_text(stored("traces.jsonl"), "utf-8")
    return path


@pytest.fixture(scope="module")
def traces(file):
    return list(scenario.read_traces(file))


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    """A trace must need no file beside it."""
    monkeypatch.chdir(tmp_path)


def run(*arguments):
    with pytest.raises(SystemExit) as stop:
        main([str(argument) for argument in arguments])
    assert stop.value.code == 0


def assert_holds(now, then, place=""):
    """All that `then` had is in `now`. A record may have gained fields."""
    if isinstance(then, dict):
        for name, value in then.items():
            assert name in now, f"{place}.{name} is gone"
            assert_holds(now[name], value, f"{place}.{name}")
    elif isinstance(then, list):
        assert len(now) == len(then), place
        for index, value in enumerate(then):
            assert_holds(now[index], value, f"{place}[{index}]")
    else:
        assert now == then, place


def as_read(trace):
    """Through attributes, as a user's program reads it, whatever form is written today."""
    if isinstance(trace, list | tuple):
        return [as_read(item) for item in trace]
    return _Attributes(trace) if hasattr(trace, "model_dump") else trace


class _Attributes:
    def __init__(self, record):
        self.record = record

    def __contains__(self, name):
        return hasattr(self.record, name)

    def __getitem__(self, name):
        return as_read(getattr(self.record, name))


def content(record):
    """A migration may raise the version."""
    return {name: value for name, value in record.items() if name != "version"}


def test_the_traces_cover_every_domain_and_feature():
    assert {record["domain"] for record in RECORDS} == {"mcp", "search", "terminal", "swe", "web", "os", "android"}
    assert [name for name, has in FEATURES.items() if not any(map(has, RECORDS))] == []


@every_trace
def test_a_trace_opens_whole_and_so_does_its_copy(traces, number, tmp_path):
    (tmp_path / "copy.jsonl").write_text(traces[number].to_json(), "utf-8")
    assert_holds(as_read(traces[number]), content(RECORDS[number]))
    assert_holds(as_read(next(scenario.read_traces("copy.jsonl"))), content(RECORDS[number]))


@every_trace
def test_a_trace_replays_with_no_difference_but_a_correction(traces, number):
    replay, record = scenario.replay(traces[number]), RECORDS[number]
    if record["scenario"] != "mars_colony":
        assert (replay.difference, replay.reward) == (None, record["reward"] if record["ending"] else None)
        return
    assert replay.turn == 3 and replay.difference.startswith("turn 3 differs: `observation` was")
    # One preview was a bare date. Nothing else has changed.
    corrected = traces[number].model_copy(deep=True)
    then, now = "Snippet: 2043-09-08.", "Snippet: Boischamp Deep. 2043-09-08."
    assert now in replay.difference
    corrected.turns[2].observation = corrected.turns[2].observation.replace(then, now)
    replay = scenario.replay(corrected)
    assert (replay.difference, replay.reward) == (None, record["reward"])


def exported(file, kind, capsys):
    run("export", file, "--format", kind)
    return rows(capsys.readouterr().out)


def test_the_chat_export_is_the_releases(file, capsys):
    """But for the calls' ids, which now have nine characters and count the calls from 1."""

    def renumbered(line):
        ids = list(dict.fromkeys(re.findall(r'"(?:id|tool_call_id)": ?"(call_\d+)"', line)))
        return re.sub(r'"(call_\d+)"', lambda found: f'"c{ids.index(found[1]) + 1:08}"', line)

    released = "\n".join(map(renumbered, stored("chat.jsonl").splitlines()))
    assert_holds(exported(file, Format.chat, capsys), rows(released))


def test_the_trl_export_has_the_same_words(file, capsys):
    def words(found):
        return [[message.get("content") or "" for message in row["messages"]] for row in found]

    assert words(exported(file, Format.trl, capsys)) == words(rows(stored("chat.jsonl")))


def test_the_agentworld_export_has_each_calls_observation(file, capsys):
    calls = [turn for record in FINISHED for turn in record["turns"] if turn["tool"] not in (None, "say")]
    for row, turn in zip(exported(file, Format.agentworld, capsys), calls, strict=True):
        assert turn["observation"] in row["response"][-1]


def test_the_export_of_what_was_asked_has_each_reply_that_passed(file, capsys):
    passed = [e for r in FINISHED for e in exchanges(r) if e["purpose"] == "simulate" and not e["rejected"]]
    assert len(exported(file, Format.agentworld_asked, capsys)) == len(passed) > 0


def test_the_viewer_shows_each_trace_with_its_prompt(file, tmp_path):
    run("view", file, "-o", "page.html")
    found = re.findall(
        r'<script type="application/json" id="(.*?)">(.*?)</script>', (tmp_path / "page.html").read_text("utf-8")
    )
    blocks = {name: json.loads(text) for name, text in found}
    assert [row["scenario"] for row in blocks["rows"]] == [record["scenario"] for record in RECORDS]
    for number, record in enumerate(RECORDS):
        episode = blocks[f"episode-{number}"]
        assert [turn["observation"] for turn in episode["turns"]] == [turn["observation"] for turn in record["turns"]]
        assert episode["prompt"]["sections"]


def test_a_killed_rollout_resumes_to_what_the_release_would_have_written(tmp_path):
    shutil.copytree(SOURCES, tmp_path, dirs_exist_ok=True)
    killed, out = stored("rollout_killed.jsonl"), tmp_path / "out.jsonl"
    out.write_text(killed, "utf-8")
    run("rollout", "refund_desk.scn", "library_desk.scn", "--seeds", "0..3", "--group", "2", "-o", out, "--resume")

    assert out.read_text("utf-8").startswith(killed.rpartition("\n")[0])
    now = sorted(scenario.read_traces(out), key=lambda trace: (trace.scenario, trace.seed, trace.member))
    then = sorted(rows(stored("rollout_whole.jsonl")), key=lambda row: (row["scenario"], row["seed"], row["member"]))
    # How a new record packs its files and words its changes is free. What the agent saw and earned is not.
    kept = ("scenario", "seed", "member", "task", "initial", "reply", "reward", "scores")
    for trace, record in zip(now, then, strict=True):
        assert_holds(as_read(trace), {name: record[name] for name in kept})
        assert [turn.observation for turn in trace.turns] == [turn["observation"] for turn in record["turns"]]
        assert scenario.replay(trace).difference is None


@pytest.mark.parametrize(("kind", "read"), [("json", json.loads), ("jsonl", rows), ("yaml", YAML(typ="safe").load)])
def test_a_reader_of_the_releases_bundles_reads_todays(kind, read, capsys):
    """Only users' programs read bundles, so the format must stay. The prompt's wording may improve."""
    run("compile", SOURCES / "refund_desk.scn", "--seeds", "0..1", "--format", kind)
    for now, then in zip(read(capsys.readouterr().out), read(stored(f"bundle.{kind}")), strict=True):
        assert_holds(now, {name: value for name, value in then.items() if name not in ("system_prompt", "sections")})
        assert {section["name"] for section in now["sections"]} >= {section["name"] for section in then["sections"]}
        assert all(section["text"] in now["system_prompt"] for section in now["sections"])
