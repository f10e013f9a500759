"""A real engine plays one program in the middle of a pipe."""

import re
from dataclasses import replace

import pytest

import scenario
from scenario.runtime.replies import CLOSE, OPEN
from tests.support.scripted import call
from tests.support.shells import terminal

LINE = "echo before; echo | fortune | tee raw | tr a-z A-Z; echo after"
WORDS = "hello [a-z]{4,10}"


class Brief(scenario.WorldModel):
    """The model is too small to close its tags by itself, so its decoding is held to two words."""

    def __init__(self, model):
        self.model, self.replies = model, []

    async def complete(self, request):
        self.replies.append(await self.model.complete(replace(request, regex=f"{OPEN}{WORDS}{CLOSE}")))
        return self.replies[-1]


@pytest.mark.parametrize(
    "command", ["", 'command fortune { return simulate("A greeting.", facts=["hello"]) }'], ids=["unknown", "declared"]
)
def test_the_model_plays_one_program_in_a_pipe_and_the_trace_replays(model, command):
    brief = Brief(model)
    env = terminal(f"shell {{}}\n{command}", brief)
    step = env.step(call("bash", command=LINE))
    env.submit("")
    [said] = re.findall(WORDS, brief.replies[-1].text)
    assert (len(brief.replies), step.source, env.state["files"]["/root/raw"]) == (1, "model", f"{said}\n")
    assert f"{LINE}\nbefore\n{said.upper()}\nafter\n" in step.observation
    assert scenario.replay(env.trace).difference is None
