"""Keeps what the model writes true to a world: it is told what each fact is, and invents none about an entity."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from urllib.parse import unquote

from scenario_compiler.core.errors import Unfit
from scenario_compiler.core.quoting import inert_json
from scenario_compiler.core.values import Entity, Value, leaves, plain, to_text
from scenario_compiler.evaluator.world import Page, World
from scenario_compiler.text.dates import find_dates
from scenario_compiler.text.folds import TOKEN, fold
from scenario_compiler.text.hits import Hit
from scenario_compiler.text.mentions import mentions
from scenario_compiler.text.numbers import find_in_figures
from scenario_compiler.worlds.links import links_in

_LIST_NUMBER = re.compile(r"^[ \t#]*\d{1,2}[.)] ", re.MULTILINE)


def _words(text: str) -> tuple[str, ...]:
    return tuple(TOKEN.findall(fold(text)))


def _names_in(world: World, text: str) -> set[tuple[str, ...]]:
    if "names" not in world.derived:
        found = {_words(entity.name) for kind in world.kinds.values() for entity in kind}
        found = {name for name in found if name and not "".join(name).isdigit()}
        world.derived.setdefault("names", (found, set(map(len, found))))
    (names, lengths), words = world.derived["names"], _words(text)
    return {name for length in lengths for at in range(len(words)) if (name := words[at : at + length]) in names}


def names_an_entity(world: World, text: str) -> bool:
    """Code cannot tell a rival fact from a harmless remark, so an invented text may not name an entity at all."""
    return bool(_names_in(world, text))


def check_against_world(world: World, page: Page, text: str) -> None:
    """Refuses a page that says more than its writer was told: that could be false, or give an answer away."""
    assert page.simulation
    facts = [to_text(fact) for fact in leaves(page.simulation.facts)]
    told = "\n".join([page.title, page.date or "", page.simulation.how, world.lore, str(page.subject or ""), *facts])
    if others := _names_in(world, text) - _names_in(world, told):
        raise Unfit(f"it named {' '.join(min(others))}, which is not among its facts")
    for link in links_in(text, page.url):
        if link.url not in told:
            raise Unfit("it had a link that is not among its facts")
    if figure := _stray_figure(fold(_LIST_NUMBER.sub("", text)), fold(told)):
        raise Unfit(f"it had a number or a date, {figure}, that is not among its facts")
    for value in _field_values(world, page.subject) if page.subject else ():
        if mentions(text, value) and not mentions(told, value):
            raise Unfit(f"it mentioned {inert_json(value)}, which is not among its facts")


def _stray_figure(text: str, told: str) -> str | None:
    days, numbers = {day for day, _ in find_dates(told)}, {abs(number) for number, _ in find_in_figures(told)}
    known = [span for day, span in find_dates(text) if day in days]
    known += [span for number, span in find_in_figures(text) if abs(number) in numbers]
    figures = re.finditer(r"\d+", text)
    return next((found[0] for found in figures if not any(low <= found.start() < high for low, high in known)), None)


def _field_values(world: World, subject: Entity) -> list[str]:
    """The words that the fields of its kind hold, for it or for another. Each would read as a fact about it."""
    key, kind = f"values of {subject.kind.name}", subject.kind
    if key not in world.derived:
        cells = (value for entity in kind for field, value in entity.record().items() if field != "name")
        world.derived[key] = sorted({leaf for cell in cells for leaf in leaves(cell) if type(leaf) is str and leaf})
    values: list[str] = world.derived[key]
    return values


def is_bystander(world: World, hit: Hit) -> bool:
    """Under a title or an address that names an entity, a bare "Founded in 1999" is about that entity."""
    return not any(names_an_entity(world, text) for text in (hit.title, hit.snippet, unquote(hit.url)))


def labels(subject: Entity | None, facts: Sequence[Value]) -> list[str]:
    """Lines that say which of the subject's fields each fact is. A bare 1784 could be a year or a head count."""
    if subject is None:
        return []
    own = list(_cells(subject, ""))
    linked = [cell for name, value in own if isinstance(value, Entity) for cell in _cells(value, f"{name}.")]
    lines = []
    for fact in map(plain, facts):
        fields = _holding(own, fact) or _holding(linked, fact)
        lines += [f"- {field}: {inert_json(fact)}" for field in fields]
    heading = f"The page is about one {subject.kind.name}. These facts are its fields:"
    return [heading, *dict.fromkeys(lines)] if lines else []


def _cells(entity: Entity, prefix: str) -> Iterator[tuple[str, Value]]:
    return ((prefix + name, value) for name, value in entity.record().items())


def _holding(cells: list[tuple[str, Value]], fact: Value) -> list[str]:
    return [name for name, value in cells if inert_json(plain(value)) == inert_json(fact)]
