"""Asks an OpenAI-compatible server which model it serves."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass
from typing import Any

from scenario.core import loop
from scenario.errors import SimulationError
from scenario.models.transport import BadReply, Refusal, Transport


@dataclass(frozen=True, slots=True)
class Served:
    name: str
    window: int | None = None
    weights: str = ""
    """What the server loaded, where it says: the name may be an alias."""


class Catalog:
    """Asks once, however many requests wait for the answer. A failure is not kept."""

    def __init__(self, transport: Transport, name: str | None) -> None:
        self._transport = transport
        self._served = None if name is None else Served(name)
        self._asking: asyncio.Task[Served] | None = None

    async def served(self) -> Served:
        return self._served or await loop.hop(self._wait())

    async def _wait(self) -> Served:
        if self._asking is None or self._asking.done() or self._asking.get_loop() is not asyncio.get_running_loop():
            self._asking = asyncio.create_task(self._ask())
            # Every waiter may have been cancelled, and asyncio logs an error that nobody has looked at.
            self._asking.add_done_callback(lambda task: task.cancelled() or task.exception())
        return await asyncio.shield(self._asking)

    async def _ask(self) -> Served:
        where = f"The model server at {self._transport.label}"
        try:
            models = await self._transport.get("/models", _read_models)
        except Refusal as refusal:
            if refusal.status not in (404, 405):
                raise
            raise SimulationError(
                f"{where} has no list of models: check that the URL ends as in /v1, or give the option `name`."
            ) from None
        if len(models) != 1:
            names = self._transport.secrets.hide(", ".join(model.name for model in models[:8]))
            listed = f"{len(models)} models ({names}{', …' * (len(models) > 8)})" if models else "no model"
            raise SimulationError(f"{where} lists {listed}: choose one with the option `name`.")
        self._served = models[0]
        return self._served


def _read_models(reply: Any) -> list[Served]:
    try:
        return [
            Served(str(card["id"]), int(card.get("max_model_len") or 0) or None, str(card.get("root") or ""))
            for card in reply["data"]
        ]
    except (KeyError, TypeError, ValueError):
        raise BadReply("no list of models") from None
