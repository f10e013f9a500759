"""verifiers' own `vf-eval`, with the manual's flags, and a scripted policy on loopback."""

import asyncio
import json
import re
import subprocess

import pytest
import verifiers.v1 as vf
from aiohttp import web

import scenario
from scenario.adapters import verifiers as adapter
from scenario.adapters.verifiers import ScenarioConfig, ScenarioTaskset
from scenario.agents.slips import CUT_OFF, UNREAD
from tests.adapters import cases
from tests.adapters.cases import AWKWARD_CALL, REFUND_DESK, SCHEMA, SECRET, vault_file, world
from tests.support import phone
from tests.support.scripted import call, source
from tests.support.server import HANG, Fault, StandIn


def streamed(move):
    """A tool call or a last message, as a server streams it."""
    if isinstance(move, str):
        delta, reason = {"content": move}, "length" if move.endswith("…") else "stop"
    else:
        function = {"name": move["name"], "arguments": json.dumps(move["arguments"])}
        delta, reason = (
            {"tool_calls": [{"index": 0, "id": "c", "type": "function", "function": function}]},
            "tool_calls",
        )
    choice = {"index": 0, "delta": {"role": "assistant", **delta}, "finish_reason": reason}
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    chunk = {"id": "1", "object": "chat.completion.chunk", "created": 0, "model": "policy", "choices": [choice]}

    async def respond(request):
        text = f"data: {json.dumps({**chunk, 'usage': usage})}\n\ndata: [DONE]\n\n"
        return web.Response(text=text, content_type="text/event-stream")

    return Fault(respond)


def evaluate(folder, policy, model, file=REFUND_DESK, flags="", seeds="0..1", module=None):
    """`policy(task, turn)` gives each move. Returns verifiers' traces by seed, and what the policy was sent."""

    def reply(body):
        task = next(message["content"] for message in body["messages"] if message["role"] == "user")
        return streamed(policy(task, sum(message["role"] == "assistant" for message in body["messages"])))

    (folder / "scenarios.py").write_text(module or cases.recipe("verifiers"))
    with StandIn(reply) as server:
        command = cases.recipe("verifiers", "sh", {8000: model.url, 8002: server.url})
        command = f"{command.replace(str(REFUND_DESK), str(file)).replace('0..1', seeds).strip()} {flags}"
        variables = {**cases.activated(), "POLICY_KEY": "none", "UV_PYTHON_DOWNLOADS": "never"}
        run = subprocess.run(
            command, shell=True, cwd=folder, env=variables, capture_output=True, text=True, timeout=600
        )
    assert run.returncode == 0 and server.requests, run.stderr[-4000:]
    (path,) = folder.glob("outputs/*/traces.jsonl")
    traces = [json.loads(line)["traces"][0] for line in path.read_text().splitlines()]
    return sorted(traces, key=lambda trace: trace["task"]["data"]["seed"]), server.requests


def reward_of(trace):
    return (trace["rewards"].get("scenario") or {}).get("score")


def test_the_recipe_plays_each_seed_to_its_reward(tmp_path):
    moves = {scenario.load(REFUND_DESK).compile(seed).task: [*cases.solution_calls(seed), "Done."] for seed in (0, 1)}
    with world() as model:
        traces, _ = evaluate(tmp_path, lambda task, turn: moves[task][turn], model)
    assert [(trace["ok"], reward_of(trace)) for trace in traces] == [(True, 1.0)] * 2
    assert traces[0]["metrics"]["scores/paid_back_once"] == 1.0


def test_the_last_message_is_graded_the_turns_run_out_and_a_bug_is_an_error(tmp_path):
    file = vault_file(tmp_path)
    file.write_text(file.read_text().replace('f"Count to {size}."', 'f"Case {randint(1, 1000000)}"'))
    scripts = [
        [AWKWARD_CALL, call("reset", n=2), "done"],
        [call("reset"), call("unknown"), call("reset"), call("reset")],
        [call("_buggy"), "done"],
    ]
    moves = {scenario.load(file).compile(seed).task: script for seed, script in enumerate(scripts)}
    with world() as model:
        flags = "--env.taskset.params.size 2"
        traces, requests = evaluate(tmp_path, lambda task, turn: moves[task][turn], model, file, flags, "0..2")
    assert [(trace["ok"], reward_of(trace)) for trace in traces] == [(True, 1.0), (True, 0.5), (False, None)]
    assert len(requests) == 3 + 3 + 1 and model.count == 1
    assert requests[0]["tools"][0]["function"]["parameters"] == SCHEMA
    assert requests[0]["messages"][0] == {"role": "system", "content": "Be brief."}
    assert SECRET in str(traces[2]["errors"]) and not re.search(f"{SECRET}|counted_right", str(requests))


BROKEN = '<tool_call>{"name": "reset", "arguments": {}</tool_call>'


