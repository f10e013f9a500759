import scenario
from scenario.adapters.trl import dataset
from tests.support.scripted import source


def test_all_seeds_are_those_of_the_bank_that_the_rows_parameters_give():
    scn = scenario.loads(source("param count = 2\neach n in range(count)"))
    assert list(dataset(scn, "all", {"count": 3})["seed"]) == [0, 1, 2]
