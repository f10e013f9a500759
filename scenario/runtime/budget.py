"""Holds a request to the episode's `token_budget`. What the agent wrote is shortened, and never causes an error."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from scenario.errors import ContextOverflow, OverBudget
from scenario.models.messages import Message
from scenario.runtime.episode import Episode
from scenario.runtime.tries import RETRY_TOKENS, Asking
from scenario_compiler.prompt.clipping import clipped, clipped_together, estimate_tokens, fair_share

T = TypeVar("T")

LEAST = 200
"""The tokens below which nothing of use can be said of a turn."""
_LEAST_LINE = 60


def tokens_in(messages: Sequence[Message]) -> int:
    return sum(estimate_tokens(message["content"]) for message in messages)


def budget_of(episode: Episode) -> float:
    """What a first try may take, so that a later one fits too."""
    return episode.settings.token_budget - RETRY_TOKENS


def room_beside(episode: Episode, what: str, fixed: Mapping[str, str]) -> int:
    """The tokens that are left beside the named texts, which are the author's and cannot be shortened."""
    sizes = {name: estimate_tokens(text) + 1 for name, text in fixed.items()}
    room = int(min(budget_of(episode), 1 << 40)) - sum(sizes.values())
    if room < LEAST and episode.settings.recorded is None:  # A replay sends nothing.
        largest = ", ".join(f"{name} has {sizes[name]:,}" for name in sorted(sizes, key=lambda name: -sizes[name])[:3])
        raise OverBudget(
            f"The request {what} needs at least {sum(sizes.values()) + LEAST + RETRY_TOKENS:,} tokens, and "
            f"`token_budget` is {episode.settings.token_budget:,}: {largest}. Raise the budget, or shorten these."
        )
    return max(room, LEAST)


def note(notes: list[str], what: str) -> None:
    if (text := f"To fit the token budget, {what}.") not in notes:
        notes.append(text)


def fitted(episode: Episode, messages: list[Message], notes: list[str], what: str = "as the user") -> list[Message]:
    """A system message, a history and a last message, with long messages shortened and the oldest dropped.

    What fits is returned as it is. The history loses a third of its room at a time, and at the same places on every
    turn, so that the prefix cache holds in between.
    """
    if tokens_in(messages) <= budget_of(episode):
        return messages
    system, *history, last = messages
    room = room_beside(episode, what, {"the system prompt": system["content"]})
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


def turn_lines(turns: Sequence[tuple[str, str]], room: int) -> list[str]:
    """A line for each action and each observation. All are shortened before any turn is dropped, observations most."""
    lines = [line for turn in turns for line in turn]
    if sum(estimate_tokens(line) + 1 for line in lines) <= room:
        return lines
    kept = turns[-max(1, room // _LEAST_LINE) :]
    dropped = [f"(The first {len(turns) - len(kept)} are left out.)"] if len(kept) < len(turns) else []
    room -= 15
    actions, observations = zip(*kept, strict=True)
    wanted = sum(estimate_tokens(line) + 1 for line in observations)
    shown = clipped_together(actions, room - min(wanted, room // 3))
    left = room - sum(estimate_tokens(line) + 1 for line in shown) - len(kept)
    cap = fair_share([estimate_tokens(line) for line in observations], left)
    return dropped + [
        line for pair in zip(shown, observations, strict=True) for line in (pair[0], clipped(pair[1], cap))
    ]


def shrinking(
    room: int, write: Callable[[int], list[Message]], send: Callable[[list[Message]], Asking[T]]
) -> Asking[T]:
    """Sends what `write` makes of the room. Where the model's window is smaller than the budget, it halves that."""
    messages = write(room)
    while True:
        try:
            return (yield from send(messages))
        except ContextOverflow:
            size = tokens_in(messages)
            room = min(room, size) // 2
            if room < LEAST or tokens_in(messages := write(room)) >= size:
                raise