def slipping(folder, scripts, module=None):
    """Plays each script on a seed of the vault, which here rewards any answer at all."""
    file = vault_file(folder)
    text = file.read_text().replace('f"Count to {size}."', 'f"Case {randint(1, 1000000)}"')
    file.write_text(text.replace('reply == "done"', 'reply != ""'))
    moves = {scenario.load(file).compile(seed).task: script for seed, script in enumerate(scripts)}
    with world() as model:
        seeds = f"0..{len(scripts) - 1}"
        traces, requests = evaluate(folder, lambda task, turn: moves[task][turn], model, file, "", seeds, module)
    assert all(trace["ok"] for trace in traces)
    return [reward_of(trace) for trace in traces], [request["messages"][-1] for request in requests]


def test_an_unread_or_cut_off_message_is_a_failed_turn_and_the_policy_goes_on(tmp_path):
    rewards, last = slipping(tmp_path, [[BROKEN, call("reset"), "done"], ["I have do…"] * 3])
    assert rewards == [1.0, 0.0] and len(last) == 6
    assert [last.count({"role": "user", "content": error}) for error in (UNREAD, CUT_OFF)] == [1, 2]


def test_with_the_taskset_alone_an_unread_call_is_still_no_answer(tmp_path):
    module = "from scenario.adapters.verifiers import ScenarioTaskset\n__all__ = ['ScenarioTaskset']"
    assert slipping(tmp_path, [[call("reset"), BROKEN], [call("reset"), "done"]], module)[0] == [0.5, 1.0]


@pytest.mark.parametrize(
    ("flag", "outcome"), [("", (False, None)), ("--env.taskset.task.invalid-reward -1", (True, -1))]
)
def test_a_killed_world_model_is_an_error_or_the_invalid_reward(tmp_path, flag, outcome):
    def policy(task, turn):
        if turn == 1:
            model.stop()
        return AWKWARD_CALL

    with world() as model:
        flags = f"""--env.taskset.task.model-options '{{"retries": 0}}' {flag}"""
        (trace,), requests = evaluate(tmp_path, policy, model, vault_file(tmp_path), flags, "0")
    assert (trace["ok"], reward_of(trace)) == outcome
    assert len(requests) == 2 and requests[1]["messages"][-1]["content"] == '{"opened": 1}'


async def set_up(**config):
    """A task's rollout with no harness, for faults that a harness cannot be made to have."""
    (task,) = ScenarioTaskset(ScenarioConfig(seeds=0, **config))
    trace = vf.Trace.model_construct(state=adapter.RelayState())
    await task.setup(trace, None)
    return task, trace, adapter._episodes[trace.state.url]


def test_a_call_that_was_played_more_often_than_the_policy_made_it_is_an_error(tmp_path):
    async def play():
        task, trace, session = await set_up(file=vault_file(tmp_path))
        await session.aact(call("reset"))
        await task.finalize(trace, None)

    with pytest.raises(scenario.SimulationError, match="played twice"):
        asyncio.run(play())


def test_functions_are_bound_from_a_file(tmp_path):
    (tmp_path / "f.py").write_text("def grade():\n    return 0.25\n")
    (tmp_path / "s.scn").write_text(source("extern fn grade()\nreward r { score: grade() }"))

    async def play():
        task, trace, _ = await set_up(file=tmp_path / "s.scn", functions=tmp_path / "f.py")
        await task.finalize(trace, None)
        return await task.scenario(trace)

    assert asyncio.run(play()) == 0.25


def test_a_rollout_that_times_out_on_the_simulator_is_an_error(tmp_path):
    async def play(model):
        task, trace, session = await set_up(file=vault_file(tmp_path), task={"model": model.url})
        turn = asyncio.create_task(session.aact(AWKWARD_CALL))
        while not model.count:
            await asyncio.sleep(0.01)
        with pytest.raises(scenario.SimulationError, match="ran out of time"):
            await task.finalize(trace, None)
        turn.cancel()

    with StandIn(HANG) as model:
        asyncio.run(play(model))


@pytest.mark.parametrize(
    ("config", "message"), [({}, "--env.taskset.file"), ({"file": REFUND_DESK, "seeds": "9..1"}, "0..99")]
)
def test_a_wrong_config_is_explained(config, message):
    with pytest.raises(scenario.ScenarioError, match=message):
        list(ScenarioTaskset(ScenarioConfig(**config)))


def test_all_seeds_are_those_of_the_bank(tmp_path):
    file = tmp_path / "bank.scn"
    file.write_text("scenario bank { domain: mcp }\nparam count = 2\neach n in range(count)\nreward r { score: 1 }")
    tasks = ScenarioTaskset(ScenarioConfig(file=file, seeds="all", params={"count": "3"}))
    assert [task.data.seed for task in tasks] == [0, 1, 2]


def test_the_policy_gets_the_opening_of_a_user_who_speaks_first(tmp_path):
    (file := tmp_path / "phone.scn").write_text(phone.PHONE)
    moves = [call("say", message="Turn airplane mode off."), "Done."]
    with StandIn(lambda body: phone.person(body["messages"])) as model:
        (trace,), requests = evaluate(tmp_path, lambda task, turn: moves[turn], model, file, seeds="0")
    assert reward_of(trace) == 1 and requests[0]["messages"][0]["content"].endswith(phone.OPENING)
    assert "set_airplane" not in str(requests)
