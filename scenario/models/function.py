"""A user's function from chat messages to text, as a model."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from typing import TypeAlias

from scenario import loop
from scenario.errors import ContextOverflow, SimulationError
from scenario.models.base import WorldModel, one_line
from scenario.models.messages import Completion, Message, Request

ModelFunction: TypeAlias = Callable[[list[Message]], str | Awaitable[str]]


class FunctionModel(WorldModel):
    def __init__(self, function: ModelFunction, **options: object) -> None:
        self.name = str(options.pop("name", None) or getattr(function, "__name__", type(function).__name__))
        if options:
            raise SimulationError(
                f"A function as a model takes no option but `name`: set {', '.join(options)} inside the function."
            )
        self._function = function
        self._is_async = any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))

    async def complete(self, request: Request) -> Completion:
        self._require_open()
        messages = [dict(message) for message in request.messages]  # the function must not edit the episode's history
        try:
            text = await self._call(messages)
        except ContextOverflow:
            raise
        except Exception as error:
            cause = f"{type(error).__name__}: {one_line(error)}" if str(error) else type(error).__name__
            raise SimulationError(f"The model function {self.name} raised {cause}.") from error
        if not isinstance(text, str):
            raise SimulationError(
                f"The model function {self.name} returned {type(text).__name__}: it must return the reply as a str."
            )
        return Completion(text)

    async def _call(self, messages: list[Message]) -> object:
        if self._is_async:
            result: object = self._function(messages)
        else:
            result = await asyncio.wrap_future(loop.in_thread(lambda: self._call_plain(messages)))
        return await result if inspect.isawaitable(result) else result

    def _call_plain(self, messages: list[Message]) -> object:
        try:
            return self._function(messages)
        except StopIteration as error:  # a future cannot carry this one, and its waiter would hang
            raise RuntimeError("StopIteration") from error
