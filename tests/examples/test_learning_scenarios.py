"""The learning benchmark's claim rests on sound scenarios, and on a test that shares nothing with the training."""

import pytest

import scenario
from scenario.api.inner import instance_of
from scenario.testing.suite import run_checks
from tests.support.scripted import ROOT

FILES = [ROOT / f"benchmarks/learning/scenarios/{name}.scn" for name in ("train", "test")]


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_it_passes_every_check(file):
    assert {result.status for result in run_checks(scenario.load(file), range(12))} == {"passed"}


def test_no_tool_and_no_wording_is_in_both():
    trained, tested = (
        {text.lower() for name in ("names", "successes", "outages") for text in values[name]}
        for values in (instance_of(scenario.load(file), 0).values for file in FILES)
    )
    assert (len(trained), len(tested), trained & tested) == (120, 60, set())
