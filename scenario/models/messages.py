"""What is sent to a model, and what comes back."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

Message: TypeAlias = dict[str, str]
"""A chat message: `role` and `content`."""


@dataclass(frozen=True, slots=True)
class Request:
    """What a model is asked.

    Attributes:
        messages: Chat messages, each with a `role` and a `content`.
        purpose: Whether it asks for an observation (`"simulate"`), changes to tracked state (`"track"`), a score
            (`"judge"`), the simulated user's words (`"user"`), a world's page (`"page"`) or a scenario (`"draft"`).
        schema: A JSON Schema for the whole reply. Engines that can, enforce it; the caller checks it regardless.
        regex: The same, as a regular expression for the whole reply.
        thinking: False turns thinking off for this request. True leaves it to the model's options.
        seed: A seed for sampling, or None.
        affinity: Requests with one affinity share a prompt prefix, so they belong on one server.

    Example:
        >>> from scenario.models import Request
        >>> Request([{"role": "user", "content": "Pick a digit."}], regex="[0-9]", thinking=False).purpose
        'simulate'
    """

    messages: list[Message]
    purpose: Literal["simulate", "track", "judge", "user", "page", "draft"] = "simulate"
    schema: dict[str, Any] | None = None
    regex: str | None = None
    thinking: bool = True
    seed: int | None = None
    affinity: str = ""


@dataclass(frozen=True, slots=True)
class Usage:
    """Token counts, as the engine reports them. Two can be added.

    Attributes:
        prompt: The tokens of the messages.
        cached: The part of `prompt` that the engine's prefix cache served.
        generated: The tokens of the reply, thinking included.

    Example:
        >>> from scenario.models import Usage
        >>> Usage(prompt=900, generated=40) + Usage(prompt=1000, cached=900, generated=30)
        Usage(prompt=1900, cached=900, generated=70)
    """

    prompt: int = 0
    cached: int = 0
    generated: int = 0

    def __add__(self, other: Usage) -> Usage:
        return Usage(self.prompt + other.prompt, self.cached + other.cached, self.generated + other.generated)


@dataclass(frozen=True, slots=True)
class Completion:
    """What a model answers.

    Attributes:
        text: The reply as the engine gave it. It may still hold thinking.
        thinking: Thinking that the engine gave apart from the text.
        cut_off: Whether the token cap or the window ended it. The agent never sees such a reply.
        usage: Its token counts.

    Example:
        >>> from scenario.models import Completion, Usage
        >>> Completion("42 files", usage=Usage(prompt=900, generated=3)).cut_off
        False
    """

    text: str
    thinking: str = ""
    cut_off: bool = False
    usage: Usage = Usage()
