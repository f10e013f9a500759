"""The trace format. Files that users have stored must open in every later release: add fields only with defaults."""

from __future__ import annotations

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, PrivateAttr, field_serializer

from scenario.records import Control
from scenario.traces.inner import contents_of, shared_by, stores_initial
from scenario.traces.lines import line_of
from scenario.traces.sharing import Shared

FORMAT = "scenario.trace"
VERSION = 2


class _Record(BaseModel):
    # Fields that a later release added are kept, so that copying a trace loses nothing.
    model_config = ConfigDict(extra="allow")


class Usage(_Record):
    """Tokens. `cached` is the part of `prompt` that a prefix cache served."""

    prompt: int = 0
    cached: int = 0
    generated: int = 0

    @classmethod
    def total(cls, usages: list[Usage]) -> Usage:
        return cls(**{field: sum(getattr(usage, field) for usage in usages) for field in cls.model_fields})


class Exchange(_Record):
    """One request to a model."""

    purpose: str
    text: str = ""
    """The reply, as the engine gave it."""
    thinking: str = ""
    cut_off: bool = False
    overflow: bool = False
    """The messages did not fit, so there was no reply."""
    rejected: str | None = None
    """Why the guard refused the reply."""
    notes: list[str] = []
    """For a judge: what its request left out, to fit the token budget."""
    shared: bool = False
    """Another episode paid for this reply, so its usage is 0."""
    usage: Usage = Usage()


class Change(_Record):
    path: list[str | int]
    value: Any = None
    removed: bool = False


class Verdict(_Record):
    declaration: str
    held: bool


class UserCall(_Record):
    """A call that the simulated user made of their own tools. The turn has its `changes`, `events` and `exchanges`."""

    tool: str
    args: dict[str, Any] = {}
    observation: str = ""
    failed: bool = False
    fired: list[str] = []


class Opening(_Record):
    """The first words of a user who speaks first."""

    text: str
    """Empty if the model gave none, which makes the episode invalid."""
    exchanges: list[Exchange] = []
    notes: list[str] = []


class Turn(_Record):
    number: int
    action: Any = None
    """As the agent sent it."""
    unrecordable: bool = False
    """The action was not JSON data, or was too large, so `action` is null."""
    tool: str | None = None
    """Null for a malformed action."""
    args: dict[str, Any] | None = None
    observation: str
    failed: bool = False
    source: Literal["declared", "model", "fallback"] = "declared"
    fired: list[str] = []
    events: list[str] = []
    changes: list[Change] = []
    clock: float = 0
    exchanges: list[Exchange] = []
    usage: Usage = Usage()
    notes: list[str] = []
    verdicts: list[Verdict] = []
    """Under `control="prompted"`: whether the model kept to each declaration that had a say."""
    user_calls: list[UserCall] = []
    """What the user did before they answered this `say`."""
    by_user: bool = False
    """A script made this call in the user's place, so the agent saw nothing of it."""

    @property
    def broken(self) -> list[str]:
        """The declarations that the model did not keep to on this turn, by `verdicts`."""
        return list(dict.fromkeys(verdict.declaration for verdict in self.verdicts if not verdict.held))


