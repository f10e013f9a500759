import json
from pathlib import Path

import pytest

import scenario
from tests.testing.commands import invoke

BANK = """scenario bank { domain: mcp }
param count = 3
each job in range(count)
hidden { done: null }
tool finish(n: int) { done = n }
task { prompt: f"Finish {job}." }
reward finished { score: done == job }
solution { finish(job) }
"""


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("bank.scn").write_text(BANK)
    Path("plain.scn").write_text(BANK.replace("bank", "plain").replace("each job in range(count)", "let job = 1"))


def test_compile_and_rollout_go_through_the_bank_that_the_parameters_give(capsys):
    for command in ("compile", "rollout"):
        code, out, _ = invoke(capsys, command, "bank.scn", "--seeds", "all", "--set", "count=4")
        assert (code, sorted(json.loads(line)["seed"] for line in out.splitlines())) == (0, [0, 1, 2, 3])


def test_check_and_test_reach_the_last_item_and_go_no_further(capsys):
    Path("bank.scn").write_text(f"{BANK}let risky = 1 // (job - 150)")
    for command in ("check", "test"):
        assert invoke(capsys, command, "bank.scn", "--seeds", "all")[0] == 0
    code, _, errors = invoke(capsys, "check", "bank.scn", "--seeds", "all", "--set", "count=151")
    assert code == 1 and "with seed 150" in errors
    code, out, _ = invoke(capsys, "test", "bank.scn", "--seeds", "all", "--only", "solution")
    assert "3 seeds" in out


def test_export_writes_each_task(capsys):
    code, out, _ = invoke(capsys, "export", "bank.scn", "--tasks", "--seeds", "all")
    assert code == 0 and [f"Finish {n}." in line for n, line in enumerate(out.splitlines())] == [True] * 3


@pytest.mark.parametrize(
    "command", ["check", "test bank.scn", "compile", "rollout bank.scn", "export --tasks", "probe --model hf:none"]
)
def test_a_scenario_with_no_each_has_no_all(capsys, command):
    code, out, errors = invoke(capsys, *command.split(), "plain.scn", "--seeds", "all")
    assert (code, out) == (1, "") and "plain.scn" in errors and "has no `each`" in errors


def test_in_a_mix_each_part_plays_its_own_bank_whole_and_resumes():
    Path("mix.yaml").write_text(
        "seeds: all\nscenarios:\n- {file: bank.scn, weight: 9, sweep: {count: [1, 3]}}\n"
        "- {file: bank.scn, params: {count: 2}}"
    )
    summary = scenario.rollout("mix.yaml", group=2, out="out.jsonl")
    played = sorted((trace.params["count"], trace.seed) for trace in summary.traces())
    assert played == sorted([(count, seed) for count in (1, 2, 3) for seed in range(count)] * 2)
    assert scenario.rollout("mix.yaml", "all", group=2, out="out.jsonl", resume=True).resumed == 12
    assert scenario.rollout("bank.scn", "all").episodes == 3


def test_more_combinations_than_can_be_played_are_refused(capsys):
    Path("bank.scn").write_text(BANK + "".join(f"each n{n} in range(1000)\n" for n in range(7)))
    code, _, errors = invoke(capsys, "compile", "bank.scn", "--seeds", "all")
    assert code == 1 and "too many combinations" in errors
