import pytest

from scenario.core.intervals import clustered_share, wilson
from scenario.probes.bench.matches import match


@pytest.mark.parametrize(
    ("prediction", "truth", "expected"),
    [
        ('```json\n{"b": 2.0, "a": 1}\n```', '{"a": 1, "b": 2}', (True, True, 1)),
        ('{"a": true}', '{"a": 1}', (False, False, 0)),
        ('{"a": 1, "b": 3}', '{"a": 1, "b": 2}', (False, True, 0.5)),
        ('{"a": 1, "b": 3, "verdict": "perfect"}', '{"a": 1, "b": 2}', (False, False, 0.4)),
        ("[2, 1]", "[1, 2]", (False, True, 0)),
        ("[]", '[{"a": 1}]', (False, False, 0)),
        ("{}", "[]", (False, False, 0)),
        ("bo_wu_7", "ann_lee_12", (False, True, 0)),
        ("Error: no user", "Error: not found", (False, True, 0)),
        ("Done now", "Error: not found", (False, False, 0)),
        ("b c\na b", "a b\nb c", (False, None, 1)),
        ("root@a:~# ls \r\nx", "root@a:~# ls\nx\n", (True, True, 1)),
        ("<think>", "&lt;think>", (True, True, 1)),
        ("", "", (True, True, 1)),
    ],
)
def test_a_prediction_against_the_truth(prediction, truth, expected):
    assert match(prediction, truth) == expected


def test_rows_that_agree_within_an_episode_count_as_one():
    assert clustered_share([[1] * 10, [0] * 10] * 5)[1:] == pytest.approx(wilson(5, 10))
    assert clustered_share([[1, 0] * 5] * 10)[1:] == pytest.approx(wilson(50, 100))
    assert clustered_share([[]]) is None
