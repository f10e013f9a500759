"""A scenario as an OpenEnv server, with one episode at a time in each of many sessions."""

from __future__ import annotations

import uuid
from collections.abc import Callable
from functools import partial
from typing import Any

from openenv.core.env_server.http_server import create_fastapi_app
from openenv.core.env_server.interfaces import Environment
from openenv.core.env_server.mcp_types import (
    CallToolAction,
    CallToolObservation,
    ListToolsAction,
    ListToolsObservation,
    Tool,
)
from openenv.core.env_server.types import Action, Observation, State

from scenario.adapters.session import INVALID, Session
from scenario_compiler.core.errors import CompileError, ScenarioError

__all__: list[str] = []


class StartObservation(Observation):
    task: str
    system: str


class ScenarioEnvironment(Environment):
    """OpenEnv gives each session a thread, and sends the text of any exception to the client."""

    SUPPORTS_CONCURRENT_SESSIONS = True

    def __init__(self, new_session: Callable[[], Session], seed: int | None, log: Callable[[str], None]) -> None:
        super().__init__()
        self._session, self._seed, self._log = new_session(), seed, log
        self._episode_id: str | None = None

    def reset(
        self, seed: int | None = None, episode_id: str | None = None, params: Any = None, **unknown: Any
    ) -> StartObservation:
        if unknown or not isinstance(seed, int | None) or not isinstance(params, dict | None):
            raise ScenarioError("reset() takes only `seed` (an integer), `params` (a record) and `episode_id`.")
        try:
            start = self._session.reset(self._seed if seed is None else seed, params)
        except CompileError as error:  # About the client's own parameters. The source lines stay here.
            raise ScenarioError("; ".join(diagnostic.message for diagnostic in error.diagnostics)) from None
        except Exception as error:
            self._log(str(error))
            raise ScenarioError(INVALID) from None
        self._episode_id = str(episode_id or uuid.uuid4())
        return StartObservation(task=self._session.opening(), system=start.system)

    def step(self, action: Action, timeout_s: float | None = None, **_: Any) -> Observation:
        session = self._session
        if isinstance(action, ListToolsAction):
            return ListToolsObservation(tools=[_tool(tool["function"]) for tool in session.tools], done=session.done)
        was_done = session.done
        reply = session.act({"name": action.tool_name, "arguments": action.arguments})
        if session.unscored_error:
            raise ScenarioError(INVALID)
        return CallToolObservation(
            tool_name=action.tool_name,
            result={"data": reply.text, "is_error": reply.failed},
            done=session.done,
            reward=None if was_done else session.reward,  # Clients add up the rewards of steps.
            metadata=session.result,
        )

    def close(self) -> None:
        self._session.env.close()

    @property
    def state(self) -> State:
        """The client can read this."""
        return State(episode_id=self._episode_id, step_count=self._session.turns)


def _tool(function: dict[str, Any]) -> Tool:
    return Tool(name=function["name"], description=function["description"], input_schema=function["parameters"])


def make_app(
    name: str, new_session: Callable[[], Session], seed: int | None, sessions: int, log: Callable[[str], None]
) -> Any:
    """An ASGI application. `seed` is for a reset that gives none; with neither, the episode is a random one."""
    return create_fastapi_app(
        partial(ScenarioEnvironment, new_session, seed, log),
        CallToolAction,
        CallToolObservation,
        max_concurrent_envs=sessions,
        env_name=name,
        reset_observation_cls=StartObservation,
    )
