"""Services that are MCP servers. tests/mcp_memory has one that others wrote."""

import asyncio
import logging
import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
import uvicorn
from mcp.server import MCPServer

import scenario
from scenario.runtime.services.mcp.connection import Connection
from tests.runtime.services.banks import BALANCE, PAY, SOURCE, TOOLS, loaded, written

COMMAND = [sys.executable, "-S", str(Path(__file__).with_name("server.py")), "{opening}"]
KEY = "sk-4f9a8b7c6d"


@pytest.fixture
def pids(tmp_path):
    """Where the servers sign in. None of them may outlive the test."""
    (folder := tmp_path / "pids").mkdir()
    yield folder
    for path in folder.iterdir():
        with pytest.raises(ProcessLookupError):
            os.kill(int(path.name), 0)


def served(pids, **options):
    return scenario.mcp_service(COMMAND, env={"PIDS": pids, "API_KEY": KEY}, **options)


def test_it_reads_pages_of_tools_text_structure_and_errors(tmp_path, pids):
    assert [tool["name"] for tool in served(pids).list_tools(opening=1)] == ["pay", "balance", "state", "read"]
    scn = pickle.loads(pickle.dumps(loaded(tmp_path, served(pids), tools={**TOOLS, "state": {}})))
    with scn.env() as env:
        env.reset(0)
        steps = [env.step(action) for action in (PAY, {"name": "pay", "arguments": {"amount": 99}}, {"name": "state"})]
        assert [(step.observation, step.failed) for step in steps] == [
            ("Paid.", False),
            ("not enough money", True),
            ('{"balance": 40}', False),
        ]
        with pytest.raises(scenario.ScenarioError, match="an MCP server cannot be copied"):
            env.fork()
        assert env.submit().reward == 1


def test_a_server_killed_in_mid_call_voids_its_episode_alone(tmp_path, pids):
    source = SOURCE.replace("opening: 50", "opening: n") + "each n in [50, 50, 13, 50]"
    traces = sorted(scenario.rollout(loaded(tmp_path, served(pids), source=source), range(4)).traces(), key=seed_of)
    assert [(trace.reward, trace.fault) for trace in traces] == [(1, None), (1, None), (None, "service"), (1, None)]
    assert traces[2].error.endswith("Its standard error:\nledger is corrupt, key [secret]")
    assert not any(KEY in trace.to_json() for trace in traces)
    assert len(list(pids.iterdir())) == 4


def seed_of(trace):
    return trace.seed


def test_a_rollout_keeps_to_the_limit(tmp_path, pids):
    traces = list(scenario.rollout(loaded(tmp_path, served(pids, limit=2)), range(8)).traces())
    assert [trace.reward for trace in traces] == [1] * 8
    assert max(int(path.read_text()) for path in pids.iterdir()) <= 2


def test_same_state_needs_no_second_place(tmp_path, pids):
    source = SOURCE.replace("score: bank.state().balance == 40", f"score: same_state([{PAY}])")
    traces = scenario.rollout(loaded(tmp_path, served(pids, limit=1), source=source), range(2)).traces()
    assert [(trace.reward, scenario.replay(trace).reward) for trace in traces] == [(1, 1)] * 2


def test_a_start_gives_up_on_places_that_no_one_uses(tmp_path, pids):
    scn = loaded(
        tmp_path, served(pids, limit=1), "param wait = 60.0", source=SOURCE.replace("errors:", "timeout: wait, errors:")
    )
    with scn.env() as first, scn.env() as second:
        first.reset(0)
        with pytest.raises(scenario.SimulationError, match="raise `limit`"):
            second.reset(0, {"wait": 0.05})


def test_each_episode_has_a_folder_with_its_files(tmp_path, pids):
    source = SOURCE.replace("opening: 50", 'opening: 50, files: {[path]: "hello"}') + 'param path = "a/b.txt"'
    with loaded(tmp_path, served(pids, cwd="{folder}"), source=source, tools={**TOOLS, "read": {}}).env() as env:
        env.reset(0)
        assert env.step({"name": "read"}).observation == "hello [secret]"
        with pytest.raises(scenario.SimulationError, match="not inside the episode's folder"):
            env.reset(0, {"path": "../b.txt"})


