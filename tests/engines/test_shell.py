"""A real engine plays one program in the middle of a pipe."""

import asyncio

import scenario
from tests.support.scripted import call
from tests.support.shells import terminal

LINE = "echo before; echo | fortune | tee raw | tr a-z A-Z; echo after"
SHELLS = ["shell {}", 'shell {}\ncommand fortune { return simulate("Print one word.", facts=["hello"]) }']


def test_the_model_plays_one_program_in_a_pipe_and_the_trace_replays(model):
    async def play(seed):
        env = terminal(SHELLS[seed % 2], model, seed=seed)
        try:
            await env.astep(call("bash", command=LINE))
        except scenario.SimulationError as error:  # A small model often uses up its tries.
            return str(error)
        await env.asubmit("")
        return env

    async def group():
        return await asyncio.gather(*map(play, range(12)))

    results = asyncio.run(group())
    played = [(env, env.state["files"]["/root/raw"]) for env in results if not isinstance(env, str)]
    assert any(raw for _, raw in played), results
    for env, raw in played:
        (turn,) = env.trace.turns
        assert f"{LINE}\nbefore\n{raw.encode().upper().decode()}after\n" in turn.observation
        assert turn.source == "model"
        assert scenario.replay(env.trace).difference is None
