"""Draws a page as a desktop's accessibility table."""

from __future__ import annotations

import json
import re
from collections.abc import Hashable
from typing import NamedTuple

from scenario.domains.screens.drawings import Drawing
from scenario.domains.screens.layout import Page, Row
from scenario_compiler.core.quoting import inert_json

HEADER = "tag\tname\ttext\tclass\tdescription\tposition (top-left x&y)\tsize (w&h)"
HEIGHT = 20
_TAGS = {
    "text": "label",
    "field": "entry",
    "select": "combo-box",
    "option": "menu-item",
    "toggle": "check-box",
    "tabs": "page-tab-list",
    "tab": "page-tab",
    "button": "push-button",
    "banner": "info-bar",
}
_CHECKED = {"toggle": "checked", "select": "expanded"}
_ESCAPE = re.compile(r"\\(?:[\\bfnrt]|u[0-9a-f]{4})")


class TaskbarButton(NamedTuple):
    app: str


def cell(text: str) -> str:
    """With JSON's escapes, so that it holds no tab or newline. A quote needs none here."""
    return re.sub(r"\\(.)", lambda found: '"' if found[1] == '"' else found[0], inert_json(text)[1:-1])


def text_of(written: str) -> str:
    return _ESCAPE.sub(lambda found: str(json.loads(f'"{found[0]}"')), written)


def _line(tag: str, name: str, text: str, about: str, box: tuple[int, int, int, int]) -> str:
    return "\t".join([tag, cell(name), cell(text), "", about, str(box[:2]), str(box[2:])])


def draw(page: Page) -> Drawing:
    lines: list[tuple[str, Hashable]] = [(HEADER, None), (_line("frame", page.title, "", "", (0, 0, 1920, 1080)), None)]
    for place, row in enumerate(page.rows):
        text = row.value if row.role in ("field", "select", "tabs", "list") else row.label
        box = 360 + 20 * row.depth, 100 + 44 * place, 400, 40
        lines.append((_line(_TAGS.get(row.role, row.role), row.label, text, _states(row, page), box), row.key))
    if page.window.text:
        lines.append((_line("scroll-bar", "", page.window.text, "", (1900, 100, 16, 880)), None))
    width = min(200, 1920 // max(1, len(page.apps))) or 1
    for place, app in enumerate(page.apps if len(page.apps) > 1 else ()):
        lines.append((_line("push-button", app, app, "taskbar", (width * place, 1000, width, 40)), TaskbarButton(app)))
    return Drawing.of(lines)


def _states(row: Row, page: Page) -> str:
    states = {
        _CHECKED.get(row.role, "selected"): row.checked,
        "disabled": not row.enabled,
        "invalid": row.invalid,
        "focused": row.key == page.focus,
    }
    return ", ".join(state for state, is_set in states.items() if is_set)
