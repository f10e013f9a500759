import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env

import scenario
from scenario.adapters.gymnasium import ScenarioEnv
from tests.adapters.cases import AWKWARD_CALL, REFUND_DESK, SCHEMA, SECRET, recipe, solution_calls, vault, world
from tests.support.scripted import call, source


def test_check_env_passes_with_no_warning(recwarn):
    scn = scenario.load(REFUND_DESK)
    spec = gymnasium.envs.registration.EnvSpec("RefundDesk-v0", lambda: ScenarioEnv(scn))
    check_env(gymnasium.make(spec).unwrapped)  # Only with a spec does it check that a seed repeats.
    assert not recwarn.list


def test_the_solution_earns_the_reward_on_the_last_step():
    env = ScenarioEnv(scenario.load(REFUND_DESK))
    task, _ = env.reset(seed=7)
    assert task.startswith(scenario.load(REFUND_DESK).compile(7).task)
    assert {env.step(action)[1:4] for action in solution_calls(7)} == {(0.0, False, False)}
    assert env.step(call("submit", reply="Refunded."))[1:4] == (1.0, True, False)
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(call("submit"))


def test_running_out_of_turns_truncates_with_the_reward_and_nothing_hidden_comes_before(tmp_path):
    env = ScenarioEnv(vault(tmp_path))
    seen = [env.reset(seed=0, options={"params": {"size": 3}}), env.step(call("reset")), env.step(call("reset"))]
    assert seen[0][1]["tools"][0]["function"]["parameters"] == SCHEMA and seen[0][1]["system"] == "Be brief."
    assert SECRET not in str(seen) and "counted_right" not in str(seen)
    info = {"failed": False, "invalid": False, "scores": {"counted_right": 1.0, "said_done": 0.0}}
    assert env.step(call("reset")) == ('{"count": 3}', 0.5, False, True, info)


def test_the_first_screen_is_in_the_first_observation():
    env = ScenarioEnv(scenario.loads(source('task { prompt: "Look." }', "terminal", start="me@box:~$ ")))
    assert env.reset(seed=0)[0].endswith("\n\nme@box:~$ ")


def test_parameters_given_in_the_wrong_place_are_refused(tmp_path):
    with pytest.raises(scenario.ScenarioError, match="no option `size`"):
        ScenarioEnv(vault(tmp_path)).reset(options={"size": 3})


def test_a_killed_world_model_is_an_error_or_the_invalid_reward(tmp_path):
    with world() as server, scenario.world_model(server.url, retries=0) as model:
        strict, scored = (ScenarioEnv(vault(tmp_path), model, invalid_reward=reward) for reward in (None, -1))
        for env in (strict, scored):
            env.reset(seed=0)
            assert env.step(AWKWARD_CALL)[0] == '{"opened": 1}'
        server.stop()
        with pytest.raises(scenario.SimulationError):
            strict.step(AWKWARD_CALL)
        info = {"failed": True, "invalid": True, "scores": {}}
        assert scored.step(AWKWARD_CALL) == ("The episode is over.", -1.0, True, False, info)
        assert strict.trace.invalid and scored.trace.invalid


def test_it_runs_in_a_vector(tmp_path):
    scn = vault(tmp_path)
    envs = gymnasium.vector.SyncVectorEnv([lambda: ScenarioEnv(scn)] * 2)
    envs.reset(seed=0)
    _, rewards, terminated, _, _ = envs.step((call("reset"), call("submit", reply="done")))
    assert (rewards.tolist(), terminated.tolist()) == ([0.0, 0.5], [False, True])


def test_the_recipe(capsys):
    with world() as server:
        exec(recipe("Gymnasium", addresses={8000: server.url}), {})
    assert capsys.readouterr().out.startswith("0.0 {'paid_back_once': 0.0")
