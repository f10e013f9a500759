"""Worlds made straight from Python data, so that a test controls every word of every page."""

from scenario_compiler.core.values import Entity, Kind, to_text
from scenario_compiler.evaluator.world import Page, World
from scenario_compiler.text.slug import slug


def plainly(entity):
    return " ".join(f"Its {field} is {to_text(entity.field(field))}." for field in entity.kind.shown_fields)


def world_of(text=plainly, title=str, **tables):
    """Each table is a list of rows. A cell such as `"@Ann"` is the entity of that name."""
    kinds = {name: Kind(name, list(rows[0])) for name, rows in tables.items()}
    for name, rows in tables.items():
        kinds[name] += [Entity(kinds[name], index, dict(row)) for index, row in enumerate(rows)]
    entities = [entity for kind in kinds.values() for entity in kind]
    links = {f"@{entity.name}": entity for entity in entities}

    def linked(cell):
        return [linked(item) for item in cell] if isinstance(cell, list) else links.get(cell, cell)

    for entity in entities:
        entity.cells = {field: linked(cell) for field, cell in entity.cells.items()}
        entity.url = f"https://test.example/{slug(entity.kind.name)}/{slug(entity.name)}"
    pages = {entity.url: Page("page", entity.url, title(entity), text(entity), subject=entity) for entity in entities}
    return World("test", 0, "", False, kinds, pages)
