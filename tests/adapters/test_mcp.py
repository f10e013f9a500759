import asyncio
import socket
import subprocess

import pytest
from mcp import Client, MCPError, StdioServerParameters

import scenario
from scenario.adapters.mcp import make_server
from scenario.adapters.session import INVALID, Session
from tests.adapters import cases
from tests.adapters.cases import AWKWARD_CALL, REFUND_DESK, SCENARIO, SCHEMA, SECRET, vault, vault_file, world
from tests.support.scripted import call, source


def with_client(server, play, **options):
    async def main():
        async with Client(server, **options) as client:
            return await play(client)

    return asyncio.run(main())


def in_process(scn, model=None, **options):
    session = Session(scn.env(model), **options)
    session.reset(0)
    return make_server(session)


def over_stdio(*arguments):
    return StdioServerParameters(command=SCENARIO, args=["serve", "--mcp", *map(str, arguments)])


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_official_client_plays_to_the_reward_over_stdio(tmp_path, mode):
    async def play(client):
        assert client.instructions.startswith(scenario.load(REFUND_DESK).compile(7).task)
        results = [await client.call_tool(**action) for action in cases.solution_calls(7)]
        return results, await client.call_tool("submit", {"reply": "Refunded."})

    path = tmp_path / "traces.jsonl"
    results, last = with_client(over_stdio(REFUND_DESK, "--seed", 7, "--trace", path), play, mode=mode)
    (trace,) = scenario.read_traces(path)
    assert [(r.content[0].text, r.is_error) for r in results] == [(t.observation, t.failed) for t in trace.turns]
    assert any(result.is_error for result in results)
    assert last.structured_content["reward"] == trace.reward == 1.0
    assert last.content[0].text == "The episode is over. Reward: 1"


def test_schemas_arrive_whole_and_nothing_hidden_comes_before_the_end(tmp_path):
    async def play(client):
        tools, prompt = (await client.list_tools()).tools, await client.get_prompt("task")
        assert [tool.name for tool in tools] == ["github-create_issue", "reset", "_buggy", "submit"]
        assert tools[0].input_schema == SCHEMA
        assert prompt.messages[0].content.text.startswith("Be brief.\n\nCount to 1.")
        seen = str([client.instructions, tools, prompt, await client.call_tool("reset"), await client.call_tool("x")])
        assert SECRET not in seen and "counted_right" not in seen
        return await client.call_tool("reset", {"n": 0})

    last = with_client(in_process(vault(tmp_path)), play)
    assert [part.text for part in last.content] == ['{"count": 1}', "The episode is over. Reward: 0.5"]
    assert last.structured_content["truncated"]


def test_a_killed_world_model_is_a_protocol_error_and_an_invalid_trace(tmp_path):
    async def play(client):
        assert (await client.call_tool(**AWKWARD_CALL)).content[0].text == '{"opened": 1}'
        model.stop()
        for action in (AWKWARD_CALL, call("submit", reply="done")):
            with pytest.raises(MCPError) as raised:
                await client.call_tool(**action)
            assert raised.value.message == INVALID

    path = tmp_path / "traces.jsonl"
    with world() as model:
        arguments = [vault_file(tmp_path), "--mcp", "--model", model.url, "--model-option", "retries=0"]
        with cases.served(*arguments, "--trace", path) as server:
            assert server.url.startswith("http://127.0.0.1:")
            with_client(server.url, play)
    (trace,) = scenario.read_traces(path)
    assert (trace.invalid, trace.reward, len(trace.turns)) == (True, None, 1)
    assert server.returncode == 0 and "invalid (1 of 1 so far)" in server.log


def test_invalid_reward_scores_a_failure(tmp_path):
    server = in_process(vault(tmp_path), lambda messages: 1 / 0, invalid_reward=-1)
    result = with_client(server, lambda client: client.call_tool(**AWKWARD_CALL)).structured_content
    assert (result["reward"], result["invalid"]) == (-1, True)


def test_the_text_of_an_authors_bug_stays_on_the_server(tmp_path):
    async def play(client):
        with pytest.raises(MCPError) as raised:
            await client.call_tool("_buggy")
        return raised.value.error

    assert SECRET not in str(with_client(in_process(vault(tmp_path)), play))


