"""The one interface of every model back end."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Self

from scenario.errors import ContextOverflow, SimulationError
from scenario.models.messages import Completion, Request


class WorldModel(ABC):
    """A model that answers chat messages. One instance serves any number of threads and event loops.

    `world_model` makes one from a spec. For a back end of your own, subclass this and write `complete`.

    Attributes:
        name: What traces and errors call it.
        closed: Whether `close` has been called.

    Example:
        >>> import asyncio
        >>> from scenario.models import Completion, Request, WorldModel
        >>> class Echo(WorldModel):
        ...     async def complete(self, request):
        ...         return Completion(request.messages[-1]["content"])
        >>> model = Echo()
        >>> asyncio.run(model.complete(Request([{"role": "user", "content": "ls"}]))).text
        'ls'
        >>> model.close()
        >>> model.closed
        True
    """

    name: str = "model"
    closed: bool = False

    @abstractmethod
    async def complete(self, request: Request) -> Completion:
        """Answers one request.

        Args:
            request: The messages, and how to answer them.

        Returns:
            The reply as the engine gave it, with its token counts.

        Raises:
            ContextOverflow: The messages and a reply do not fit in the window.
            SimulationError: The model failed in any other way, or is closed.
        """

    def close(self) -> None:
        """Frees the engine or the connections. Closing twice does no harm."""
        self.closed = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}>"

    def _require_open(self) -> None:
        if self.closed:
            raise closed_error(self.name)


def closed_error(name: str) -> SimulationError:
    return SimulationError(f"The model {name} is closed: make a new one with scenario.world_model().")


def overflow(name: str, window: int | None, prompt: int | None = None) -> ContextOverflow:
    messages = "The messages" if prompt is None else f"The messages ({prompt:,} tokens)"
    size = "" if window is None else f"{window:,}-token "
    return ContextOverflow(
        f"{messages} and a reply do not fit in the {size}window of {name}: "
        "use a model with a longer window, or a shorter episode."
    )
