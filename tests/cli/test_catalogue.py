"""A name in the catalogue works wherever a path does."""

import json
import pickle
import subprocess
import sys
from collections import Counter

import pytest

import scenario
from scenario_compiler.data import catalogue
from tests.support.scripted import ROOT, source
from tests.testing.commands import invoke

ONE = "std.catalogue.files_archive_old"
ALL = catalogue.families()


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def few(monkeypatch):
    """Two families of each split, since compiling them all is slow."""
    chosen = [one for split in ("train", "test") for one in [one for one in ALL if one.split == split][:2]]
    monkeypatch.setattr(catalogue, "families", lambda: chosen)
    return chosen


def test_the_splits_are_listed_and_share_no_family(capsys):
    def listed(*split):
        return [
            row["name"] for row in json.loads(invoke(capsys, "catalogue", *split, "--format", "json")[1])["families"]
        ]

    train, test = listed("train"), listed("test")
    assert train and test and len({*train, *test}) == len(train) + len(test) == len(listed())
    (line,) = [line for line in invoke(capsys, "catalogue")[1].splitlines() if line.startswith(f"{ONE} ")]
    assert line.split()[1:3] == ["train", "Move"]


def test_check_and_test_take_a_set_under_a_root(capsys, few):
    assert "4 files: 0 errors" in invoke(capsys, "check", "std.catalogue", "--seeds", "0", "--root", ".")[2]
    code, out, _ = invoke(capsys, "test", "std.catalogue.test", "--seeds", "0", "--root", ".", "--format", "json")
    assert code == 0
    assert {result["file"] for result in json.loads(out)["results"]} == {one.name for one in few[2:]}


def test_a_rollout_resumes_and_replays_and_names_no_folder(capsys, tmp_path, few):
    assert scenario.rollout(["std.catalogue.train", few[0].name], range(1), out="t.jsonl").reward == 1
    assert (
        invoke(capsys, "rollout", "std.catalogue", "--seeds", "0", "-o", "t.jsonl", "--resume", "--root", ".")[0] == 0
    )
    assert sorted(trace.file for trace in scenario.read_traces("t.jsonl")) == sorted(one.name for one in few)
    assert str(ROOT) not in (tmp_path / "t.jsonl").read_text()
    assert invoke(capsys, "replay", "t.jsonl")[0] == 0


def test_a_sets_families_share_its_weight_in_a_mix(tmp_path, few):
    (tmp_path / "mixes").mkdir()
    (tmp_path / "mixes" / "mix.yaml").write_text(
        f"params: {{difficulty: 1}}\nscenarios: [{{file: std.catalogue.train, weight: 2}}, {few[2].name}]"
    )
    traces = list(scenario.rollout("mixes/mix.yaml", range(12)).traces())
    assert sorted(trace.seed for trace in traces) == list(range(12))
    counts = Counter(trace.file for trace in traces)
    assert counts.keys() == {one.name for one in few[:3]} and all(3 <= count <= 5 for count in counts.values())
    assert {trace.params["difficulty"] for trace in traces} == {1}


def test_one_family_runs_loads_pickles_and_is_a_base(capsys):
    assert "Reward: 1" in invoke(capsys, "run", ONE, "--set", "difficulty=3")[1]
    task = pickle.loads(pickle.dumps(scenario.load(ONE, root="."))).env().reset(4).task
    assert scenario.load("std.catalogue.train.files_archive_old").env().reset(4).task == task
    assert scenario.loads(f"scenario mine {{}}\ninclude {ONE}").env().reset(4).task == task


def test_a_file_of_that_name_comes_first(tmp_path):
    for name in (ONE, "std.catalogue"):
        (tmp_path / name).write_text(source("solution { submit() }"))
        assert scenario.load(name).tools == []
        assert scenario.rollout(name, range(1)).episodes == 1


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("std.catalogue", r"is \d+ scenarios, and one is needed"),
        (ONE[:-1], f"did you mean `{ONE}`"),
        ("std.catalogue.test.files_archive_old", "neither a file nor in the catalogue"),
    ],
)
def test_a_name_that_is_not_one_family_is_explained(name, message):
    with pytest.raises(scenario.CompileError, match=message):
        scenario.load(name)


def test_pytest_collects_by_name():
    options = "-q", "-rA", "-p", "no:cacheprovider", "-p", "scenario.pytest_plugin", "--scenario-seeds", "0"
    done = subprocess.run([sys.executable, "-m", "pytest", *options, f"{ONE}::idle"], capture_output=True, text=True)
    assert f"PASSED {ONE}::idle" in done.stdout and "1 passed" in done.stdout


def test_a_familys_tasks_are_exported(capsys):
    code, out, _ = invoke(capsys, "export", ONE, "--tasks", "--seeds", "3")
    assert code == 0 and json.loads(out)["question"] == scenario.load(ONE).compile(3).task
