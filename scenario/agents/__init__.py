"""The agents that play episodes: a file's solution, a tool-calling model, or a Python function."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

from scenario.agents.base import Agent
from scenario.core.functions import function_named
from scenario_compiler.core.errors import ScenarioError

AgentSpec: TypeAlias = str | Sequence[str] | Callable[..., Any]

_FORMS = "a server's URL such as http://localhost:8000/v1, a list of URLs, FILE.py:FUNCTION, or a function"


def make_agent(spec: AgentSpec | None, options: Mapping[str, Any] | None = None) -> Agent:
    """With no spec, the solution. `options` are those of a server."""
    parts = spec.split(",") if isinstance(spec, str) else spec if isinstance(spec, list | tuple) else []
    urls = [str(part).strip() for part in parts if str(part).strip()]
    if urls and all(url.lower().startswith(("http://", "https://")) for url in urls):
        from scenario.agents.server import ServerAgent

        return ServerAgent(urls, options or {})
    agent = _without_server(spec)
    if options:
        raise ScenarioError(f"Only a server takes agent options, and the agent is {agent.name}.")
    return agent


def _without_server(spec: AgentSpec | None) -> Agent:
    from scenario.agents.function import FileAgent, FunctionAgent
    from scenario.agents.scripted import SolutionAgent

    if spec is None or spec == "solution":
        return SolutionAgent()
    if callable(spec):
        return FunctionAgent(spec)
    if found := function_named(spec):
        return FileAgent(found)
    # The spec is not repeated, since what looks like an address may hold a key.
    raise ScenarioError(f"That names no agent: give {_FORMS}.")
