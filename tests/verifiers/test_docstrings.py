import pytest

from scenario.adapters.verifiers import ScenarioEnv, ScenarioTaskset
from tests.support.docstrings import run_examples


@pytest.mark.parametrize("owner", [ScenarioEnv, ScenarioTaskset])
def test_the_examples_run(owner, tmp_path):
    run_examples(owner, tmp_path)
