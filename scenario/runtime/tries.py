"""Asks a model until a reply passes its guard."""

from __future__ import annotations

from collections.abc import Callable, Generator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypeVar

from scenario.errors import ContextOverflow, SimulationError
from scenario.models.messages import Completion, Request
from scenario.runtime.episode import Exchange
from scenario.runtime.replies import TAGS_ONLY, Grammar, Reading, Unreadable, read_reply
from scenario_compiler.core.errors import Unfit
from scenario_compiler.core.quoting import one_line
from scenario_compiler.prompt.clipping import clipped

if TYPE_CHECKING:
    from concurrent.futures import Future

T = TypeVar("T")
TRIES = 3
RETRY_TOKENS = 150
"""The most that a later try adds to a request."""


class Answered(NamedTuple):
    completion: Completion
    shared: bool


class Forget(NamedTuple):
    """These requests led nowhere, so their replies must not be shared: the same action may be sent again."""

    requests: list[Request]


class Pause(NamedTuple):
    """The turn goes on once another thread has done some work. Meanwhile, so do other episodes."""

    work: Future[Any] | None = None


Asking: TypeAlias = Generator["Request | Forget | Pause", Any, T]
"""Work that may need a model. The driver sends back an `Answered`, or throws in the model's failure."""


class OutOfTries(SimulationError):
    pass


def ask(
    request: Request,
    guard: Callable[[Reading], T],
    exchanges: list[Exchange],
    about: str,
    grammar: Grammar = TAGS_ONLY,
    sent: list[Request] | None = None,
) -> Asking[T]:
    """`guard` raises `Unfit` with a reason. Later tries are held to `grammar`, or to the tags, where an engine can.

    `sent` has the requests that this one follows from, and gains its own. If the tries run out, all are forgotten:
    an observation that cannot be tracked would otherwise fail its seed for ever.
    """
    sent = [] if sent is None else sent
    attempt = request
    for number in range(1, TRIES + 1):
        try:
            completion, shared = yield attempt
        except ContextOverflow:
            exchanges.append(Exchange(request.purpose, None))
            raise
        sent.append(attempt)
        reading = read_reply(completion, request.messages)
        exchanges.append(Exchange(request.purpose, completion, shared, reading.thinking))
        try:
            if completion.cut_off:
                raise Unreadable("it was cut off at the token limit, so be much briefer")
            return guard(reading)
        except Unfit as unfit:
            exchanges[-1].rejected = reason = str(unfit)
            attempt = _again(request, attempt, unfit, number + 1, grammar)
    yield Forget(sent)
    raise OutOfTries(f"The model gave no usable reply {about} in {TRIES} tries. The last was refused because {reason}.")


def _again(request: Request, last: Request, unfit: Unfit, number: int, grammar: Grammar) -> Request:
    """The rejected reply is left out, since a model repeats what it sees."""
    *earlier, message = request.messages
    # Only the reason for an unreadable reply is all our own words. Any other may quote the model or the agent.
    reason = str(unfit) if isinstance(unfit, Unreadable) else clipped(one_line(str(unfit)), RETRY_TOKENS - 40)
    note = f"This is try {number}. Your last reply was refused because {reason}."
    if grammar.schema is not None:
        note += " This time write the JSON alone, with no tags."
    messages = [*earlier, {**message, "content": f"{message['content']}\n\n{note}"}]
    if schema := grammar.schema or request.schema:
        return replace(request, messages=messages, schema=schema)
    tags = grammar.tags if isinstance(unfit, Unreadable) or last.regex is not None else None
    return replace(
        request, messages=messages, regex=(number == TRIES and grammar.last_resort) or grammar.pattern or tags
    )
