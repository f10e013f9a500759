"""A world model that always passes its guard, and an agent that strays from the solution."""

from __future__ import annotations

import json
import random
import re
from typing import Any

import scenario
from scenario.agents import scripts
from scenario.api.inner import binding_of
from scenario.models import Request

STRAY = 0.35
FILLER = "A few lines of believable text stand here, about as long as a short reply would be. " * 3
# What a stray shell command is. In recorded episodes of real agents, about 70% of commands needed a program that the
# shell lacks, so the share here is the same.
_OWN_COMMANDS = ["ls -la", "grep -rn error . | head", "df -h; du -sh *"]
_OTHER_COMMANDS = [
    *("python3 --version", "curl -sI localhost", "lsof | head", "free -m"),
    *("docker ps", "node --version", "ss -ltn | head"),
]
_FACTS = re.compile(r"It must state each of these: (.*)")
_HITS = re.compile(r"^\[1\] .*?(?=\n```)", re.DOTALL | re.MULTILINE)


def fitting(schema: dict[str, Any], rng: random.Random, words: list[str]) -> Any:
    """A value of a schema, made from words that the agent has seen."""
    schema = schema.get("anyOf", [schema])[0]
    kind = schema.get("type")
    if "enum" in schema:
        return rng.choice(schema["enum"])
    if kind == "object":
        return {name: fitting(schema["properties"][name], rng, words) for name in schema.get("required", ())}
    if kind == "array":
        return [fitting(schema.get("items", {}), rng, words) for _ in range(rng.randint(1, 3))]
    if kind in ("integer", "number"):
        return rng.randint(int(schema.get("minimum", 1)), int(schema.get("maximum", 200)))
    return rng.random() < 0.5 if kind == "boolean" else rng.choice(words)


def believable(loaded: scenario.Scenario, request: Request) -> str:
    last = request.messages[-1]["content"]
    if request.purpose in ("track", "judge"):
        return "{}" if request.purpose == "track" else '{"reason": "It is met.", "score": 1}'
    facts = " ".join(str(fact) for found in _FACTS.findall(last) for fact in json.loads(found))
    text, name = f"{facts} {FILLER}", re.search(r'"name": "(.*?)"', last)
    tool = binding_of(loaded).tools[name[1]] if name and request.purpose == "simulate" else None
    if tool and tool.returns:
        text = json.dumps(fitting(tool.returns.schema, random.Random(last), [facts or "text"]))
    elif tool and tool.name == "web_search":
        count = int(re.findall(r"(\d+) believable hits", last)[0])
        invented = [
            f"[{n}] https://other.example/{n}\nTitle: Another site\nSnippet: {FILLER[:160]}\nDate: N/A"
            for n in range(count)
        ]
        text = "\n\n".join([*_HITS.findall(last), *invented])
    elif tool and tool.name == "run_shell_command":
        text = f"Command: run\nDirectory: (root)\nOutput: {text}\nError: (none)\nExit Code: 0"
    return f"<predicted_observation>{text}</predicted_observation>"


def wander(env: scenario.Env, seed: int, member: int) -> scenario.Trace:
    """Before each of the solution's moves, it may call any tool instead. With no solution, it makes six such calls."""
    rng, start = random.Random(f"{seed}/{member}"), env.reset(seed)
    words, solution = start.task.split(), scripts.solution_of(env.scenario)

    def stray() -> None:
        tool = rng.choice(start.tools)["function"]
        earlier = [turn.args for turn in env.trace.turns if turn.args]
        arguments = fitting(tool["parameters"], rng, words)
        arguments |= {name: args[name] for args in earlier for name in arguments if name in args and rng.random() < 0.5}
        if "command" in arguments:
            arguments["command"] = rng.choice(_OWN_COMMANDS + _OTHER_COMMANDS)
        words.extend(re.findall(r"[\w:/.-]{4,}", env.step({"name": tool["name"], "arguments": arguments}).observation))

    try:
        agent = scripts.moves(env, solution) if solution else None
        move = next(agent) if agent else None
        while agent and move and not env.done:
            if rng.random() < STRAY:
                stray()
            else:
                move = agent.send(env.step(move.value) if move.kind == "step" else env.submit(move.value))
    except (StopIteration, scripts.ScriptFailed, scenario.EvaluationError):
        pass  # Straying has spoilt the solution's plan.
    while not env.done and len(env.trace.turns) < 6:
        stray()
    if not env.done:
        env.submit("")
    return env.trace