class Trace(_Record):
    """The record of one episode, as a pydantic model. It holds hidden state: keep it from the policy.

    It has all that `replay` needs. docs/traces.md lists every field.

    Attributes:
        scenario: The scenario's name. With `seed` and `params`, it says which episode this is.
        initial: The hidden state at the start. A large one is drawn again when it is first read, and is read-only.
        turns: Each turn, with its `action`, `observation`, `fired` perturbations, `changes` and model `exchanges`.
        ending: `"submitted"`, `"ended"` or `"truncated"`. It is None if the episode is unfinished or invalid.
        reply: The agent's final answer.
        reward: The episode's reward, or None. `scores` has its parts.
        invalid: Whether the simulator failed. `error` says how, and `fault` says which part.
        lacks: The large files that it names and does not hold, if its line was cut out of a trace file.

    Example:
        >>> import scenario
        >>> [trace] = scenario.rollout("examples/refund_desk.scn", [7]).traces()
        >>> trace.ending, trace.reward, trace.turns[0].tool
        ('submitted', 1.0, 'get_order')
        >>> trace.lacks, trace.exchanges
        ([], [])
        >>> trace.to_json()
        '{"format":"scenario.trace",...}'
    """

    format: Literal["scenario.trace"] = "scenario.trace"
    version: int = VERSION
    scenario: str
    seed: int
    params: dict[str, Any] = {}
    domain: str = "mcp"
    control: Control = "enforced"
    model: str | None = None
    judge: str | None = None
    judged: bool = True
    """False if judged rewards were left out of the total."""

    ending: Literal["submitted", "ended", "truncated"] | None = None
    """Null while the episode goes on, and if it is invalid."""
    reward: float | None = None
    scores: dict[str, float] = {}
    weights: dict[str, float] = {}
    """The weight of each of `scores` that is not a gate."""
    gates: list[str] = []
    """Those of `scores` that are gates."""
    invalid: bool = False
    """The simulator failed, so the episode says nothing about the agent. Its `reward` is null, or `invalid_reward`."""
    error: str | None = None
    """How the simulator failed."""
    fault: str | None = None
    """Whose fault an invalid episode was: `model`, `judge`, `agent`, `service`, `scenario` or `caller`."""
    failed_turn: Turn | None = None
    """The turn on which an invalid episode failed, as far as it got. It was undone, so it is not in `turns`."""
    usage: Usage = Usage()

    job: str | None = None
    """A digest of the rollout's scenario, parameters and settings. With `seed` and `member` it names the episode."""
    member: int = 0
    """Which of its seed's group this is."""
    agent: str | None = None
    """`solution`, or the name of a function or a model."""
    agent_usage: Usage = Usage()
    agent_messages: list[dict[str, Any]] = []
    """A chat agent's own messages, in OpenAI's format."""

    task: str = ""
    answer: Any = None
    system: str = ""
    tools: list[dict[str, Any]] = []
    observation: str = ""
    opening: Opening | None = None
    """Its text is also the end of `observation`."""
    initial: dict[str, Any] = {}
    initial_digest: str | None = None
    """Stands for a first state that is too large to store."""
    turns: list[Turn] = []
    reply: str = ""
    judgements: list[Exchange] = []

    file: str = ""
    source: str = ""
    files: dict[str, Any] = {}
    """What the source imports and includes outside `std`, and the data files that this episode read."""
    digests: dict[str, str] = {}
    """Of the large files, by their keys in `files`. That of a large `source` is under `source:FILE`."""
    externs: list[tuple[str, Any]] = []
    """A digest of each call of an `extern fn`, and its result."""
    stores: dict[str, Any] = {}
    """What each answerer recorded for a replay, by the name of its store."""
    options: dict[str, Any] = {}
    """The environment's `base_prompt`, `reminder` and `token_budget`, where they were set, and `without`."""

    _shared: Shared = PrivateAttr(default_factory=Shared)

    @property
    def lacks(self) -> list[str]:
        """The paths of the large files that only another line of its trace file holds."""
        held = contents_of(self)
        return [key.partition(":")[2] for key in self.digests if key not in held]

    @property
    def exchanges(self) -> list[Exchange]:
        """Every request to a model, in order."""
        first = self.opening.exchanges if self.opening else []
        turns = [*self.turns, *([self.failed_turn] if self.failed_turn else [])]
        return [*first, *(exchange for turn in turns for exchange in turn.exchanges), *self.judgements]

    def to_json(self) -> str:
        """One line of a JSON Lines file, without its newline. It holds its large files, so it needs no other line."""
        return line_of(self).text()

    @field_serializer("initial")
    def _dump_initial(self, stored: dict[str, Any]) -> dict[str, Any]:
        return stored if self.lacks else self.initial


def _initial(trace: Trace) -> dict[str, Any]:
    stored: dict[str, Any] = vars(trace)["initial"]
    return stored if stores_initial(trace) else shared_by(trace).initial(trace)


def _set_initial(trace: Trace, state: dict[str, Any]) -> None:
    vars(trace).update(initial=state, initial_digest=None)


# It stays a field, so that it is validated, dumped and copied as one. Pydantic takes no property in a field's place.
setattr(Trace, "initial", property(_initial, _set_initial))  # noqa: B010
