"""Draws a page as Playwright's snapshot."""

from __future__ import annotations

from collections.abc import Hashable

from scenario.domains.screens.drawings import Drawing
from scenario.domains.screens.layout import Page, Row
from scenario_compiler.core.quoting import inert_json, one_line

_ROLES = {"text": "paragraph", "field": "textbox", "select": "combobox", "toggle": "checkbox", "tabs": "tablist"}


def quoted(text: str) -> str:
    """As JSON, in which nothing can pass for a ref."""
    return inert_json(text).replace("[ref=", "\\u005bref=")


def draw(page: Page) -> Drawing:
    head = ["### Page", f"- Page URL: {_bare(page.url)}", f"- Page Title: {_bare(page.title)}", "### Snapshot"]
    lines: list[tuple[str, Hashable]] = [(line, None) for line in (*head, "```yaml")]
    for row, following in zip(page.rows, [*page.rows[1:], None], strict=False):
        indent, is_parent = "  " * row.depth, following is not None and following.depth > row.depth
        value = f": {quoted(row.value)}" if row.role == "field" and row.value else ":" * is_parent
        lines.append((f"{indent}- {_element(row, page)}{value}", row.key))
        if row.role == "list" and row.value:
            lines.append((f"{indent}  - text: Showing {row.value}", None))
    return Drawing.of([*lines, ("```", None)])


def _bare(text: str) -> str:
    return one_line(text).replace("[ref=", "%5Bref=")


def _element(row: Row, page: Page) -> str:
    marks = {
        "checked" if row.role == "toggle" else "selected": row.checked,
        "disabled": not row.enabled,
        "invalid": row.invalid,
        "active": row.key == page.focus,
        f"ref=e{page.refs[row.key]}": True,
    }
    flags = "".join(f" [{mark}]" for mark, is_set in marks.items() if is_set)
    return f"{_ROLES.get(row.role, row.role)} {quoted(row.label)}{flags}"
