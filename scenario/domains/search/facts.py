"""Keeps what the model writes true to a world: it is told what each fact is, and invents none about an entity."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from urllib.parse import unquote

from scenario_compiler.core.quoting import inert_json
from scenario_compiler.core.values import Entity, Value, plain
from scenario_compiler.evaluator.world import World
from scenario_compiler.text.folds import TOKEN, fold
from scenario_compiler.text.hits import Hit


def _words(text: str) -> tuple[str, ...]:
    return tuple(TOKEN.findall(fold(text)))


def names_an_entity(world: World, text: str) -> bool:
    """Code cannot tell a rival fact from a harmless remark, so an invented text may not name an entity at all."""
    if "names" not in world.derived:
        found = {_words(entity.name) for kind in world.kinds.values() for entity in kind}
        found = {name for name in found if name and not "".join(name).isdigit()}
        world.derived.setdefault("names", (found, set(map(len, found))))
    (names, lengths), words = world.derived["names"], _words(text)
    return any(words[at : at + length] in names for length in lengths for at in range(len(words)))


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
