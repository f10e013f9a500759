"""SkyRL-gym's own registry and base class, called in the order that SkyRL's generator calls them."""

import json

import pytest
import skyrl_gym
from skyrl_gym.envs.base_text_env import BaseTextEnv
from skyrl_gym.metrics import aggregate_for_environment

import scenario
from scenario.adapters.skyrl import ScenarioEnv
from tests.adapters import cases
from tests.adapters.cases import AWKWARD_CALL, SCHEMA, SECRET, vault_file, world, written
from tests.support.docstrings import run_examples
from tests.support.scripted import call


@pytest.fixture
def model(tmp_path, monkeypatch):
    """Runs the manual's recipe, and gives its world model's server."""
    monkeypatch.chdir(tmp_path)
    with world() as server:
        exec(cases.recipe("SkyRL-gym", addresses={8000: server.url}, page="text-interface"), {})
        yield server
    skyrl_gym.envs.deregister("refund_desk")


def play(texts, seed=7, config=None, **more):
    """Gives the environment, all that the policy was shown, and each step's reward."""
    with open("train.jsonl") as file:
        row = json.loads(file.readlines()[seed]) | more
    env = skyrl_gym.make(row.pop("env_class"), env_config=config or {}, extras={**row, "max_turns": 1})
    shown, _ = env.init(row["prompt"])
    steps = [env.step(text) for text in texts]
    env.close()
    assert [step["done"] for step in steps] == [False] * (len(texts) - 1) + [True]
    return env, shown + [said for step in steps for said in step["observations"]], [step["reward"] for step in steps]


def test_the_recipe_gives_a_right_reward_and_a_wrong_one(model):
    calls = [written(made) for made in cases.solution_calls(7)]
    right, shown, rewards = play([calls[0][:-20], *calls, "Done."])
    assert isinstance(right, BaseTextEnv) and rewards == [0.0] * (len(calls) + 1) + [1.0]
    assert "get_order" in shown[0]["content"] and "could not be read" in shown[2]["content"]
    wrong, _, rewards = play(["Done."])
    assert rewards == [0.0]
    metrics = aggregate_for_environment("refund_desk", [right.get_metrics(), wrong.get_metrics()])
    assert (metrics["scores/paid_back_once"], metrics["invalid"]) == (0.5, 0)
    assert [(trace.seed, trace.reward) for trace in scenario.read_traces("traces.jsonl")] == [(7, 1), (7, 0)]


def test_a_rows_params_and_whole_schemas_reach_the_policy_and_nothing_hidden(model, tmp_path):
    texts = [written(AWKWARD_CALL, call("reset", n=2)), "done"]
    _, shown, rewards = play(texts, config={"file": vault_file(tmp_path)}, params='{"size": 2}')
    assert rewards == [0, 1] and json.dumps(SCHEMA) in shown[0]["content"] and shown[1]["content"] == "Count to 2."
    assert '{"opened": 1}' in shown[2]["content"] and SECRET not in str(shown)


def test_an_outage_is_an_error_or_the_invalid_reward(model, tmp_path):
    config = {"file": vault_file(tmp_path), "model_options": {"retries": 0}}
    model.stop()
    with pytest.raises(scenario.SimulationError):
        play([written(AWKWARD_CALL)], config=config)
    env, _, rewards = play([written(AWKWARD_CALL)], config={**config, "invalid_reward": -1})
    assert (rewards, env.get_metrics()["invalid"]) == ([-1], 1)


def test_missing_settings_are_named():
    with pytest.raises(scenario.ScenarioError, match="no `seed`"):
        ScenarioEnv(extras={}, file=cases.REFUND_DESK)
    with pytest.raises(scenario.ScenarioError, match="give `file`"):
        ScenarioEnv(extras={"seed": 0})


def test_the_example_runs(tmp_path):
    run_examples(ScenarioEnv, tmp_path)
