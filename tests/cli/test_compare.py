import gzip
import json
import re

import pytest

from scenario import rollout
from tests.support.rollouts import REFUND_DESK, invoke
from tests.support.scripted import ROOT


def line(seed, reward, scenario="shop", **more):
    return {"format": "scenario.trace", "version": 2, "scenario": scenario, "seed": seed, "reward": reward, **more}


@pytest.fixture
def compare(capsys, tmp_path):
    def run(a, b, *flags):
        for name, lines in (("a", a), ("b", b)):
            (tmp_path / name).write_text("".join(json.dumps(line) + "\n" for line in lines))
        return invoke(capsys, "compare", tmp_path / "a", tmp_path / "b", *flags)

    return run


def report(compare, a, b, *flags):
    return json.loads(compare(a, b, "--format", "json", *flags).out)


A = [line(0, 0), line(0, 0.5), line(1, 1), line(2, 1), line(3, 1), line(4, 1), line(6, None)]
B = [line(6, None), line(5, 1), line(3, 0, invalid=True), line(2, 1), line(1, 0.5, agent="new"), line(0, 1)]


def test_only_seeds_with_a_reward_on_both_sides_are_compared(compare):
    found = report(compare, A, B)
    assert (found["seeds"], found["better"], found["worse"]) == (3, 1, 1)
    assert [found["reward"][key] for key in ("a", "b", "difference")] == pytest.approx([0.75, 2.5 / 3, 0.25 / 3])
    assert found["reward"]["low"] < 0 < found["reward"]["high"] and found["pass_rate"]["difference"] == 0
    assert [(row["seed"], row["a"], row["b"]) for row in found["differing"]] == [(0, 0.25, 1), (1, 1, 0.5)]
    unmatched = {row["why"]: row["seeds"] for row in found["unmatched"]}
    assert unmatched == {"only_a": [4], "only_b": [5], "no_reward_b": [3], "no_reward_both": [6]}
    assert [found["b"][key] for key in ("episodes", "invalid", "unscored")] == [6, 1, 1]
    assert report(compare, A, B, "--pass-reward", 0.5)["pass_rate"]["difference"] == pytest.approx(0.5 / 3)


def test_the_text_says_the_same(compare):
    result = compare(A, B)
    assert result.status == 0 and re.search(r"shop +3 +reward +0.750 +0.833 +\+0.083 \(-0.\d+ to \+0.\d+\)", result.out)
    for said in ("1 invalid", "The agent differs: none → new, none", "seed 0: 0.250 → 1.000", "1 seed only in B (5)"):
        assert said in result.out


def test_a_long_list_is_cut_in_the_text_alone(compare):
    a, b = ([line(seed, reward) for seed in range(25)] for reward in (0, 1))
    assert "and 15 more" in compare(a, b).out and len(report(compare, a, b)["differing"]) == 25


def test_sweeps_and_ablations_pair_only_with_their_like(compare):
    off = {"options": {"without": ["outage"]}}
    a = [line(0, 0, params={"n": 1}), line(0, 1, params={"n": 2}), line(0, 1, params={"n": 1}, **off)]
    b = [line(0, 0, params={"n": 3}), line(0, 1, params={"n": 1}), line(0, 1, "bank")]
    found = report(compare, a, b)
    assert [(row["scenario"], row["reward"]["difference"]) for row in found["scenarios"]] == [("shop n=1", 1)]
    assert [row["scenario"] for row in found["unmatched"]] == [
        "shop n=2",
        "shop n=1 without outage",
        "shop n=3",
        "bank",
    ]


def test_one_setting_on_each_side_pairs_and_what_changed_is_shown(compare):
    a, b = line(0, 1, params={"n": 1}, file="a.scn", source="a"), line(0, 0, params={"n": 2}, file="b.scn", source="b")
    [row] = report(compare, [a], [b])["scenarios"]
    assert (row["scenario"], list(row["changed"])) == ("shop n=1 → shop n=2", ["source"])


def test_two_files_that_share_a_name_stay_apart(compare):
    a = [line(0, 0, file="x.scn"), line(0, 1, file="y.scn")]
    found = report(compare, a, a[::-1])
    assert [row["scenario"] for row in found["scenarios"]] == ["shop (x.scn)", "shop (y.scn)"] and not found[
        "differing"
    ]


def test_a_scenario_with_no_seed_in_common_has_no_figure(compare):
    a, b = [line(0, 1), line(0, 1, "bank")], [line(0, 1), line(1, 1, "bank")]
    assert re.search(r"bank +0 +reward +- +- +-\n(.*\n)*All +1 ", compare(a, b).out)


def test_a_version_1_rollout_compares_with_todays(capsys, tmp_path):
    stored = gzip.decompress((ROOT / "tests/release/stored/traces.jsonl.gz").read_bytes())
    (tmp_path / "old").write_bytes(stored)
    old = [row for row in map(json.loads, stored.splitlines()) if row["scenario"] == "refund_desk"]
    assert {row["version"] for row in old} == {1}
    rollout(REFUND_DESK, [1, 2], out=tmp_path / "new")
    found = json.loads(invoke(capsys, "compare", tmp_path / "old", tmp_path / "new", "--format", "json").out)
    assert [(row["seed"], row["a"], row["b"]) for row in found["differing"]] == [(2, 0, 1), (1, 0.25, 1)]


def test_a_name_cannot_move_the_cursor(compare):
    assert "\x1b" not in compare([line(0, 0, "a\x1b[2J")], [line(0, 1, "a\x1b[2J")]).out


@pytest.mark.parametrize(
    ("b", "flags", "message"),
    [
        ([], [], "b holds no trace"),
        ([{"messages": []}], [], "b:1: this is not a trace"),
        ([line(9, 1)], [], r"a has shop \(seeds 0 to 6; 6 of 7 episodes scored\), and .*b has shop \(seeds 9 to 9"),
        ([line(0, 7)], [], "b: seed 0 of shop has the reward 7.0"),
        (B, ["--pass-reward", 0], "above 0"),
    ],
)
def test_what_cannot_be_compared_is_refused(compare, b, flags, message):
    result = compare(A, b, *flags)
    assert (result.status, result.out) == (1, "") and re.search(message, result.err)
