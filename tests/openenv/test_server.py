import asyncio
import shlex

import pytest
from openenv import GenericEnvClient
from openenv.core.mcp_client import MCPToolClient

import scenario
from scenario.adapters.session import INVALID
from tests.adapters import cases
from tests.adapters.cases import AWKWARD_CALL, SCHEMA, SECRET, served, vault_file, world
from tests.support.scripted import call


def sent(action):
    return {"type": "call_tool", "tool_name": action["name"], "arguments": action["arguments"]}


@pytest.fixture(scope="module")
def refund_desk():
    with world() as model:
        command = shlex.split(cases.recipe("OpenEnv", "sh", {8000: model.url}).replace("--port 8001", ""))
        assert command[:2] == ["scenario", "serve"]
        with served(*command[2:]) as server:
            yield server.url


@pytest.fixture(scope="module")
def vault(tmp_path_factory):
    with served(vault_file(tmp_path_factory.mktemp("vault")), "--openenv") as server:
        yield server.url


def test_the_recipe_runs_on_loopback(refund_desk, capsys):
    assert refund_desk.startswith("http://127.0.0.1:")
    exec(cases.recipe("OpenEnv", addresses={8001: refund_desk}), {})
    assert "\n0.0 {'paid_back_once': 0.0" in capsys.readouterr().out


def test_many_sessions_at_once_each_play_their_own_episode_to_the_reward(refund_desk):
    seeds = range(40)
    all_open = asyncio.Barrier(len(seeds))

    async def play(seed):
        async with GenericEnvClient(base_url=refund_desk) as client:
            await client.reset(seed=seed)
            await all_open.wait()
            actions = [*cases.solution_calls(seed), call("submit", reply="Refunded."), call("submit")]
            steps = [await client.step(sent(action)) for action in actions]
            return [(step.done, step.reward) for step in steps[-3:]]

    async def main():
        return await asyncio.gather(*map(play, seeds))

    assert asyncio.run(main()) == [[(False, None), (True, 1.0), (True, None)]] * len(seeds)


def test_schemas_arrive_whole_and_nothing_hidden_comes_before_the_end(vault):
    with GenericEnvClient(base_url=vault).sync() as client:
        tools = client.step({"type": "list_tools"}).observation["tools"]
        start = client.reset(seed=0, params={"size": 2})
        seen = str([tools, start, client.step(sent(call("reset"))), client.state()])
    assert (tools[0]["name"], tools[0]["input_schema"]) == ("github-create_issue", SCHEMA)
    assert start.observation["task"].startswith("Count to 2.") and start.observation["system"] == "Be brief."
    assert SECRET not in seen and "counted_right" not in seen


def test_the_tool_client_gets_the_observation_as_text(vault):
    with MCPToolClient(base_url=vault).sync() as client:
        assert client.reset(seed=0).observation.task.startswith("Count to 1.")
        assert client.list_tools()[0].input_schema == SCHEMA
        assert client.call_tool("reset", n=4)["result"] == {"data": '{"count": 4}', "is_error": False}


def test_the_text_of_an_authors_bug_stays_on_the_server_and_the_session_goes_on(vault):
    with GenericEnvClient(base_url=vault).sync() as client:
        client.reset(seed=0)
        with pytest.raises(RuntimeError, match=INVALID) as raised:
            client.step(sent(call("_buggy")))
        assert SECRET not in str(raised.value)
        client.reset(seed=0)
        assert client.step(sent(call("submit", reply="done"))).reward == 0.5


@pytest.mark.parametrize(
    ("given", "message"),
    [({"size": 2}, "takes only"), ({"seed": "7"}, "an integer"), ({"params": {"size": 99}}, "size")],
)
def test_a_wrong_reset_is_explained(vault, given, message):
    with GenericEnvClient(base_url=vault).sync() as client:
        with pytest.raises(RuntimeError, match=message):
            client.reset(**given)
        with pytest.raises(RuntimeError, match="call reset"):
            client.step(sent(call("reset")))


@pytest.mark.parametrize("scored", [False, True])
def test_a_killed_world_model_is_an_error_or_the_invalid_reward(tmp_path, scored):
    with world() as model:
        arguments = ["--openenv", "--model", model.url, "--model-option", "retries=0", "--trace", tmp_path / "t.jsonl"]
        with (
            served(vault_file(tmp_path), *arguments, *["--invalid-reward=-1"] * scored) as server,
            GenericEnvClient(base_url=server.url).sync() as client,
        ):
            client.reset(seed=0)
            assert client.step(sent(AWKWARD_CALL)).observation["result"]["data"] == '{"opened": 1}'
            model.stop()
            if scored:
                step = client.step(sent(AWKWARD_CALL))
                assert (step.done, step.reward, step.observation["metadata"]["invalid"]) == (True, -1, True)
            else:
                for action in (AWKWARD_CALL, call("submit", reply="done")):
                    with pytest.raises(RuntimeError, match=INVALID):
                        client.step(sent(action))
    (trace,) = scenario.read_traces(tmp_path / "t.jsonl")
    assert (trace.invalid, trace.reward) == (True, -1 if scored else None)
    assert server.returncode == 0
