"""All that changes during an episode, held so that a turn can be undone and an episode copied."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, NoReturn, TypeVar, cast

from scenario.models.messages import Completion
from scenario.records import Control
from scenario.runtime.stores import Store
from scenario_compiler.analysis.sites import SERVICES
from scenario_compiler.core.values import FrozenList, Value
from scenario_compiler.data.host import Host
from scenario_compiler.effects.calls import Source
from scenario_compiler.evaluator.frame import Frame
from scenario_compiler.evaluator.state import Change, State
from scenario_compiler.program.instance import Instance
from scenario_compiler.prompt.sections import TOKEN_BUDGET
from scenario_compiler.syntax import nodes

if TYPE_CHECKING:
    from scenario.runtime.dialogue import Past
    from scenario.runtime.services.base import Admission
    from scenario.runtime.services.store import Services

S = TypeVar("S", bound=Store)


# Nothing stands between the tags, so that an echo of this line is no observation.
REMINDER = (
    "Think it through first. Then wrap the observation, and nothing else, in "
    "<predicted_observation></predicted_observation>."
)


@dataclass(frozen=True, slots=True)
class Settings:
    control: Control = "enforced"
    has_model: bool = False
    has_judge: bool = False
    base_prompt: str | None = None
    reminder: str = REMINDER
    token_budget: int = TOKEN_BUDGET
    audit: bool = False
    """Record a verdict on each declaration, as `control="prompted"` always does."""
    without: tuple[str, ...] = ()
    """The perturbations that are switched off."""
    judged: bool = True
    """False leaves judged rewards out of the total."""
    recorded: Mapping[str, Value] | None = None
    """In a replay, what the episode's stores recorded."""
    admission: Admission | None = "wait"
    """How its services are started. None starts none, for an episode that is drawn and never played."""
    tracker_replies: Mapping[int, int] = field(default_factory=dict)
    """In a replay, how many replies the tracker gave in each turn."""
    unanswered: frozenset[str] = frozenset()
    """In a replay of an episode that lost a gate, the rewards that the judge gave no verdict on."""


@dataclass(slots=True)
class Exchange:
    """One request to a model. With no completion, the messages did not fit."""

    purpose: str
    completion: Completion | None
    shared: bool = False
    thinking: str = ""
    rejected: str | None = None
    notes: tuple[str, ...] = ()
    """What a judge's request left out. A turn has its own notes."""


class Verdict(NamedTuple):
    declaration: str
    held: bool


class UserCall(NamedTuple):
    """A call that the user made of their own tools, before they answered the agent."""

    tool: str
    args: dict[str, Value]
    observation: str
    failed: bool
    fired: list[str]


class _Empty(list[Any]):
    def _refuse(self, *_: Any) -> NoReturn:
        raise TypeError("A finished turn cannot change.")

    append = extend = insert = __iadd__ = __setitem__ = _refuse


_NONE: list[Any] = _Empty()


@dataclass(slots=True)
class TurnRecord:
    action: str | None
    """As JSON text, or None for what JSON cannot hold."""
    clock: float
    tool: str | None = None
    args: dict[str, Value] | None = None
    observation: str = ""
    failed: bool = False
    source: Source = "declared"
    fired: list[str] = field(default_factory=list)
    events: list[str] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    exchanges: list[Exchange] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    verdicts: list[Verdict] = field(default_factory=list)
    user_calls: list[UserCall] = field(default_factory=list)
    by_user: bool = False
    """A script made this call in the user's place, so the agent saw nothing of it."""
    taken_over: bool = False
    """A perturbation gave the reply, and the tool did not."""

    def finish(self) -> None:
        """Most of a turn's lists stay empty. Sharing one leaves the garbage collector that many fewer to go through."""
        self.fired, self.events, self.notes = self.fired or _NONE, self.events or _NONE, self.notes or _NONE
        self.changes, self.exchanges = self.changes or _NONE, self.exchanges or _NONE
        self.verdicts, self.user_calls = self.verdicts or _NONE, self.user_calls or _NONE


class Ending(NamedTuple):
    how: Literal["submitted", "ended", "truncated"]
    reply: str
    reward: float | None
    scores: dict[str, float]
    """Of the rewards that count, less those in `unjudged`."""
    weights: dict[str, float]
    """Of each of `scores` that is not a gate."""
    exchanges: list[Exchange]
    unjudged: tuple[nodes.Reward, ...] = ()
    """The judged rewards that count, and that the settings left out."""


