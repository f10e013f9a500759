"""What an answerer keeps for one episode."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any, ClassVar, Self

if TYPE_CHECKING:
    from scenario.runtime.episode import Episode


class Store:
    """An answerer's state in one episode, which is undone, forked, traced and closed with that episode.

    `turn.store(cls)` makes it on first use. Values written with `put` are undone and forked with no more work, provided
    that none is changed in place. State of any other kind, such as a process, overrides the methods below.

    Attributes:
        name: Its key in a trace's `stores`. Only a store whose `record` gives something needs one.
        recorded: In a replay, what `record` gave in the episode that was recorded. Otherwise None.

    Example:
        >>> from scenario.plugins import Reply, Store
        >>> class Tally(Store):
        ...     pass
        >>> def count(turn):
        ...     tally = turn.store(Tally)
        ...     tally.put("calls", tally.get("calls", 0) + 1)
        ...     return Reply(str(tally.get("calls")))
    """

    name: ClassVar[str] = ""

    def __init__(self, episode: Episode) -> None:
        self.recorded: Any = (episode.settings.recorded or {}).get(self.name)
        self._journal = episode.state.journal
        self._values: dict[Hashable, Any] = {}

    def get(self, key: Hashable, default: Any = None) -> Any:
        """The value that was put under a key, or `default`."""
        return self._values.get(key, default)

    def put(self, key: Hashable, value: Any) -> None:
        """Sets a value. If the turn fails, the earlier value is back."""
        self._journal.put(self._values, key, value)

    def commit(self) -> None:
        """A turn begins: no earlier change will be undone."""

    def undo(self) -> None:
        """The turn has failed: go back to the last `commit`, or to the start if there was none."""

    def fork(self, episode: Episode) -> Self:
        """An independent copy, for a fork of the episode. Raises `ScenarioError` if there can be none."""
        twin = type(self)(episode)
        twin._values = dict(self._values)  # noqa: SLF001
        return twin

    def record(self) -> Any:
        """JSON data that a replay will need and cannot work out again, or None."""
        return None

    def close(self) -> None:
        """Frees what it holds. It is called once, at the next reset or when the environment is closed."""