@pytest.mark.parametrize(
    ("command", "tools", "message"),
    [
        (["no-such-program", "{opening}"], TOOLS, "there is no program `no-such-program`"),
        (COMMAND[:-1], TOOLS, "has no `{opening}` for `opening`"),
        ([*COMMAND, "--rate={rate}"], TOOLS, "needs `rate`"),
        (COMMAND, {**TOOLS, "refund": {}}, "has no tool `refund`"),
    ],
)
def test_a_server_that_does_not_suit_stops_a_rollout(tmp_path, pids, command, tools, message):
    with pytest.raises(scenario.CompileError, match=message):
        scenario.rollout(loaded(tmp_path, scenario.mcp_service(command, env={"PIDS": pids}), tools=tools), range(3))


def test_a_close_that_is_cancelled_still_waits_for_the_process(pids):
    """One episode's error cancels a rollout's others, which may be closing their own servers just then."""

    async def cancel_while_closing():
        connection = Connection(served(pids)._launch, {"opening": 1}, lambda: None)
        await connection.tools()
        closing = asyncio.create_task(connection.close())
        await asyncio.sleep(0)
        closing.cancel()
        with pytest.raises(asyncio.CancelledError):
            await closing
        (signed_in,) = pids.iterdir()
        with pytest.raises(ProcessLookupError):
            os.kill(int(signed_in.name), 0)

    asyncio.run(cancel_while_closing())


def test_a_server_that_cannot_start_says_why(tmp_path):
    command = [sys.executable, "-S", "-c", "import sys; sys.exit('no database')", "{opening}"]
    with pytest.raises(scenario.SimulationError, match=r"(?s)did not start.*no database"):
        loaded(tmp_path, scenario.mcp_service(command)).env().reset(0)


def test_ctrl_c_leaves_no_process(tmp_path, pids):
    file = written(tmp_path, source=SOURCE.replace("opening: 50", "opening: 14"))
    (tmp_path / "bind.py").write_text(
        f"import scenario\nbank = scenario.mcp_service({COMMAND}, env={{'PIDS': {str(pids)!r}}})"
    )
    command = ["rollout", file, "--seeds", "0..2", "--functions", tmp_path / "bind.py", "-o", tmp_path / "out.jsonl"]
    with subprocess.Popen(
        [sys.executable, "-m", "scenario", *command],
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as run:
        while not (tmp_path / "stuck").exists():
            assert run.poll() is None
            time.sleep(0.05)
        run.send_signal(signal.SIGINT)
        assert run.wait(60) != 0


@pytest.fixture
def url():
    bank = MCPServer("bank")
    bank.tool("pay")(lambda amount: "Paid.")
    bank.tool("balance")(lambda: "40")
    bank.tool("state")(lambda: {"balance": 40})
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(bank.streamable_http_app(), log_config=None, access_log=False))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp?key={KEY}"
        server.should_exit = True
        thread.join()


def test_a_url_serves_one_episode_at_a_time_unless_shared(tmp_path, url, caplog):
    caplog.set_level(logging.CRITICAL, "uvicorn.access")  # That is the server's own log.
    caplog.set_level(logging.DEBUG)
    source = SOURCE.replace("with: {opening: 50},", "")
    scn = loaded(tmp_path, scenario.mcp_service(url), source=source)
    with scn.env() as first, scn.env() as second:
        first.reset(0)
        with pytest.raises(scenario.ScenarioError, match="shared=True"):
            second.reset(0)
        first.reset(1)
        assert (first.step(BALANCE).observation, first.submit().reward) == ("40", 1)
    traces = scenario.rollout(
        loaded(tmp_path, scenario.mcp_service(url, shared=True), source=source), range(3)
    ).traces()
    assert [trace.reward for trace in traces] == [1] * 3
    with pytest.raises(scenario.SimulationError, match="did not start") as raised:
        loaded(tmp_path, scenario.mcp_service(url.replace("/mcp", "/gone")), source=source).env().reset(0)
    assert "/mcp?key=[secret]" in caplog.text
    assert KEY not in caplog.text + str(raised.value)