@dataclass(slots=True)
class Attempt:
    """What a turn or a submission had done when it failed and was undone."""

    turn: TurnRecord | None
    reply: str = ""
    judgements: list[Exchange] | None = None
    """None until it came to be scored."""


class Episode:
    """A turn changes the lists and `notes` through the state's journal, and the rest by assignment."""

    __slots__ = (
        *("instance", "settings", "host", "state", "stores", "prompts"),
        *("notes", "history", "turns", "dialogue", "changes"),
        *("clock", "screen", "shown", "cover", "told", "forgotten", "ending", "attempt"),
    )

    def __init__(self, instance: Instance, settings: Settings, state: dict[str, Value] | None = None) -> None:
        self.instance = instance.without(settings.without) if settings.without else instance
        self.settings = settings
        self.host = Host(instance.program.files, instance.program.functions)
        self.state = State(instance.initial if state is None else state)
        self.stores: dict[type[Store], Store] = {}  # What the answerers keep.
        self.prompts: dict[str, Any] = {}  # Rendered once for the episode and its forks.

        self.notes: dict[Hashable, Any] = {}  # Counters and cursors. No value is changed in place.
        self.history = FrozenList()  # The language's `history`.
        self.turns: list[TurnRecord] = []
        self.dialogue: list[Past] = []  # The model's history.
        self.changes: list[Change] = []

        self.clock: float = 0
        self.screen = instance.start  # As the model knows it.
        self.shown = instance.start  # As the agent saw it.
        self.cover: tuple[str, str] | None = None  # The trigger whose overlay is up, and the screen beneath.
        self.told = 0  # How many of `changes` the model knows.
        self.forgotten = 0  # How many of `dialogue` no longer fit the model's window.
        self.ending: Ending | None = None
        self.attempt: Attempt | None = None  # The latest, unless it succeeded. Only an invalid episode's trace has it.

    def note(self, key: Hashable, value: Any) -> None:
        self.state.journal.put(self.notes, key, value)

    def store(self, cls: type[S]) -> S:
        if cls not in self.stores:
            self.stores[cls] = cls(self)
        return cast(S, self.stores[cls])

    @property
    def services(self) -> Services:
        from scenario.runtime.services.store import Services  # Few scenarios have one, and it takes long to import.

        return self.store(Services)

    def append(self, items: list[Any], *more: Any) -> None:
        self.state.journal.extend(items, more)

    def checkpoint(self) -> tuple[Any, ...]:
        self.state.journal.commit()
        for store in self.stores.values():
            store.commit()
        return (
            self.clock,
            self.screen,
            self.shown,
            self.cover,
            self.told,
            self.forgotten,
            self.ending,
            len(self.host.calls),
        )

    def restore(self, checkpoint: tuple[Any, ...]) -> None:
        self.state.undo()
        for store in self.stores.values():
            store.undo()
        self.clock, self.screen, self.shown, self.cover, self.told, self.forgotten, self.ending, calls = checkpoint
        del self.host.calls[calls:]

    def fork(self, shadow: bool = False) -> Episode:
        """A `shadow` has no services of its own. It can only repeat the turn that this episode plays next."""
        twin = Episode(self.instance, self.settings, self.state.values)
        twin.host.calls, twin.host.read = list(self.host.calls), dict(self.host.read)
        twin.restore(self.checkpoint())
        twin.prompts, twin.notes, twin.history = self.prompts, dict(self.notes), FrozenList(self.history)
        twin.turns, twin.dialogue = list(self.turns), list(self.dialogue)
        twin.changes = list(self.changes)
        try:
            for cls, store in self.stores.items():
                is_shadowed = shadow and self.instance.program.services and store is self.services
                twin.stores[cls] = self.services.shadow(twin) if is_shadowed else store.fork(twin)
        except BaseException:
            twin.close()
            raise
        return twin

    def close(self) -> None:
        """Closes every store, also those after one that raises. Call it once."""
        if self.stores:
            with ExitStack() as stack:
                for store in self.stores.values():
                    stack.callback(store.close)

    def _call_service(self, *call: Any) -> tuple[Value, str | None]:
        return self.services.call_method(*call)

    def frame(self, **context: Value) -> Frame:
        instance = self.instance
        known = {
            "turn": len(self.turns),
            "clock": self.clock,
            "history": self.history,
            "initial": instance.initial,
            "screen": self.shown,
            "domain": instance.program.domain,
        }
        if instance.program.services:
            known[SERVICES] = self._call_service
        known.update(context)
        frame = Frame(0, self.host, instance.values, self.state.values, known)
        frame.store = self.state
        return frame
