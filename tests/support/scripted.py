"""Scripted models and short ways to write a scenario, for tests."""

import json
import re
from pathlib import Path

import scenario
from scenario.agents import scripts
from scenario.models import Completion, WorldModel

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples"


def tagged(value):
    text = value if isinstance(value, str) else json.dumps(value)
    return f"<predicted_observation>\n{text}\n</predicted_observation>"


def call(name, /, **arguments):
    return {"name": name, "arguments": arguments}


class Scripted(WorldModel):
    """Answers from a list, or from a function of the request. A reply that is an exception is raised."""

    name = "scripted"

    def __init__(self, *replies):
        self.replies = list(replies)
        self.requests = []

    async def complete(self, request):
        self.requests.append(request)
        reply = self.replies[0](request) if callable(self.replies[0]) else self.replies.pop(0)
        if isinstance(reply, Exception):
            raise reply
        return reply if isinstance(reply, Completion) else Completion(reply)

    def sent(self, index=-1):
        """All the text of one request."""
        return "\n".join(message["content"] for message in self.requests[index].messages)


def action_in(request):
    """The JSON action of a request's last message."""
    return json.loads(re.search(r"(?i)action:\**\n```json\n(.*?)\n```", request.messages[-1]["content"], re.DOTALL)[1])


def source(body, domain="mcp", **header):
    fields = "".join(f", {name}: {json.dumps(value)}" for name, value in header.items())
    return f"scenario test {{ domain: {domain}{fields} }}\n{body}"


def started(body, model=None, *, domain="mcp", seed=0, start=None, **options):
    """An environment for these declarations, already reset."""
    env = scenario.loads(source(body, domain, **({"start": start} if start else {}))).env(model, **options)
    env.reset(seed)
    return env


def solve(scn, seed, model=None, **options):
    """Plays the solution, and gives the environment."""
    env = scn.env(model, **options)
    env.reset(seed)
    scripts.play(env, scripts.moves(env, scripts.solution_of(scn)))
    return env
