"""A user's function from chat messages to text, as a model."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import TypeAlias

from scenario.core import loop
from scenario.core.functions import resolved
from scenario.core.wording import cause_of
from scenario.errors import ContextOverflow, SimulationError
from scenario.models.base import WorldModel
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

    async def complete(self, request: Request) -> Completion:
        self._require_open()
        messages = [dict(message) for message in request.messages]  # the function must not edit the episode's history
        try:
            text = await loop.call(resolved(self._function), messages)
        except ContextOverflow:
            raise
        except Exception as error:
            raise SimulationError(f"The model function {self.name} raised {cause_of(error)}.") from error
        if not isinstance(text, str):
            raise SimulationError(
                f"The model function {self.name} returned {type(text).__name__}: it must return the reply as a str."
            )
        return Completion(text)
