from scenario.adapters.trl import dataset
from tests.support.docstrings import run_examples


def test_the_datasets_example_runs(tmp_path):
    run_examples(dataset, tmp_path)
