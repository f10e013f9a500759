"""Each command and adapter plays a service, and closes it."""

import asyncio
import json
import runpy

import pytest
from typer.testing import CliRunner

import scenario
from scenario.adapters.gymnasium import ScenarioEnv
from scenario.adapters.trl import environment_factory
from scenario.cli import COMMANDS, build_app
from scenario.core.functions import namespace_of
from tests.runtime.services.banks import PAY, counted_bank, loaded, written
from tests.support.scripted import EXAMPLES, ROOT

app = build_app(COMMANDS)
LOST = 'perturb lost { on: pay, calls: 1, effect: lose_reply("504") }\ninvariant bank.balance() >= 0\n'
BINDING = "from tests.runtime.services.banks import Bank, counted_bank\nbank = counted_bank()\n"
MODEL = 'def model(messages):\n    return "<predicted_observation>504</predicted_observation>"\n'


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Gives a command's result, once it has closed each object that it made."""
    monkeypatch.chdir(tmp_path)
    written(tmp_path, LOST)

    def run(*words, more="", typed=None):
        (tmp_path / "own.py").write_text(BINDING + MODEL + more)
        result = CliRunner().invoke(app, [words[0], "bank.scn", "--functions", "own.py", *words[1:]], input=typed)
        made = namespace_of(str(tmp_path / "own.py"))["bank"].made
        assert made and [bank.closes for bank in made] == [1] * len(made), result.output
        return result

    return run


@pytest.mark.parametrize(
    "words", [["run"], ["test", "--seeds", "0..2"], ["probe", "--seeds", "0..1", "--model", "own.py:model"]]
)
def test_a_command_closes_what_it_starts(command, words):
    result = command(*words)
    assert result.exit_code == 0, result.output


def test_traces_are_read_with_nothing_bound(command, tmp_path):
    assert command("rollout", "--seeds", "0..1", "-o", "t.jsonl").exit_code == 0
    assert [json.loads(line)["reward"] for line in (tmp_path / "t.jsonl").read_text().splitlines()] == [1, 1]
    for words in (
        "check bank.scn",
        "compile bank.scn",
        "replay t.jsonl",
        "view t.jsonl -o t.html",
        "export t.jsonl --format chat -o c.jsonl",
    ):
        result = CliRunner().invoke(app, words.split())
        assert result.exit_code == 0, (words, result.output, result.exception)


def test_undo_works_or_says_why_not(command):
    result = command("play", typed="pay(amount=7)\n:undo\n")
    assert "cannot be undone" in result.output and "has no method `fork()`" in result.output


def test_undo_works_on_a_service_that_forks(command):
    forking = "bank.fork = lambda self: bank(self.balance())\n"
    result = command("play", more=forking, typed="pay(amount=7)\npay(amount=6)\n:undo\nbalance()\n:reset\nbalance()\n")
    assert result.exit_code == 0 and "43" in result.output and "37" not in result.output


def test_gymnasium_closes_an_episode_that_ends_and_one_that_does_not(tmp_path):
    bank = counted_bank()
    with ScenarioEnv(loaded(tmp_path, bank)) as env:
        env.reset(seed=0)
        env.step(PAY)
        assert env.step({"name": "submit", "arguments": {}})[1] == 1
        assert bank.made[0].closes == 1
        env.reset(seed=1)
    assert [made.closes for made in bank.made] == [1, 1]


def test_trl_closes_an_episode_when_it_takes_the_reward(tmp_path):
    bank = counted_bank()
    environment = environment_factory(loaded(tmp_path, bank))()
    environment.reset(seed=0)
    asyncio.run(environment.tool_000000(amount=10))
    assert (asyncio.run(environment.get_reward()), bank.made[0].closes) == (1, 1)


def test_the_readme_shows_the_example_whole_and_paying_twice_earns_nothing():
    source = (EXAMPLES / "bank" / "bank.scn").read_text("utf-8")
    assert source in (ROOT / "README.md").read_text("utf-8") and len(source.splitlines()) < 25
    bank = runpy.run_path(str(EXAMPLES / "bank" / "bank.py"))["Bank"]
    scn = scenario.load(EXAMPLES / "bank" / "bank.scn", functions={"Bank": bank})
    solved = next(trace for trace in scenario.rollout(scn, range(8)).traces() if trace.turns[0].fired)
    with scn.env() as env:
        env.reset(solved.seed)
        assert [env.step(solved.turns[0].action).failed for _ in range(2)] == [True, False]
        assert (solved.reward, env.submit().reward) == (1, 0)
