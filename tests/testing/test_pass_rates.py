"""`scenario test --agent`."""

import json
import shlex

import pytest

from benchmarks.curriculum import SKILL, quiz
from scenario.api.inner import program_of
from tests.support.rollouts import invoke
from tests.support.scripted import ROOT, source
from tests.support.server import StandIn, status

AGENT = f"{ROOT}/benchmarks/curriculum.py:policy"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name in SKILL:
        (tmp_path / f"{name}.scn").write_text(program_of(quiz(name)).source.text)
    return lambda *options: invoke(capsys, "test", *options)


def test_it_gives_each_pass_rate_and_names_the_scenarios_at_either_end(run):
    options = [".", "--agent", AGENT, "--set", "difficulty=2", "--seeds", "0..49", "--group", 2, "--only", "agent"]
    results = {one["file"]: one for one in json.loads(run(*options, "--format", "json").out)["results"]}
    weak = results["weak.scn"]
    assert weak["status"] == "passed" and weak["pass_rate"]["low"] < 0.5 < weak["pass_rate"]["high"] < 0.7
    assert results["hopeless.scn"]["pass_rate"]["verdict"] == "too hard"

    done = run(*options)
    named = "Too easy for this agent:\n  100%  mastered.scn\n  100%  strong.scn\n\n"
    named += "Too hard for this agent:\n    0%  hopeless"
    assert done.status == 0 and named in done.out and run(*options, "--strict").status == 1
    assert "difficulty=3" in results["strong.scn"]["message"] and "difficulty=1" in results["hopeless.scn"]["message"]
    again = run(*shlex.split(results["strong.scn"]["command"])[2:], "--format", "json")
    assert json.loads(again.out)["results"] == [results["strong.scn"]]


def test_the_other_checks_still_run_and_only_can_leave_the_agent_out(run):
    def checks(*options):
        done = run("weak.scn", "--seeds", "0..2", "--agent", AGENT, "--format", "json", *options)
        return [result["check"] for result in json.loads(done.out)["results"]]

    assert checks() == ["solution", "idle", "claim", "agent"] and checks("--only", "idle") == ["idle"]


def test_invalid_episodes_are_left_out_of_the_rate(run, tmp_path):
    (tmp_path / "a.py").write_text(
        "def act(messages, tools, rng):\n    return 'right' if rng.random() < 0.5 else 1 / 0"
    )
    done = run("weak.scn", "--agent", "a.py:act", "--only", "agent", "--seeds", "0..19")
    assert "too easy: passes 100%" in done.out and "of 20 episodes were invalid" in done.out


def test_a_server_that_is_down_fails_the_check_and_is_not_too_hard(run):
    with StandIn(lambda body: status(400)) as server:
        options = ["--agent", server.url, "--agent-option", "api_key=hush", "--agent-option", "temperature=1"]
        done = run("weak.scn", *options, "--only", "agent", "--seeds", "0..1")
    assert done.status == 1 and "no episode was valid" in done.out and "too hard" not in done.out.lower()
    assert "hush" not in done.out and "--agent-option temperature=1" in done.out


def test_a_partial_reward_passes_only_if_told_to(run, tmp_path):
    (tmp_path / "half.scn").write_text(source("reward r { score: 0.5 }"))
    (tmp_path / "none.scn").write_text(source(""))
    (tmp_path / "a.py").write_text("def act(messages, tools):\n    return ''")
    options = ["half.scn", "none.scn", "--agent", "a.py:act", "--only", "agent", "--seeds", "0..3"]
    assert "too hard: passes 0%" in run(*options).out
    done = run(*options, "--pass-reward", 0.5)
    assert "too easy" in done.out and "--pass-reward 0.5" in done.out and "no `reward` to pass" in done.out


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--only", "agent"], "needs --agent"), (["--group", 2], "needs --agent"), (["--agent", "gpt"], "names no agent")],
)
def test_a_slip_is_named_before_any_check(run, options, message):
    done = run("weak.scn", *options)
    assert done.status and message in done.err and not done.out
