import signal

import pytest

import scenario
from scenario import rollout
from tests.support.rollouts import (
    EPISODES,
    PARCELS,
    REFUND_DESK,
    identities,
    launch,
    locator,
    records,
    wait_for_lines,
    weigher,
)
from tests.support.scripted import source
from tests.support.server import StandIn, status


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.jsonl"


def test_a_run_killed_part_way_and_resumed_has_each_episode_once(out):
    command = ["rollout", REFUND_DESK, "--seeds", f"1..{EPISODES // 2}", "--group", 2, "-o", out]
    with launch(*command, "--concurrency", 64) as process:
        wait_for_lines(out, EPISODES // 4, process)
        process.send_signal(signal.SIGKILL)
    whole = out.read_bytes().rpartition(b"\n")[0]
    assert process.returncode == -signal.SIGKILL and whole.count(b"\n") < EPISODES - 1
    out.write_bytes(whole[:-100])

    with launch(*command, "--resume") as process:
        assert process.wait() == 0
    assert identities(out) == [(seed, member) for seed in range(1, EPISODES // 2 + 1) for member in (0, 1)]
    assert out.read_bytes().startswith(whole[:-100].rpartition(b"\n")[0])


@pytest.mark.parametrize(
    ("damage", "resumed"),
    [
        (lambda data: data, 3),
        (lambda data: data[:-1], 3),
        (lambda data: data[:-2], 2),
        (lambda data: data[:-50] + b"\n\n", 2),
        (lambda data: data + b"\0" * 64, 3),
        (lambda data: data[:9], 0),
        (lambda data: b"", 0),
        (lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"), 3),
    ],
)
def test_a_damaged_end_is_mended(out, damage, resumed):
    rollout(REFUND_DESK, range(-1, 2), out=out)
    out.write_bytes(damage(out.read_bytes()))
    summary = rollout(REFUND_DESK, range(-1, 4), out=out, resume=True)
    assert (summary.resumed, summary.episodes, summary.reward) == (resumed, 5, 1)
    assert [trace.seed for trace in summary.traces()] == [*range(-1, 4)]


def other_agent(messages, tools):
    return ""


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"seeds": range(1, 9)}, "member 0 of seed 0"),
        ({"group": 1}, "member 1 of seed 0"),
        ({"scenarios": REFUND_DESK}, "it is of test"),
        ({"scenarios": scenario.loads(PARCELS + "# edited")}, "has been edited"),
        ({"scenarios": scenario.loads(PARCELS, {"depot": 2})}, "its parameters are"),
        ({"agent": other_agent}, "its agent is solution, and this job's is other_agent"),
        ({"model": None}, "its model is locator, and this job's is none"),
        ({"model": lambda messages: ""}, "its model is locator"),
        ({"control": "prompted"}, "`control`"),
        ({"invalid_reward": 0}, "`invalid_reward`"),
    ],
)
def test_another_jobs_file_is_refused_and_left_alone(out, change, reason):
    job = {"scenarios": scenario.loads(PARCELS), "seeds": range(2), "group": 2, "model": locator, "out": out}
    rollout(**job, concurrency=1)
    out.write_bytes(before := out.read_bytes() + b'{"format":"sce')
    with pytest.raises(scenario.ScenarioError, match=rf"out.jsonl:\d: this episode is from another job: .*{reason}"):
        rollout(**job | change, resume=True)
    assert out.read_bytes() == before


def test_an_edited_data_file_makes_another_job(tmp_path, out):
    (tmp_path / "a.scn").write_text(source('let rows = load("rows.json")\nsolution { submit(rows) }'))
    (tmp_path / "rows.json").write_text("[1]")
    rollout(tmp_path / "a.scn", [0], out=out)
    (tmp_path / "rows.json").write_text("[2]")
    with pytest.raises(scenario.ScenarioError, match=r"rows\.json has been edited"):
        rollout(tmp_path / "a.scn", [0, 1], out=out, resume=True)


def test_a_server_may_move_but_not_change_its_model(out):
    def play(seeds, name, **options):
        with StandIn(weigher, models=[name]) as server:
            return rollout(scenario.loads(PARCELS), range(seeds), agent=server.url, out=out, resume=True, **options)

    play(1, "policy-1")
    assert play(2, "policy-1", agent_options={"timeout": 99}).resumed == 1
    with pytest.raises(scenario.ScenarioError, match="its agent is policy-1, and this job's is policy-2"):
        play(3, "policy-2")
    with pytest.raises(scenario.ScenarioError, match="sampling options"):
        play(3, "policy-1", agent_options={"temperature": 0})


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: b"my notes", "not JSON"),
        (lambda data: b'{"a": 1}\n', "not a trace"),
        (lambda data: data[:50] + b"\n" + data, "not JSON"),
        (lambda data: data + data, "an earlier line has this episode"),
    ],
)
def test_a_file_that_no_rollout_left_so_is_refused(out, damage, message):
    rollout(REFUND_DESK, [0], out=out)
    out.write_bytes(before := damage(out.read_bytes()))
    with pytest.raises(scenario.ScenarioError, match=message):
        rollout(REFUND_DESK, [0, 1], out=out, resume=True)
    assert out.read_bytes() == before


def test_a_file_is_overwritten_only_when_asked(out):
    out.write_text("precious")
    with pytest.raises(scenario.ScenarioError, match="exists: add --resume"):
        rollout(REFUND_DESK, [0], out=out)
    with pytest.raises(scenario.ScenarioError, match="no `solution`"):
        rollout(scenario.loads(source("")), [0], out=out, overwrite=True)
    assert out.read_text() == "precious"
    rollout(REFUND_DESK, [0], out=out, overwrite=True)
    assert identities(out) == [(0, 0)]


def test_two_runs_cannot_write_one_file(out):
    def second_run(summary):
        with pytest.raises(scenario.ScenarioError, match="Another rollout is writing"):
            rollout(REFUND_DESK, range(3), out=out, overwrite=True)

    rollout(REFUND_DESK, range(3), out=out, progress=second_run)
    assert len(records(out)) == 3


def test_invalid_episodes_are_played_again_only_when_asked(out):
    with StandIn(weigher) as server:
        server.queue(status(400), status(400))
        job = {"scenarios": scenario.loads(PARCELS), "seeds": range(5), "agent": server.url, "out": out}
        assert rollout(**job).invalid == rollout(**job, resume=True).invalid == 2
        summary = rollout(**job, resume=True, retry_invalid=True)
    assert (summary.resumed, summary.invalid, identities(out)) == (3, 0, [(seed, 0) for seed in range(5)])
