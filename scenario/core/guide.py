"""The whole language on a few pages, cut from the manual so that the two cannot drift apart."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Iterator
from functools import cache
from typing import Any

from scenario_compiler.core.resources import resource

_BLOCK = re.compile(r"^```.*?^```$|^[^\n]+(?:\n(?!```)[^\n]+)*", re.MULTILINE | re.DOTALL)
_LINK = re.compile(r"\[([^\]\n]+)\]\([\w./#-]+\)")
_KINDS = {"#": "heading", "<!--": "mark", "```scn": "example", "```": "listing", "|": "table", "- ": "list"}


@cache
def guide() -> str:
    outline = tomllib.loads(resource("library", "guide.toml").read_text("utf-8"))
    parts = [outline["opening"].strip()]
    for entry in outline["parts"]:
        parts += [f"## {entry['title']}"] if "title" in entry else []
        parts += _taken(entry)
    return _LINK.sub(r"\1", "\n\n".join(parts)) + "\n"


def _kind(block: str) -> str:
    return next((kind for start, kind in _KINDS.items() if block.startswith(start)), "paragraph")


def _taken(entry: dict[str, Any]) -> Iterator[str]:
    blocks = _section(entry["page"], entry["heading"])
    for wanted in entry["take"].split():
        kind = wanted.removesuffix("s")
        found = [block for block in blocks if _kind(block) == ("table" if kind == "name" else kind)]
        if not found:
            raise LookupError(f"docs/{entry['page']}.md has no {kind} under {entry['heading']!r}")
        for block in found if wanted.endswith("s") else found[:1]:
            yield (
                _rows(block, 1 if kind == "name" else None, entry.get("without", ""))
                if _kind(block) == "table"
                else block
            )


def _section(page: str, heading: str) -> list[str]:
    """The blocks from a heading to the next."""
    blocks = iter(_BLOCK.findall(resource("docs", f"{page}.md").read_text("utf-8")))
    if not any(_kind(block) == "heading" and block.lstrip("# ") == heading for block in blocks):
        raise LookupError(f"docs/{page}.md has no heading {heading!r}")
    section = []
    for block in blocks:
        if _kind(block) == "heading":
            break
        section.append(block)
    return section


def _rows(table: str, columns: int | None, without: str) -> str:
    """A table as a list, which is shorter. With one column, as a line."""
    lines = [line for line in table.split("\n")[2:] if not (without and re.search(without, line))]
    rows = [[cell.strip().replace("\\|", "|") for cell in re.split(r"(?<!\\)\|", line)[1:-1]] for line in lines]
    if columns == 1:
        return ", ".join(row[0] for row in rows)
    return "\n".join(f"- {row[0]}: {' — '.join(filter(None, row[1:]))}" for row in rows)
