"""Counts what a model is asked. A turn that fails leaves no record, yet its tokens were spent."""

from __future__ import annotations

from collections import Counter

from scenario.models.base import WorldModel
from scenario.models.messages import Completion, Request
from scenario.runtime.replies import CLOSE, OPEN, read_reply


class Meter(WorldModel):
    """Stands between one episode and the model."""

    def __init__(self, model: WorldModel) -> None:
        self.model = model
        self.name = model.name
        self.counts: Counter[str] = Counter()
        self.last_reply = ""
        self.stand_in: str | None = None
        """While it is set, it is the observation, and the model is asked only for the tracked state."""
        self._first: Request | None = None

    async def complete(self, request: Request) -> Completion:
        if self.stand_in is not None and request.purpose != "track":
            return Completion(f"{OPEN}\n{self.stand_in}\n{CLOSE}")
        completion = await self.model.complete(request)
        self.last_reply = completion.text
        is_retry = self._first is not None and _repeats(request, self._first)
        self._first = self._first if is_retry else request
        wants_tags = request.schema is None and not completion.cut_off
        self.counts.update(
            calls=1,
            retries=int(is_retry),
            cut_off=int(completion.cut_off),
            untagged=int(wants_tags and not read_reply(completion).tagged),
            prompt_tokens=completion.usage.prompt,
            cached_tokens=completion.usage.cached,
            generated_tokens=completion.usage.generated,
        )
        return completion


def _repeats(request: Request, first: Request) -> bool:
    """A retry is the first request with the reason for the refusal added."""
    last, before = request.messages[-1]["content"], first.messages[-1]["content"]
    return request.messages[:-1] == first.messages[:-1] and last != before and last.startswith(before)
