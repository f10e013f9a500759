"""`FILE.py:NAME` as a model."""

import pickle

import pytest

import scenario
from tests.support.scripted import call, started

CODE = """
def plain(messages):
    return "<predicted_observation>fine</predicted_observation>"

async def awaited(messages):
    return plain(messages)
"""


@pytest.fixture
def file(tmp_path):
    (tmp_path / "models.py").write_text(CODE)
    return tmp_path / "models.py"


@pytest.mark.parametrize("name", ["plain", "awaited"])
def test_it_answers_also_in_another_process(file, name):
    for model in (f"{file}:{name}", pickle.loads(pickle.dumps(scenario.world_model(f"{file}:{name}")))):
        env = started("tool t()", model)
        assert (env.step(call("t")).observation, env.trace.model) == ("fine", name)


def test_a_missing_function_is_named(file):
    with pytest.raises(scenario.ScenarioError, match="defines no function `plane`"):
        scenario.world_model(f"{file}:plane")
