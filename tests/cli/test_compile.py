import json
import subprocess
import sys

import pytest
from ruamel.yaml import YAML

import scenario
from tests.support.rollouts import invoke
from tests.support.scripted import EXAMPLES, solve, source

DESK = EXAMPLES / "refund_desk.scn"


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        result = invoke(capsys, *arguments)
        return result.status, result.out, result.err

    return run


def test_text_is_the_system_prompt_alone(cli):
    assert cli("compile", DESK, "--seed", -3) == (0, scenario.load(DESK).compile(-3).system_prompt + "\n", "")


def test_every_format_holds_the_same_bundle(cli, tmp_path):
    (tmp_path / "odd.scn").write_text(
        source('task { prompt: "a\\n\\tb \\u2028", answer: {no: ["no", "1:30", "é\\nx"]} }')
    )
    for file in (DESK, "odd.scn"):
        bundle, compiled = json.loads(cli("compile", file, "--format", "json")[1]), scenario.load(file).compile(0)
        assert (bundle["format"], bundle["version"], bundle["seed"]) == ("scenario.compiled", 1, 0)
        assert [bundle[key] for key in ("task", "answer", "tools")] == [compiled.task, compiled.answer, compiled.tools]
        assert "\n\n".join(section["text"] for section in bundle["sections"]) == bundle["system_prompt"]
        assert json.loads(cli("compile", file, "--format", "jsonl")[1]) == bundle
        assert YAML(typ="safe").load(cli("compile", file, "--format", "yaml")[1]) == bundle


def test_seeds_go_to_a_file_in_the_format_of_its_ending(cli, tmp_path):
    assert cli("compile", DESK, "--seeds", "2..4", "-o", "out/all.json") == (0, "", "")
    assert [bundle["seed"] for bundle in json.loads((tmp_path / "out/all.json").read_text())] == [2, 3, 4]


def test_a_fault_part_way_leaves_the_old_file_whole(cli, tmp_path):
    (tmp_path / "bad.scn").write_text(source("let x = 1 / randint(0, 3)"))
    (tmp_path / "out.jsonl").write_text("precious")
    code, _, errors = cli("compile", "bad.scn", "--seeds", "0..50", "-o", "out.jsonl")
    assert (code, "division by zero" in errors, "with seed" in errors) == (1, True, True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bad.scn", "out.jsonl"]
    assert (tmp_path / "out.jsonl").read_text() == "precious"


def test_set_wins_over_a_file_and_text_stays_text(cli, tmp_path):
    (tmp_path / "p.scn").write_text(source('param n = 1\nparam on = false\nparam code = "x"\nparam more = [0]'))
    (tmp_path / "p.yaml").write_text("n: 2\nmore: [1, 2]\n")
    sets = ["--set", "n=3", "--set", "on=True", "--set", "code=100"]
    bundle = json.loads(cli("compile", "p.scn", "--params", "p.yaml", *sets, "--format", "json")[1])
    assert bundle["params"] == {"n": 3, "on": True, "code": "100", "more": [1, 2]}


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["missing.scn"], 1, "No such file"),
        (["."], 1, "cannot read"),
        ([DESK, "--set", "flakiness=2"], 1, "maximum"),
        ([DESK, "--set", "flakyness=0"], 1, "did you mean `flakiness`?"),
        ([DESK, "--params", "missing.yaml"], 1, "missing.yaml"),
        ([DESK, "-o", DESK], 1, "also an input"),
        ([DESK, "-o", "."], 1, "is a folder"),
        ([DESK, "--set", "flakiness"], 2, "NAME=VALUE"),
        ([DESK, "--seeds", "9..1"], 2, "such as 0..99"),
        ([DESK, "--seed", "1", "--seeds", "1..2"], 2, "not both"),
        ([DESK, "--seeds", "1..2", "--format", "text"], 2, "one prompt"),
    ],
)
def test_bad_input_gets_a_sentence_and_the_right_status(cli, arguments, code, words):
    status, out, errors = cli("compile", *arguments)
    assert (status, out) == (code, "")
    assert words in errors


def test_replay_exits_1_and_names_the_turn_that_an_edit_changed(cli, tmp_path):
    (tmp_path / "t.jsonl").write_text(solve(scenario.load(DESK, {"flakiness": 0}), 1).trace.to_json() + "\n")
    (tmp_path / "edited.scn").write_text(DESK.read_text().replace("http.gateway_timeout", "http.conflict"))
    assert cli("replay", "t.jsonl")[:2] == (0, "refund_desk, seed 1: the same, with reward 1\n")
    code, out, _ = cli("replay", "t.jsonl", "--scenario", "edited.scn")
    assert (code, "turn 2 differs" in out) == (1, True)


def test_compiling_imports_nothing_that_it_does_not_use():
    code = f"import sys, scenario; scenario.load({str(DESK)!r}).compile(); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "lark" in loaded
    assert not loaded & {"aiohttp", "asyncio", "jsonschema", "pydantic", "rich", "ruamel", "torch"}


@pytest.mark.parametrize("damage", ["a torn cache", "no folder"])
def test_the_cache_of_the_grammar_is_never_needed(tmp_path, monkeypatch, damage):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    command = [sys.executable, "-m", "scenario", "compile", DESK]
    if damage == "no folder":
        (tmp_path / "cache").write_text("a file")
    else:
        subprocess.run(command, check=True, capture_output=True)
        [kept] = (tmp_path / "cache" / "scenario").iterdir()
        kept.write_bytes(kept.read_bytes()[:5000])
    done = subprocess.run(command, check=True, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == (scenario.load(DESK).compile().system_prompt + "\n", "")
