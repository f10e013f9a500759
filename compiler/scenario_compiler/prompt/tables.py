"""A world's facts as compact tables, cut to a budget around the task's evidence."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from scenario_compiler.core.quoting import one_line
from scenario_compiler.core.values import Entity, Kind, Value, to_text
from scenario_compiler.evaluator.world import Page, World
from scenario_compiler.program.instance import Instance
from scenario_compiler.prompt.clipping import estimate_tokens

_OTHER_PAGES = "Other Pages"


class Table(NamedTuple):
    title: str
    lines: list[str]


def _line(cells: list[Value]) -> str:
    return " | ".join(one_line(to_text(cell)).replace("|", "\\|") for cell in cells)


def _row(subject: Entity | Page) -> str:
    if isinstance(subject, Page):
        notes = "(No search lists it.) " * (not subject.listed) + "(It may be wrong today.) " * (not subject.reliable)
        return "| " + _line([subject.url, subject.title, subject.date or "N/A", notes + subject.text])
    return "| " + _line([*(subject.cells[field] for field in subject.kind.shown_fields), subject.url])


def _entities_in(value: Value, depth: int = 3) -> Iterator[Entity]:
    if isinstance(value, Entity):
        yield value
    elif isinstance(value, (list, dict)) and not isinstance(value, Kind) and depth and len(value) <= 1000:
        for item in value.values() if isinstance(value, dict) else value:
            yield from _entities_in(item, depth - 1)


def evidence_of(instance: Instance) -> list[Entity]:
    """The entities that an episode's question rests on, or failing that those that it drew."""
    drawn = [instance.values[draw.name] for draw in instance.binding.draws if draw.kind in ("let", "task")]
    asked = [value["evidence"] for value in drawn if isinstance(value, dict) and "evidence" in value]
    return list(dict.fromkeys(entity for value in asked or drawn for entity in _entities_in(value)))


def _by_need(world: World, evidence: list[Entity], pages: list[Page]) -> Iterator[Entity | Page]:
    everyone = [entity for kind in world.kinds.values() for entity in kind]
    near = set(evidence)
    yield from evidence
    yield from (other for entity in evidence for other in _entities_in(entity.cells))
    yield from (page for page in pages if page.subject in near)
    yield from (entity for entity in everyone if not near.isdisjoint(_entities_in(entity.cells)))
    yield from everyone
    yield from pages


def world_tables(instance: Instance, world: World, budget: int) -> tuple[list[Table], dict[str, int]]:
    """The tables, and how many rows of each were left out. The evidence stays whatever the budget."""
    evidence = evidence_of(instance)
    pages = [page for page in world.pages.values() if page.subject is None or page.subject.url != page.url]
    groups: dict[str, tuple[list[str], list[Value]]] = {
        name: ([*kind.shown_fields, "url"], kind) for name, kind in world.kinds.items()
    }
    groups[_OTHER_PAGES] = (["url", "title", "date", "text"], pages)
    budget -= sum(
        estimate_tokens(f"## {name} (some of them)\n\n| {_line(list(head))}\n\n") for name, (head, _) in groups.items()
    )
    rows: dict[Entity | Page, str] = {}
    for subject in _by_need(world, evidence, pages):
        if subject not in rows:
            row = _row(subject)
            budget -= estimate_tokens(row)
            if budget < 0 and len(rows) >= len(evidence):
                break
            rows[subject] = row
    tables, left_out = [], Counter[str]()
    for name, (head, subjects) in groups.items():
        kept = [rows[subject] for subject in subjects if subject in rows]
        left_out[name] = len(subjects) - len(kept)
        if kept:
            tables.append(
                Table(name + (" (some of them)" if left_out[name] else ""), [f"| {_line(list(head))}", *kept])
            )
    return tables, dict(+left_out)
