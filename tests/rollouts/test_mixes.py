import pytest

import scenario
from scenario import rollout
from tests.support.scripted import source


@pytest.fixture
def mix(tmp_path):
    (tmp_path / "easy.scn").write_text(source("param size = 1\nsolution { submit(size) }").replace("test", "easy"))
    hard = source("param size = 1\nparam noise = 0.0\nsolution { submit(size) }")
    (tmp_path / "hard.scn").write_text(hard.replace("test", "hard"))

    def write(text):
        (tmp_path / "mix.yaml").write_text(text)
        return tmp_path / "mix.yaml"

    return write


def test_each_seed_goes_to_one_scenario_by_weight_whatever_the_range(mix):
    path = mix("scenarios:\n- {file: easy.scn, weight: 3}\n- hard.scn\n- {file: hard.scn, weight: 0}")
    summary = rollout(path, range(400))
    chosen = {trace.seed: trace.scenario for trace in summary.traces()}
    assert sorted(chosen) == [*range(400)] and summary.planned == summary.episodes == 400
    assert abs(summary.scenarios["easy"].episodes - 300) <= 2
    assert all(chosen[trace.seed] == trace.scenario for trace in rollout(path, range(37, 60)).traces())


def test_a_sweep_plays_each_seed_at_every_combination_in_order(mix):
    path = mix("seeds: 0..1\ngroup: 2\nscenarios:\n- file: hard.scn\n  sweep: {size: [2, 1], noise: [0, 0.5]}")
    summary = rollout(path)
    labels = [f"hard size={size} noise={noise}" for size in (2, 1) for noise in (0.0, 0.5)]
    assert {label: tally.episodes for label, tally in summary.scenarios.items()} == dict.fromkeys(labels, 4)
    assert [trace.reply for trace in summary.traces()] == ["2"] * 8 + ["1"] * 8


def test_the_top_level_sets_only_the_scenarios_that_have_the_parameter(mix):
    path = mix(
        "params: {size: 7}\nsweep: {noise: [0.1, 0.2]}\nscenarios:\n- hard.scn\n- {file: easy.scn, params: {size: 3}}"
    )
    assert list(rollout(path, range(4)).scenarios) == ["hard size=7 noise=0.1", "hard size=7 noise=0.2", "easy size=3"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "mix.yaml"),
        ("- easy.scn", "is not a mix"),
        ("scenarios: []", "at `scenarios`"),
        ("scenario: [easy.scn]", "did you mean `scenarios`"),
        ("scenarios: [{file: easy.scn, wieght: 2}]", "entry 1, `wieght`: there is no such key; did you mean `weight`"),
        ("scenarios: [{file: easy.scn, weight: -1}]", "entry 1, `weight`"),
        ("scenarios: [{file: easy.scn, weight: 0}]", "every weight is 0"),
        ("scenarios: [{file: easy.scn, sweep: {size: 3}}]", "`size`: it should be a valid list"),
        ("scenarios: [{file: easy.scn, sweep: {size: []}}]", "swept over no values"),
        ("scenarios: [{file: easy.scn, sweep: {size: [1]}, params: {size: 2}}]", "both set and swept"),
        ("scenarios: [{file: easy.scn, sweep: {size: [1, 1]}}]", "given twice"),
        ("scenarios: [{file: easy.scn, params: {size: big}}]", "does not fit its type"),
        ("scenarios: [{file: easy.scn, params: {noise: 1}}]", "no parameter `noise`"),
        ("sweep: {sise: [1]}\nscenarios: [easy.scn]", "did you mean `size`"),
        ("seeds: 9..0\nscenarios: [easy.scn]", "mix.yaml: There are no seeds"),
        ("version: 2\nscenarios: [easy.scn]", "at `version`"),
        ("scenarios: [gone.scn]", "cannot read .*gone.scn"),
    ],
)
def test_a_fault_in_a_mix_is_named(mix, text, message):
    with pytest.raises(scenario.ScenarioError, match=message):
        rollout(mix(text), range(2))
