"""What the person remembers of one episode."""

from __future__ import annotations

from typing import NamedTuple

from scenario.runtime.episode import Episode, TurnRecord, UserCall
from scenario.runtime.stores import Store


class Round(NamedTuple):
    """One of the person's turns."""

    heard: str | None
    """The agent's message. It is None where the person spoke first."""
    calls: tuple[UserCall, ...] = ()
    said: str = ""
    seen: bool = True
    """Whether the agent saw these very words. If not, they may hold what a later turn must hide."""


class Conversation(Store):
    @property
    def rounds(self) -> tuple[Round, ...]:
        """Those that still fit the model's window."""
        rounds: tuple[Round, ...] = self.get("rounds", ())
        return rounds

    def add(self, round: Round) -> None:
        self.put("rounds", (*self.rounds, round))

    def forget(self, count: int) -> int:
        """Drops the oldest rounds, and gives how many are gone in all."""
        self.put("rounds", self.rounds[count:])
        self.put("forgotten", gone := int(self.get("forgotten", 0)) + count)
        return gone


def opening_of(episode: Episode) -> TurnRecord | None:
    """The person's first words as an `observation`, with the requests for them, if they spoke first."""
    conversation = episode.stores.get(Conversation)
    return conversation.get("opening") if conversation else None


def first_observation(episode: Episode) -> str:
    opening, screen = opening_of(episode), episode.instance.start
    return "\n\n".join(filter(None, [screen, opening.observation])) if opening else screen
