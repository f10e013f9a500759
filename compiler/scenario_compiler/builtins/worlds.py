"""Built-ins on worlds and screens."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from scenario_compiler.analysis.builtins import Names, Record, builtin
from scenario_compiler.core.errors import Fault
from scenario_compiler.core.values import Entity, Kind, Value, describe, plain, to_text
from scenario_compiler.effects import Effect
from scenario_compiler.effects.calls import Call, Reply
from scenario_compiler.evaluator.frame import Frame
from scenario_compiler.evaluator.world import World

if TYPE_CHECKING:
    from scenario_compiler.text.secrets import Secrets


@builtin("Worlds", draws=True)
def ask(
    frame: Frame,
    world: World,
    hops: int | None = None,
    skip: Names | None = None,
    kinds: Names | None = None,
    difficulty: int | None = None,
    language: str = "en",
) -> Record:
    """A question with one answer, as `{text, answer, evidence, pages, facts, clues}`. `hops` defaults to 2."""
    from scenario_compiler.worlds import questions

    frame.spend(1_000)
    return questions.ask(frame, world, hops, skip or (), kinds, difficulty, language)


@builtin("Worlds", draws=True)
def ask_table(
    frame: Frame,
    kind: Kind,
    rows: Value = None,
    columns: Value = None,
    difficulty: int | None = None,
    language: str = "en",
) -> Record:
    """A question whose answer is a table of the entities that meet a condition. It defaults to 5 to 15 rows."""
    from scenario_compiler.worlds import questions

    frame.spend(1_000)
    world = next((w for w in frame.values.values() if isinstance(w, World) and w.kinds.get(kind.name) is kind), None)
    if world is None:
        raise Fault("`ask_table` cannot be called while its world is being built")
    return questions.ask_table(frame, world, kind, rows, columns, difficulty, language)


@builtin("Worlds")
class Withhold(Effect):
    """For `web_search`: no preview or ranking gives away what answers the question, yet every page is still found."""

    def __init__(self, frame: Frame | None, question: Record) -> None:
        if "facts" not in question:
            hint = "pass the whole result of `ask` or `ask_table`, or `{facts: [{subject: town, value: town.mayor}]}`"
            raise Fault("`withhold` needs a question with its `facts`", hint)
        self.facts, self.clues = _pairs(question, "facts"), _pairs(question, "clues")
        self.key = self.facts, self.clues

    @staticmethod
    def all_of(effects: Sequence[Withhold]) -> Withhold | None:
        if len(effects) < 2:
            return effects[0] if effects else None
        return Withhold.of([fact for it in effects for fact in it.facts], [clue for it in effects for clue in it.clues])

    @staticmethod
    def of(facts: Iterable[tuple[Value, Value]], clues: Iterable[tuple[Value, Value]]) -> Withhold:
        parts = {"facts": facts, "clues": clues}
        return Withhold(None, {name: [{"subject": it, "value": value} for it, value in parts[name]] for name in parts})

    def is_clue(self, subject: Value, value: Value) -> bool:
        """Whether the agent needs a search to lead from one of these to the other."""
        return (subject, value) in self._clues or (value, subject) in self._clues

    @cached_property
    def _clues(self) -> frozenset[tuple[Value, Value]]:
        return frozenset(self.clues)

    @cached_property
    def rows(self) -> list[Value]:
        """The facts as a table for `hide`, whose cells count only where their row is named."""
        values: dict[Value, list[Value]] = {}
        for subject, value in self.facts:
            if not self.is_clue(subject, value):
                values.setdefault(subject, []).append(plain(value))
        return [{"name": plain(subject), "values": found} for subject, found in values.items()]

    @cached_property
    def secrets(self) -> Secrets:
        from scenario_compiler.text.secrets import Secrets

        return Secrets(self.rows)

    def sentence(self) -> str:
        lines = "\n".join(f"{to_text(subject)}: {to_text(value)}" for subject, value in self.facts)
        if not lines:
            return "nothing, since no fact answers this episode's question."
        return (
            "no hit says that a subject below has the value after it. Preview another passage of the page. List the "
            f"value's own pages as you would any others, but not for a search for the subject.\n\n{lines}"
        )

    def can_fire(self, call: Call) -> bool:
        return call.tool == "web_search"

    def apply(self, reply: Reply, call: Call) -> Reply:
        """The index has kept the facts out of its own hits. This is for those that a model or a body wrote."""
        return reply._replace(text=self.secrets.remove(reply.text))

    def evident_in(self, observation: str, call: Call) -> bool:
        return not self.secrets.shown_in(observation)


def _pairs(question: Record, name: str) -> tuple[tuple[Value, Value], ...]:
    items = question.get(name, [])
    for item in items if isinstance(items, list) else [None]:
        if not isinstance(item, dict) or not {"subject", "value"} <= item.keys():
            raise Fault(f"a question's `{name}` must be a list of records, each with a `subject` and a `value`")
        for part in ("subject", "value"):
            if not isinstance(item[part], str | int | float | Entity):
                raise Fault(f"the `{part}` of a fact must be an entity, text or a number, not {describe(item[part])}")
    return tuple((item["subject"], item["value"]) for item in items)


@builtin("Worlds")
def url(frame: Frame, entity: Entity) -> str:
    """The URL of the first page declared for an entity."""
    if not entity.url:
        raise Fault(f"this `{entity.kind.name}` has no page yet", "use `url` in a page's title or text, not in a field")
    return entity.url


@builtin("Worlds")
def plural(frame: Frame, noun: str) -> str:
    """The plural of an English noun: `midwives`, `chiefs of staff`."""
    from scenario_compiler.worlds import english

    return english.plural(noun)


@builtin("Worlds")
def indefinite(frame: Frame, noun: str) -> str:
    """An English noun after `a` or `an`: `an hour`, `a union`."""
    from scenario_compiler.worlds import english

    return english.indefinite(noun)


@builtin("Screens", needs="screen")
def element(frame: Frame, text: str) -> Value:
    """Finds the element with this text. Returns its index on android, its ref on the web, or `{x, y}` on os."""
    return frame.context["domain"].element(frame.context["screen"], text)
