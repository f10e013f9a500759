"""Built-ins on worlds and screens."""

from __future__ import annotations

from scenario_compiler.analysis.builtins import Names, Record, builtin
from scenario_compiler.core.errors import Fault
from scenario_compiler.core.values import Entity, Kind, Value
from scenario_compiler.evaluator.frame import Frame
from scenario_compiler.evaluator.world import World


@builtin("Worlds", draws=True)
def ask(frame: Frame, world: World, hops: int = 2, skip: Names | None = None, kinds: Names | None = None) -> Record:
    """A question with one answer, as `{text, answer, evidence}`."""
    from scenario_compiler.worlds import questions

    frame.spend(1_000)
    return questions.ask(frame, world, hops, skip or (), ("hops",) if kinds is None else kinds)


@builtin("Worlds", draws=True)
def ask_table(frame: Frame, kind: Kind, rows: Value = None, columns: Value = 3) -> Record:
    """A question whose answer is a table of all the entities that meet a condition. `rows` defaults to `5..15`."""
    from scenario_compiler.worlds import questions

    frame.spend(1_000)
    world = next((w for w in frame.values.values() if isinstance(w, World) and w.kinds.get(kind.name) is kind), None)
    if world is None:
        raise Fault("`ask_table` cannot be called while its world is being built")
    return questions.ask_table(frame, world, kind, range(5, 16) if rows is None else rows, columns)


@builtin("Worlds")
def url(frame: Frame, entity: Entity) -> str:
    """The URL of the first page declared for an entity."""
    if not entity.url:
        raise Fault(f"this `{entity.kind.name}` has no page yet", "use `url` in a page's title or text, not in a field")
    return entity.url


@builtin("Screens", needs="screen")
def element(frame: Frame, text: str) -> Value:
    """Finds the element with this text. Returns its index on android, its ref on the web, or `{x, y}` on os."""
    return frame.context["domain"].element(frame.context["screen"], text)
