"""What is sent to a model, and what comes back."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

Message: TypeAlias = dict[str, str]
"""A chat message: `role` and `content`."""


@dataclass(frozen=True, slots=True)
class Request:
    messages: list[Message]
    purpose: Literal["simulate", "track", "judge", "user", "page"] = "simulate"
    schema: dict[str, Any] | None = None
    """A JSON Schema for the whole reply. Engines that can, enforce it; the caller checks it regardless."""
    regex: str | None = None
    """The same, as a regular expression for the whole reply."""
    thinking: bool = True
    """False turns thinking off for this request. True leaves it to the model's options."""
    seed: int | None = None
    affinity: str = ""
    """Requests with one affinity share a prompt prefix, so they belong on one server."""


@dataclass(frozen=True, slots=True)
class Usage:
    """Token counts, as the engine reports them. `cached` is the part of `prompt` that its prefix cache served."""

    prompt: int = 0
    cached: int = 0
    generated: int = 0

    def __add__(self, other: Usage) -> Usage:
        return Usage(self.prompt + other.prompt, self.cached + other.cached, self.generated + other.generated)


@dataclass(frozen=True, slots=True)
class Completion:
    text: str
    """As the engine gave it. It may still hold thinking."""
    thinking: str = ""
    """Thinking that the engine gave apart from the text."""
    cut_off: bool = False
    """The token cap or the window ended it."""
    usage: Usage = Usage()
