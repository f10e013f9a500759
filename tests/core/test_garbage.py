import gc

import pytest

from scenario.core.garbage import collecting_rarely


@pytest.fixture(autouse=True)
def threshold_put_back():
    before = gc.get_threshold()
    yield
    gc.set_threshold(*before)


@pytest.mark.parametrize(("own", "during"), [(700, 50_000), (0, 0), (90_000, 90_000)])
def test_the_threshold_is_raised_until_the_last_holder_leaves(own, during):
    gc.set_threshold(own)
    first, second = collecting_rarely(), collecting_rarely()
    first.__enter__()
    with second:
        first.__exit__(None, None, None)
        assert gc.get_threshold()[0] == during
    assert gc.get_threshold()[0] == own


def test_a_threshold_that_the_user_sets_meanwhile_stays():
    with collecting_rarely():
        gc.set_threshold(123)
    assert gc.get_threshold()[0] == 123
