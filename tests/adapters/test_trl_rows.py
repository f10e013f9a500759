"""The environment as TRL calls it. The real trainer is in tests/trl."""

import asyncio
import inspect

import pytest

import scenario
from scenario.adapters.trl import environment_factory
from tests.adapters.cases import AWKWARD_CALL, vault
from tests.support.scripted import source, tagged


def tools_of(environment):
    names = [name for name, _ in inspect.getmembers(type(environment), inspect.isfunction) if name[0] != "_"]
    tools = [getattr(environment, name) for name in names if name not in ("reset", "get_reward")]
    return {tool.__name__: tool for tool in tools}


def test_a_row_of_ones_own_gets_the_policy_and_a_separator(tmp_path):
    environment = environment_factory(vault(tmp_path))()
    text = environment.reset(seed=1, prompt=[{"role": "user", "content": "Hello."}], params={"size": 4, "other": None})
    assert text.startswith("\n\nBe brief.\n\nCount to 4.")


def test_a_row_needs_a_seed(tmp_path):
    with pytest.raises(scenario.ScenarioError, match="no `seed`"):
        environment_factory(vault(tmp_path))().reset()


def test_a_row_cannot_change_the_schemas_that_trl_has_read():
    scn = scenario.loads(source("param n = 1\ntool t(x: int = n) { return x }\nreward r { score: true }"))
    with pytest.raises(scenario.ScenarioError, match="schema"):
        environment_factory(scn)().reset(seed=0, params='{"n": 2}')


def test_a_scenario_with_no_reward_is_refused():
    with pytest.raises(scenario.ScenarioError, match="no `reward`"):
        environment_factory(scenario.loads(source("")))


def test_a_pooled_environment_forgets_an_invalid_episode(tmp_path):
    factory = environment_factory(vault(tmp_path), lambda messages: 1 / 0)
    environment = factory()
    environment.reset(seed=0)
    assert (
        asyncio.run(tools_of(environment)["github-create_issue"](**AWKWARD_CALL["arguments"])) == "The episode is over."
    )
    assert [asyncio.run(environment.get_reward()) for _ in range(2)] == [None, None] and environment.invalid
    environment.reset(seed=0)
    asyncio.run(tools_of(environment)["reset"]())
    assert (asyncio.run(environment.get_reward()), environment.invalid, factory.invalid_share) == (0.5, False, 0.5)


def test_a_batchs_calls_wait_for_the_world_model_together(tmp_path):
    all_asked = asyncio.Barrier(4)

    async def model(messages):
        await asyncio.wait_for(all_asked.wait(), 60)
        return tagged("ok")

    async def batch(factory):
        environments = [factory() for _ in range(4)]
        for seed, environment in enumerate(environments):
            environment.reset(seed=seed)
        tools = [tools_of(environment)["github-create_issue"] for environment in environments]
        assert all(map(inspect.iscoroutinefunction, tools))
        return await asyncio.gather(*(tool(**AWKWARD_CALL["arguments"]) for tool in tools))

    assert asyncio.run(batch(environment_factory(vault(tmp_path), model))) == ["ok"] * 4
