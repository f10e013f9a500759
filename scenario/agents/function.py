"""A Python function from messages and tools to a reply, as an agent."""

from __future__ import annotations

import asyncio
import inspect
import os
import random
from collections.abc import Callable
from functools import partial
from typing import Any

from scenario import loop
from scenario.agents.base import AgentFailed
from scenario.agents.chat import Chat, ChatAgent
from scenario.agents.messages import Message, read_message
from scenario.functions import _namespace
from scenario.models.base import one_line
from scenario.models.messages import Usage
from scenario_compiler.dice import nth_key
from scenario_compiler.errors import ScenarioError
from scenario_compiler.values import plain


class FunctionAgent(ChatAgent):
    def __init__(self, function: Callable[..., Any]) -> None:
        self.name = str(getattr(function, "__name__", type(function).__name__))
        self._function = function
        self._is_async = any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))
        signature = inspect.signature(function)
        self._takes_rng = "rng" in signature.parameters
        try:
            signature.bind([], [], **({"rng": None} if self._takes_rng else {}))
        except TypeError:
            raise ScenarioError(f"The agent {self.name} must take (messages, tools), and may take `rng`.") from None

    async def reply(self, chat: Chat) -> tuple[Message, Usage]:
        more = {"rng": random.Random(nth_key(chat.luck, len(chat.messages)))} if self._takes_rng else {}
        # Copies, so that the function cannot edit the record.
        call = partial(self._function, plain(chat.messages), plain(chat.tools), **more)
        try:
            reply = call() if self._is_async else await asyncio.wrap_future(loop.in_thread(partial(_plainly, call)))
            reply = await reply if inspect.isawaitable(reply) else reply
        except Exception as error:
            cause = f"{type(error).__name__}: {one_line(error)}" if str(error) else type(error).__name__
            raise AgentFailed(f"The agent {self.name} raised {cause}.") from error
        try:
            return read_message(reply, chat.calls), Usage()
        except ValueError as error:
            raise AgentFailed(
                f"The agent {self.name} returned {error}: return text, a tool call, a list of calls or a message."
            ) from None


def _plainly(call: Callable[[], object]) -> object:
    try:
        return call()
    except StopIteration as error:  # A future cannot carry this one, and its waiter would hang.
        raise RuntimeError("StopIteration") from error


class FileAgent(FunctionAgent):
    """It pickles as a path and a name, so a worker process can load it."""

    def __init__(self, path: str, name: str) -> None:
        self._place = os.path.abspath(path), name
        function = _namespace(self._place[0]).get(name)
        if not callable(function):
            raise ScenarioError(f"{path} defines no function `{name}`.")
        super().__init__(function)
        self.name = name

    def __reduce__(self) -> tuple[Any, ...]:
        return FileAgent, self._place
