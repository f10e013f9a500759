"""The estimators against brute force, and the intervals against the truth that they should cover."""

import itertools
import math
import random
import tracemalloc
from statistics import fmean

import pytest

from scenario.rollouts.scores import Scores, all_pass, any_passes, by_seed, difference, pass_rate, passes


def table(groups):
    scores = Scores()
    for seed, rewards in groups.items() if isinstance(groups, dict) else enumerate(groups):
        for reward in rewards:
            scores.add(seed, reward)
    return scores


@pytest.mark.parametrize("episodes", range(1, 8))
def test_the_estimators_count_the_subsets(episodes):
    for passed, k in itertools.product(range(episodes + 1), range(1, episodes + 1)):
        subsets = list(itertools.combinations([n < passed for n in range(episodes)], k))
        assert any_passes(episodes, passed, k) == pytest.approx(fmean(map(any, subsets)))
        assert all_pass(episodes, passed, k) == pytest.approx(fmean(map(all, subsets)))


@pytest.mark.parametrize(("chance", "k"), [(0.1, 1), (0.3, 2), (0.8, 3), (0.5, 5)])
def test_they_are_unbiased(chance, k):
    odds = [math.comb(5, passed) * chance**passed * (1 - chance) ** (5 - passed) for passed in range(6)]
    assert sum(odd * any_passes(5, n, k) for n, odd in enumerate(odds)) == pytest.approx(1 - (1 - chance) ** k)
    assert sum(odd * all_pass(5, n, k) for n, odd in enumerate(odds)) == pytest.approx(chance**k)


def test_a_group_of_thousands_does_not_overflow():
    assert any_passes(5000, 1, 2500) == 0.5


def test_any_seed_and_reward_come_back_as_they_went_in():
    groups = {-7: [0.1 + 0.2], 0: [0.0, 1.0], 61: [1e-12], 2**80: [1 / 3]}
    assert {seed: found[0] for seed, found in by_seed([table(groups)])} == groups


def test_a_seed_with_too_few_rewards_is_left_out_and_not_failed():
    scores = table([[1.0, 1.0], [1.0, None], [None, None]])
    assert [pass_rate([scores], all_pass, k, 1)[::3] for k in (1, 2)] == [(1, 2), (1, 1)]
    assert pass_rate([scores], all_pass, 3, 1) is None


def test_rounding_does_not_fail_a_reward_and_0_never_passes():
    assert passes(0.1 + 0.7, 0.8) and not passes(0.999) and not passes(0.0, 1e-12)


def test_a_difference_weighs_each_seed_once_and_needs_both_sides():
    before, after = table([[0.0, 0.0, 0.0], [0.5], [1.0], [None]]), table([[1.0], [0.0, 1.0], [None], [1.0], [1.0]])
    assert difference([(before, after)])[::3] == (0.5, 2)
    assert difference([(before, Scores())]) is None


def test_pairs_that_all_agree_still_leave_doubt():
    few, many = (difference([(table([[1.0]] * seeds),) * 2]) for seeds in (5, 500))
    assert few.low < many.low < 0 < many.high < few.high


def test_a_seed_that_many_settings_repeat_is_not_new_evidence():
    before, after = table([[0.0]] * 20), table([[float(seed % 2)] for seed in range(20)])
    assert difference([(before, after)] * 10) == pytest.approx(difference([(before, after)]))
    assert pass_rate([after] * 10, all_pass, 1, 1) == pytest.approx(pass_rate([after], all_pass, 1, 1))


@pytest.mark.parametrize("seeds", [10, 30])
@pytest.mark.parametrize(("gain", "loss"), [(0.02, 0), (0.1, 0.1), (0.3, 0.05), (0.5, 0.4), (0.8, 0)])
def test_the_interval_of_a_difference_covers_the_truth(seeds, gain, loss):
    """Exactly, by the chance of each count of seeds that gain and that lose."""
    covered = 0
    for up, down in ((n, m) for n in range(seeds + 1) for m in range(seeds + 1 - n)):
        ways, same = math.comb(seeds, up) * math.comb(seeds - up, down), seeds - up - down
        if (odds := ways * gain**up * loss**down * (1 - gain - loss) ** same) > 1e-6:
            before, after = [[0.0]] * up + [[1.0]] * (down + same), [[1.0]] * up + [[0.0]] * down + [[1.0]] * same
            found = difference([(table(before), table(after))])
            covered += odds * (found.low <= gain - loss <= found.high)
    assert covered >= 0.93


@pytest.mark.parametrize("scenarios", [1, 4])
@pytest.mark.parametrize(("a", "b"), [(0.3, 0.3), (2, 5)])
def test_the_intervals_of_pass_rates_cover_the_truth(scenarios, a, b):
    """Each seed has a chance of passing from Beta(a, b), which all the scenarios share."""
    dice, runs, covered = random.Random(0), 1000, [0, 0]
    truths = [1 - b * (b + 1) / (a + b) / (a + b + 1), a * (a + 1) / (a + b) / (a + b + 1)]
    for _ in range(runs):
        chances = [dice.betavariate(a, b) for _ in range(30)]
        tables = [table([[float(dice.random() < p) for _ in range(3)] for p in chances]) for _ in range(scenarios)]
        for at, rate in enumerate((any_passes, all_pass)):
            found = pass_rate(tables, rate, 2, 1)
            covered[at] += found.low <= truths[at] <= found.high
            assert found.high - found.low < 0.35
    assert min(covered) / runs >= 0.93


def test_keeping_and_reading_rewards_takes_a_few_bytes_each():
    tracemalloc.start()
    try:
        scores = table([seed % 2 / 1] for seed in range(10_000))
        assert pass_rate([scores], all_pass, 1, 1).value == 0.5
        assert tracemalloc.get_traced_memory()[1] < 30 * 10_000
    finally:
        tracemalloc.stop()
