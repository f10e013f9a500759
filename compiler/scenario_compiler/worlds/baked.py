"""The file of pages that `scenario bake` writes, and that `world { baked: … }` serves."""

from __future__ import annotations

from hashlib import blake2b

from scenario_compiler.core.errors import Fault
from scenario_compiler.core.values import Value, to_json
from scenario_compiler.evaluator.world import World

FORMAT = "scenario.baked_page"
VERSION = 1
_AGAIN = "bake this world again, into a new file"


def digest_of(world: World) -> str:
    """Of all that its baked pages were written from and checked against."""
    if "digest" not in world.derived:
        entities = {name: [entity.record() for entity in kind] for name, kind in world.kinds.items()}
        briefs = [
            [page.url, page.title, page.date, brief.how, brief.facts, brief.never]
            for page in world.pages.values()
            if (brief := page.simulation)
        ]
        text = to_json([world.name, world.variant, world.lore, entities, briefs])
        world.derived["digest"] = blake2b(text.encode("utf-8", "surrogatepass"), digest_size=12).hexdigest()
    return str(world.derived["digest"])


def row_for(world: World, url: str, text: str | None) -> dict[str, Value]:
    """With no text, the page kept failing its checks."""
    header = {"format": FORMAT, "version": VERSION, "world": world.name, "variant": world.variant}
    return header | {"digest": digest_of(world), "url": url, "text": text}


def check_row(row: Value, place: str) -> None:
    kinds = {"world": str, "variant": int, "digest": str, "url": str, "text": str | None, "version": int}
    is_page = isinstance(row, dict) and row.get("format") == FORMAT
    if not is_page or not all(name in row and isinstance(row[name], kind) for name, kind in kinds.items()):
        raise Fault(f"{place} is not a baked page", "`scenario bake` writes such a file")
    if row["version"] > VERSION:
        raise Fault(f"{place} has version {row['version']}, and this release reads up to {VERSION}", "upgrade")


def check_origin(row: Value, world: World, file: str) -> None:
    if row["digest"] != digest_of(world) or row["url"] not in world.pages:
        message = f"{file} was baked from another world: variant {row['variant']} of `{world.name}` has changed since"
        raise Fault(message, _AGAIN)


def serve_baked(world: World, rows: Value, file: str) -> None:
    """A variant that the file lacks keeps its unbaked pages."""
    rows = rows if isinstance(rows, list) else [rows]
    for number, row in enumerate(rows, 1):
        check_row(row, f"row {number} of {file}")
    own = [row for row in rows if row["world"] == world.name]
    if not own:
        raise Fault(f"{file} was baked from another world: it has no page of `{world.name}`", _AGAIN)
    for row in own:
        if row["variant"] == world.variant:
            check_origin(row, world, file)
            page = world.pages[row["url"]]
            page.baked = page.text if row["text"] is None else str(row["text"])
