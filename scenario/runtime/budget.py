"""Holds a request to the episode's `token_budget`. What the agent wrote is shortened, and never causes an error."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from scenario.errors import ContextOverflow, OverBudget
from scenario.models.messages import Message
from scenario.runtime.episode import Episode
from scenario.runtime.tries import RETRY_TOKENS, Asking
from scenario_compiler.core.quoting import inert_json
from scenario_compiler.core.values import Value
from scenario_compiler.prompt.clipping import clipped, clipped_together, estimate_tokens

T = TypeVar("T")

LEAST = 200
"""The tokens below which nothing of use can be said of a turn."""
LEAST_WITH_STATE = 600
"""The same, for a request that has to show the state and the history too."""
_LEAST_LINE = 60
_LEAST_WINDOW = 1000  # A model that refuses this little has too small a window, whatever the agent wrote.


def tokens_in(messages: Sequence[Message]) -> int:
    return sum(estimate_tokens(message["content"]) for message in messages)


def budget_of(episode: Episode) -> float:
    """What a first try may take, so that a later one fits too."""
    return episode.settings.token_budget - RETRY_TOKENS


def room_beside(episode: Episode, what: str, fixed: Mapping[str, str], least: int = LEAST) -> int:
    """The tokens that are left beside the named texts, which are the author's and cannot be shortened."""
    sizes = {name: estimate_tokens(text) + 1 for name, text in fixed.items()}
    room = int(min(budget_of(episode), sys.maxsize)) - sum(sizes.values())
    if room < least and episode.settings.recorded is None:  # A replay sends nothing.
        largest = ", ".join(f"{name} has {sizes[name]:,}" for name in sorted(sizes, key=lambda name: -sizes[name])[:3])
        raise OverBudget(
            f"The request {what} needs at least {sum(sizes.values()) + least + RETRY_TOKENS:,} tokens, and "
            f"`token_budget` is {episode.settings.token_budget:,}: {largest}. Raise the budget, or shorten these."
        )
    return max(room, least)


def note(notes: list[str], what: str) -> None:
    if (text := f"To fit the token budget, {what}.") not in notes:
        notes.append(text)


def fitted(episode: Episode, messages: list[Message], notes: list[str], most: int = sys.maxsize) -> list[Message]:
    """The user's system message, history and last message, with long messages shortened and the oldest dropped.

    What fits is returned as it is. The history loses a third of its room at a time, and at the same places on every
    turn, so that the prefix cache holds in between.
    """
    system, *history, last = messages
    what = "as the user"
    room = min(most, room_beside(episode, what, {"its system prompt, with `persona` and `knows`,": system["content"]}))
    if tokens_in(messages[1:]) <= room:
        return messages
    history = [{**message, "content": clipped(message["content"], room // 4)} for message in history]
    last = {**last, "content": clipped(last["content"], room // 2 if history else room)}
    start, excess = 0, tokens_in([*history, last]) - room
    while excess > 0 and start < len(history):
        step = 0
        # Whole exchanges go, since a chat template may insist that the roles alternate.
        while start < len(history) and (step < room // 3 or start % 2):
            step += tokens_in([history[start]])
            start += 1
        excess -= step
    note(notes, f"the request {what} left out " + (f"its first {start} messages" if start else "part of a long text"))
    return [system, *history[start:], last]


def turn_lines(turns: Sequence[tuple[dict[str, Value], str]], room: int) -> tuple[str, bool]:
    """A line of JSON for each call with its observation, and whether they are whole.

    All are shortened before any is dropped, and observations most, so that padding cannot hide an earlier action.
    """
    pairs = [(f"{inert_json(call)[:-1]},", inert_json({"observation": text})[1:]) for call, text in turns]
    if estimate_tokens(text := "\n".join(map(" ".join, pairs))) <= room or not pairs:
        return text, True
    kept = pairs[-max(1, room // _LEAST_LINE) :]
    dropped = [f"(The first {len(pairs) - len(kept)} are left out.)"] if len(kept) < len(pairs) else []
    room -= 15
    calls, observations = zip(*kept, strict=True)
    shown = clipped_together(calls, room - min(sum(estimate_tokens(text) + 1 for text in observations), room // 3))
    seen = clipped_together(observations, room - sum(map(estimate_tokens, shown)))
    return "\n".join([*dropped, *map(" ".join, zip(shown, seen, strict=True))]), False


def shrinking(
    episode: Episode, room: int, write: Callable[[int], list[Message]], send: Callable[[list[Message]], Asking[T]]
) -> Asking[T]:
    """Sends what `write` makes of the room. Where the model's window is smaller than the budget, it halves that."""
    messages = write(room)
    while True:
        try:
            return (yield from send(messages))
        except ContextOverflow:
            size = tokens_in(messages)
            room = max(min(room, tokens_in(messages[1:])) // 2, min(room, _LEAST_WINDOW))
            # A recording may have had more to drop, and ends by itself.
            if tokens_in(messages := write(room)) >= size and episode.settings.recorded is None:
                raise
