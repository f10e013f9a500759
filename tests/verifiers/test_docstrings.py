from scenario.adapters.verifiers import ScenarioTaskset
from tests.support.docstrings import run_examples


def test_the_tasksets_example_runs(tmp_path):
    run_examples(ScenarioTaskset, tmp_path)
