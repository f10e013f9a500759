"""Each cluster here is a new one on this machine, bound to loopback, with usage statistics off."""

import os
import signal
from pathlib import Path

import pytest

import scenario
from scenario import rollout
from scenario.core.functions import functions_in
from scenario.rollouts.cluster import joined
from tests.support.rollouts import EPISODES, PARCELS, REFUND_DESK, launch, locator, records, wait_for_lines, weigher
from tests.support.scripted import ROOT, source
from tests.support.server import StandIn
from tests.traces.samples import assert_whole, write_shop


def descendants(pid):
    """The command line of each process under this one."""
    found = {}
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in map(int, children.read_text().split()):
            found |= {child: Path(f"/proc/{child}/cmdline").read_text(), **descendants(child)}
    return found


def test_it_gives_the_same_records_though_a_worker_and_then_the_driver_are_killed(tmp_path):
    out, seeds = tmp_path / "ray.jsonl", f"1..{EPISODES // 2}"
    command = ["rollout", REFUND_DESK, "--seeds", seeds, "--group", 2, "-o", out, "--concurrency", 64, "--ray"]
    with launch(*command) as driver:
        wait_for_lines(out, EPISODES // 10, driver)
        under = descendants(driver.pid)
        assert not any("dashboard.py" in line for line in under.values())
        os.kill(next(pid for pid, line in under.items() if line.startswith("ray::Worker")), signal.SIGKILL)
        wait_for_lines(out, EPISODES // 2, driver)
        driver.kill()
    assert len(out.read_bytes().splitlines()) < EPISODES
    out.write_bytes(out.read_bytes()[:-100])

    with launch(*command, "--resume") as driver:
        wait_for_lines(out, EPISODES * 6 // 10, driver)
        for pid, line in descendants(driver.pid).items():
            if line.startswith("ray::Worker"):
                os.kill(pid, signal.SIGKILL)
        assert len(out.read_bytes().splitlines()) < EPISODES
        log = driver.stderr.read()
    assert driver.returncode == 0, log

    rollout(REFUND_DESK, seeds, group=2, out=tmp_path / "here.jsonl")
    assert sorted(out.read_bytes().splitlines()) == sorted((tmp_path / "here.jsonl").read_bytes().splitlines())


@pytest.fixture(scope="class")
def cluster():
    """One cluster for several rollouts, which find that this process has joined it."""
    with joined(None):
        yield


@pytest.mark.usefixtures("cluster")
class TestOnOneCluster:
    def test_it_is_on_loopback(self):
        import ray

        assert [node["NodeManagerAddress"] for node in ray.nodes()] == ["127.0.0.1"]

    def test_it_can_be_joined_by_its_address(self, tmp_path):
        import ray

        address = ray.get_runtime_context().gcs_address
        with launch("rollout", REFUND_DESK, "--ray", address, "--seeds", "0..9", "-o", tmp_path / "o") as driver:
            log = driver.stderr.read()
        assert driver.returncode == 0 and len(records(tmp_path / "o")) == 10, log

    def test_a_group_shares_a_servers_replies(self):
        with StandIn(lambda body: locator(body["messages"])) as server:
            summary = rollout(scenario.loads(PARCELS), range(20), group=3, model=server.url, ray=True)
        assert (summary.reward, summary.episodes, server.count, summary.shared_replies) == (1, 60, 20, 40)

    def test_a_server_or_a_closure_can_be_the_agent(self):
        with StandIn(weigher) as server:
            assert rollout(scenario.loads(PARCELS), range(4), agent=server.url, ray=True).reward == 1
        summary = rollout(scenario.loads(PARCELS), range(4), agent=lambda seen, _: seen[1]["content"], ray=True)
        assert summary.reward == 1

    def test_a_large_file_is_written_once_whichever_worker_sends_it(self, tmp_path, monkeypatch):
        monkeypatch.chdir(tmp_path)
        write_shop()
        rollout("shop.scn", range(20), out="out.jsonl", ray=True, concurrency=4)
        assert rollout("shop.scn", range(30), out="out.jsonl", ray=True, concurrency=4, resume=True).reward == 1
        assert_whole(30)

    def test_each_episode_has_its_own_service(self):
        bank = ROOT / "examples" / "bank"
        functions = functions_in(bank / "bank.py", ["Bank"])
        summary = rollout(bank / "bank.scn", range(6), group=2, functions=functions, ray=True)
        assert (summary.episodes, summary.reward) == (12, 1)

    def test_an_authors_bug_comes_back_as_itself(self):
        text = source("tool look() { return [][0] }\nsolution { look() }")
        with pytest.raises(scenario.EvaluationError, match="with seed 5"):
            rollout(scenario.loads(text), [5], ray=True)

    def test_an_episode_that_kills_every_worker_stops_the_run(self):
        with pytest.raises(scenario.ScenarioError, match="A Ray worker failed on refund_desk, near seed 3"):
            rollout(REFUND_DESK, [3], agent=lambda messages, tools: os._exit(1), ray=True, concurrency=1)

    def test_a_key_given_as_an_option_is_not_dropped_in_silence(self):
        with StandIn() as server, pytest.raises(scenario.ScenarioError, match="SCENARIO_API_KEY"):
            rollout(REFUND_DESK, [0], agent=server.url, agent_options={"api_key": "sk-123456789012"}, ray=True)
