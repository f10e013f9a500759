"""A real engine plays one program in the middle of a pipe."""

import scenario
from tests.support.shells import printed, terminal


def test_the_model_plays_one_program_in_a_pipe_and_the_trace_replays(model):
    body = 'shell {}\nhidden { files: {"hi.py": "print(\'hello\')\\n"} }'
    for seed in range(5):  # A small model may use up its tries.
        env = terminal(body, model, seed=seed)
        try:
            shown = printed(env, "echo before; cat hi.py | python3 - | tee raw | tr a-z A-Z; echo after")
        except scenario.SimulationError:
            continue
        if raw := env.state["files"]["/root/raw"]:
            break
    else:
        raise AssertionError("the model gave no output on any seed")
    env.submit("")
    assert shown.encode() == b"before\n" + raw.encode().upper() + b"after"
    assert env.trace.turns[0].source == "model"
    assert scenario.replay(env.trace).difference is None