def test_a_client_that_leaves_early_has_a_trace_with_no_reward_and_prints_do_not_reach_it(tmp_path, caplog):
    (tmp_path / "f.py").write_text("print('loaded', flush=True)\ndef loud():\n    print('called')\n    return 4\n")
    (tmp_path / "s.scn").write_text(source("extern fn loud()\ntool t() { return loud() }\nreward r { score: true }"))
    server = over_stdio(tmp_path / "s.scn", "--functions", tmp_path / "f.py", "--trace", tmp_path / "t.jsonl")
    assert with_client(server, lambda client: client.call_tool("t")).content[0].text == "4"
    assert [(t.ending, t.reward, len(t.turns)) for t in scenario.read_traces(tmp_path / "t.jsonl")] == [(None, None, 1)]
    assert not caplog.records


def test_a_signal_stops_a_server_that_is_waiting_for_input():
    command = [SCENARIO, "serve", REFUND_DESK, "--mcp"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        print('{"jsonrpc": "2.0", "id": 1, "method": "ping"}', file=server.stdin, flush=True)
        assert '"id":1' in server.stdout.readline()
        server.terminate()
        assert server.wait(60) == 0


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([], 2, "either --mcp or --openenv"),
        (["--mcp", "--host", "127.0.0.1"], 2, "needs --port"),
        (["--mcp", "--trace", "-"], 1, "go to a file"),
        (["--mcp", "--port", "TAKEN"], 1, "Cannot listen on 127.0.0.1"),
        (["--openenv"], 1, "pip install 'scenarist[openenv]'"),
    ],
)
def test_a_wrong_call_is_explained(arguments, status, message):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        arguments = [str(taken.getsockname()[1]) if word == "TAKEN" else word for word in arguments]
        run = subprocess.run([SCENARIO, "serve", REFUND_DESK, *arguments], capture_output=True, text=True, input="")
    assert (run.returncode, run.stdout) == (status, "")
    assert message in run.stderr and "Traceback" not in run.stderr


def test_the_recipe(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", cases.activated()["PATH"])
    exec(cases.recipe("MCP"), {})
    assert capfd.readouterr().out.endswith("final answer.\n0.0\n")
    assert [trace.reply for trace in scenario.read_traces("traces.jsonl")] == ["Done."]


TYPED = """
tool look() -> {n: int} { return {n: 1} }
tool cut() -> {n: int} { return {n: 1} }
tool note() -> {text: str} { return "plain" }
readonly look
perturb down { on: look, calls: 2, effect: fail("503") }
perturb short { on: cut, effect: truncate(3) }
task { prompt: "Look.", max_turns: 5 }
reward r { score: 1 }
"""


def test_output_schemas_are_passed_on_and_the_official_client_takes_every_result():
    async def play(client):
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert tools["look"].output_schema["properties"] == {"n": {"type": "integer"}}
        assert tools["look"].annotations.read_only_hint and tools["cut"].output_schema is None
        return [await client.call_tool(name) for name in ("look", "look", "cut", "note", "look")]

    *results, last = with_client(in_process(scenario.loads(source(TYPED))), play)
    seen = [(result.content[0].text, result.is_error, result.structured_content) for result in results]
    assert seen[:2] == [('{"n": 1}', False, {"n": 1}), ("503", True, None)]
    assert seen[2:] == [('{"n', False, None), ("plain", False, {"text": "plain"})]
    assert last.structured_content.items() >= {"n": 1, "reward": 1, "truncated": True}.items()


def test_a_long_turn_sends_progress(monkeypatch):
    monkeypatch.setattr("scenario.adapters.mcp._PROGRESS_SECONDS", 0.01)
    beats = []

    async def model(messages):
        while len(beats) < 2:
            await asyncio.sleep(0.01)
        return "<predicted_observation>done</predicted_observation>"

    async def heard(progress, total, message):
        beats.append(progress)

    async def play(client):
        return await asyncio.wait_for(client.call_tool("t", progress_callback=heard), 60)

    result = with_client(in_process(scenario.loads(source("tool t()")), model), play)
    assert (result.content[0].text, beats[:2]) == ("done", [1, 2])
