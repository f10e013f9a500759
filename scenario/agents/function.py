"""A Python function from messages and tools to a reply, as an agent."""

from __future__ import annotations

import inspect
import random
from collections.abc import Callable
from typing import Any

from scenario.agents.chat import Chat, ChatAgent, Said
from scenario.agents.messages import read_message
from scenario.core import loop
from scenario.core.functions import FromFile, resolved
from scenario.core.wording import cause_of
from scenario.errors import AgentFailed, ContextOverflow
from scenario.models.messages import Usage
from scenario_compiler.core.dice import nth_key
from scenario_compiler.core.errors import ScenarioError
from scenario_compiler.core.values import plain


class FunctionAgent(ChatAgent):
    def __init__(self, function: Callable[..., Any]) -> None:
        self.name = str(getattr(function, "__name__", type(function).__name__))
        self._function = function
        try:
            signature = inspect.signature(function)
            self._takes_rng = "rng" in signature.parameters
            signature.bind([], [], **({"rng": None} if self._takes_rng else {}))
        except (TypeError, ValueError):
            raise ScenarioError(f"The agent {self.name} must take (messages, tools), and may take `rng`.") from None

    async def reply(self, chat: Chat) -> Said:
        more = {"rng": random.Random(nth_key(chat.luck, len(chat.messages)))} if self._takes_rng else {}
        try:
            # Copies, so that the function cannot edit the record.
            reply = await loop.call(self._function, plain(chat.messages), plain(chat.tools), **more)
        except ContextOverflow:
            raise
        except Exception as error:
            raise AgentFailed(f"The agent {self.name} raised {cause_of(error)}.") from error
        try:
            return Said(read_message(reply, chat.calls), Usage())
        except ValueError as error:
            raise AgentFailed(
                f"The agent {self.name} returned {error}: return text, a tool call, a list of calls or a message."
            ) from None


class FileAgent(FunctionAgent):
    """It pickles as `FromFile` does, so a worker process can load it."""

    def __init__(self, found: FromFile) -> None:
        super().__init__(resolved(found))
        self.name, self._found = found.name, found

    def __reduce__(self) -> tuple[Any, ...]:
        return FileAgent, (self._found,)
