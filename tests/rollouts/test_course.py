"""A curriculum in a rollout."""

import asyncio
import random
import signal

import pytest

import scenario
from benchmarks.curriculum import SKILL, alike_share, policy, quiz, uniform
from scenario import Curriculum, ScenarioError, rollout
from scenario.api.inner import program_of
from tests.support.rollouts import invoke, launch, records, wait_for_lines
from tests.support.scripted import EXAMPLES, ROOT

AGENT = f"{ROOT}/benchmarks/curriculum.py:policy"


def two():
    return Curriculum([quiz("strong"), quiz("weak")])


def played(traces):
    return sorted((t.seed, t.member, t.scenario, t.params["difficulty"], t.reward) for t in traces)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("strong", "weak"):
        (tmp_path / f"{name}.scn").write_text(program_of(quiz(name)).source.text)
    (tmp_path / "mix.yaml").write_text("seeds: 0..299\ngroup: 4\nscenarios: [strong.scn, {file: weak.scn, weight: 2}]")
    return tmp_path


def test_it_finds_the_policys_levels_and_wastes_fewer_groups_than_uniform_sampling():
    curriculum = Curriculum([quiz(name) for name in SKILL])
    summary = rollout(curriculum, range(300), group=8, agent=policy)
    assert summary.episodes == summary.planned == 2400
    assert [curriculum.standings[name].level for name in ("strong", "weak", "hopeless")] == [4, 2, 1]
    assert sum(standing.groups for standing in curriculum.standings.values()) == 300
    assert summary.scenarios["weak difficulty=2"].reward == pytest.approx(0.5, abs=0.1)
    assert alike_share(summary.traces()) < 0.6 < 0.8 < alike_share(uniform(range(60)))


def test_the_order_in_which_episodes_end_changes_nothing():
    pauses = random.Random(0)

    async def erratic(messages, tools, rng):
        await asyncio.sleep(pauses.random() ** 4 / 30)
        return policy(messages, tools, rng)

    one, other = two(), two()
    in_order = list(rollout(one, range(120), group=4, agent=policy, concurrency=1).traces())
    shuffled = list(rollout(other, range(120), group=4, agent=erratic).traces())
    assert [t.seed for t in in_order] != [t.seed for t in shuffled]
    assert played(in_order) == played(shuffled) and one.state_dict() == other.state_dict()
    assert max(t.params["difficulty"] for t in shuffled) > 2


def test_a_killed_run_resumes_to_the_episodes_of_an_unbroken_one(folder, capsys):
    out = folder / "out.jsonl"
    command = ["rollout", "mix.yaml", "--curriculum", "--curriculum-option", "seed=5", "--agent", AGENT, "-o", out]
    with launch(*command, "--concurrency", 8) as process:
        wait_for_lines(out, 300, process)
        process.send_signal(signal.SIGKILL)
    out.write_bytes(out.read_bytes()[:-50])
    assert out.read_bytes().count(b"\n") < 1199

    resumed = invoke(capsys, *command, "--resume")
    curriculum = Curriculum("mix.yaml", seed=5)
    assert played(scenario.read_traces(out)) == played(rollout(curriculum, agent=policy).traces())
    level, _, share, groups = curriculum.standings["weak"]
    (row,) = [line.split() for line in resumed.err.partition("Curriculum")[2].splitlines() if line.startswith("weak")]
    assert (resumed.status, row[1], row[3:]) == (0, str(level), [f"{share:.1%}", str(groups)])


def test_an_interrupted_run_leaves_the_curriculum_as_it_was_for_the_resume(tmp_path):
    def stop(summary):
        if summary.episodes > 200:
            raise KeyboardInterrupt

    curriculum, unbroken, job = two(), two(), {"seeds": range(100), "group": 4, "agent": policy}
    with pytest.raises(KeyboardInterrupt):
        rollout(curriculum, **job, out=tmp_path / "out", progress=stop)
    assert rollout(curriculum, **job, out=tmp_path / "out", resume=True).resumed > 200
    rollout(unbroken, **job)
    assert curriculum.state_dict() == unbroken.state_dict()


def test_an_outage_is_no_failure_and_its_episodes_can_be_played_again(tmp_path):
    is_down = True

    def flaky(messages, tools, rng):
        if is_down and rng.random() < 0.5:
            raise ConnectionError
        return "right"

    job = {"seeds": range(80), "group": 4, "agent": flaky, "invalid_reward": 0, "out": tmp_path / "out"}
    curriculum = Curriculum(quiz("one"))
    before = rollout(curriculum, **job)
    kept = played(trace for trace in before.traces() if not trace.invalid)
    assert before.invalid > 100 and curriculum.standings["one"].level > 2
    is_down = False
    after = rollout(Curriculum(quiz("one")), **job, resume=True, retry_invalid=True)
    episodes = played(after.traces())
    assert (after.invalid, len(episodes)) == (0, 320) and set(kept) < set(episodes)
    assert len({(seed, level) for seed, _, _, level, _ in episodes}) == 80


def test_a_file_with_a_seed_at_two_levels_is_another_jobs(tmp_path):
    job = {"seeds": range(2), "agent": policy, "out": tmp_path / "out"}
    rollout([quiz("weak", {"difficulty": level}) for level in (1, 2)], **job)
    with pytest.raises(ScenarioError, match="at another level"):
        rollout(two(), **job, resume=True)
    assert len(records(tmp_path / "out")) == 4


def test_an_authors_bug_stops_the_run():
    scn = scenario.loads(program_of(quiz("one")).source.text + "\nreward bug { score: 1 / (2 - difficulty) }")
    with pytest.raises(scenario.EvaluationError):
        rollout(Curriculum(scn), range(200), group=4, agent=lambda messages, tools: "right")


def test_it_plays_the_catalogue_and_a_world(tmp_path, capsys):
    paths = ["std.catalogue.train", EXAMPLES / "deep_search.scn"]
    done = invoke(capsys, "rollout", *paths, "--curriculum", "--seeds", "0..5", "-o", tmp_path / "out")
    found = records(tmp_path / "out")
    assert done.status == 0 and len({record["scenario"] for record in found}) > 1
    assert [(record["params"]["difficulty"], record["reward"]) for record in found] == [(1, 1)] * 6


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--curriculum-option", "seed=1"], "it needs --curriculum"),
        (["--curriculum", "--curriculum-option", "goal=1"], "seed, parameter, levels, target"),
        (["--curriculum", "--curriculum-option", "levels=[1,7]"], "does not fit its type"),
        (["--curriculum", "--seeds", "all"], "give a range"),
        (["--curriculum", "--ablate"], "cannot be ablated"),
        (["--curriculum", "-o", "mix.yaml", "--overwrite"], "also an input"),
    ],
)
def test_a_slip_on_the_command_line_is_named(folder, capsys, options, message):
    done = invoke(capsys, "rollout", "mix.yaml", "--agent", AGENT, *options)
    assert done.status and message in " ".join(done.err.replace("│", "").split())


def test_python_does_not_overwrite_the_curriculums_mix(folder):
    with pytest.raises(ScenarioError, match="also an input"):
        rollout(Curriculum("mix.yaml"), agent=policy, out="mix.yaml", overwrite=True)
