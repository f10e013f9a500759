"""Draws a page as a phone's list of indexed elements."""

from __future__ import annotations

from collections.abc import Hashable

from scenario.domains.screens.drawings import Drawing
from scenario.domains.screens.layout import Page, Row
from scenario_compiler.core.quoting import inert_json

HEIGHT = 20
_CLASSES = {
    "field": "EditText",
    "select": "Spinner",
    "option": "CheckedTextView",
    "toggle": "Switch",
    "tabs": "TabWidget",
    "button": "Button",
    "list": "ListView",
    "dialog": "FrameLayout",
    "banner": "FrameLayout",
}
_CHECKED = {"toggle": "checked", "select": "expanded"}


def _quoted(text: str) -> str:
    """As JSON, in which nothing can pass for the bar between two of a line's parts."""
    return inert_json(text).replace("|", "\\u007c")


def draw(page: Page) -> Drawing:
    elements: list[tuple[list[str], Hashable]] = [
        (["android.widget.Toolbar", f"text={_quoted(page.title)}", "bounds=[0,80][1080,190]"], None),
        *((_parts(row, place, page), row.key) for place, row in enumerate(page.rows)),
    ]
    if page.window.text:
        bar = ["android.widget.ScrollView", f'text="{page.window.text}"', "bounds=[0,200][1080,2200]", "scrollable"]
        elements.append((bar, None))
    return Drawing.of((" | ".join([f"[{index:>3}]", *parts]), key) for index, (parts, key) in enumerate(elements))


def _parts(row: Row, place: int, page: Page) -> list[str]:
    has_value = row.role in ("field", "select", "tabs") or bool(row.value)
    names = {"hint": row.label, "text": row.value} if has_value else {"text": row.label}
    states = {
        "clickable": row.is_control and row.enabled,
        "editable": row.role == "field" and row.enabled,
        "scrollable": row.role == "list" and bool(row.value),
        _CHECKED.get(row.role, "selected"): row.checked,
        "disabled": not row.enabled,
        "invalid": row.invalid,
        "focused": row.key == page.focus,
    }
    return [
        f"android.widget.{_CLASSES.get(row.role, 'TextView')}",
        *(f"{name}={_quoted(text)}" for name, text in names.items()),
        f"bounds=[{40 + 40 * row.depth},{200 + 100 * place}][1040,{290 + 100 * place}]",
        *(state for state, is_set in states.items() if is_set),
    ]
