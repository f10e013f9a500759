"""Lays widgets out as rows, under their dialogs, banners and scroll bars. A format draws one line a row."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import NamedTuple

from scenario.domains.screens.position import Position
from scenario_compiler.analysis.widgets import CONTROLS, COVERS
from scenario_compiler.core.values import Value, to_text
from scenario_compiler.program.screens import Widget

CHOICES = {"select": "option", "tabs": "tab"}


class Row(NamedTuple):
    role: str
    """A widget's, or `option` or `tab`."""
    label: str
    key: Hashable
    depth: int = 0
    value: str = ""
    checked: bool = False
    """A toggle is on, a choice is the chosen one, or a drop-down list is down."""
    enabled: bool = True
    invalid: bool = False
    widget: Widget | None = None
    """For a choice, the widget that offers it."""
    choice: Value = None
    blocked: bool = False
    """A banner is in the way."""
    within: tuple[Hashable, int] | None = None
    """The list that holds it, and the place of its widget there."""

    @property
    def is_control(self) -> bool:
        return self.role in CONTROLS or self.role in CHOICES.values()

    @property
    def is_usable(self) -> bool:
        return self.is_control and self.enabled and not self.blocked


class Window(NamedTuple):
    """The part in sight of something that scrolls."""

    first: int
    size: int
    total: int

    @classmethod
    def at(cls, offset: int, size: int, total: int) -> Window:
        return cls(max(0, min(offset, total - size)), min(size, total), total)

    def moved(self, by: int) -> Window:
        return Window.at(self.first + by, self.size, self.total)

    def holds(self, place: int) -> bool:
        return self.first <= place < self.first + self.size

    @property
    def text(self) -> str:
        return f"{self.first + 1}-{self.first + self.size} of {self.total}" if self.size < self.total else ""


class Page(NamedTuple):
    """All that a format needs to draw."""

    title: str
    url: str
    rows: list[Row]
    window: Window
    focus: Hashable
    refs: Mapping[Hashable, int]
    apps: list[str]


class Layout:
    """`height` is how many rows fit. A format with none shows them all, and each drop-down list's options too."""

    def __init__(self, widgets: list[Widget], position: Position, height: int | None, notice: Row | None) -> None:
        self._position, self._height = position, height
        self._added: dict[Hashable, list[Row]] = {}
        for number, (after, text) in enumerate(position.dressing.lines if position.dressing else ()):
            self._added.setdefault(after, []).append(Row("text", text, ("added", number, text)))
        self.lists: dict[Hashable, Window] = {}
        covers = [widget for widget in _all(widgets) if widget.role in COVERS]
        dialogs = [cover for cover in covers if cover.role == "dialog"]
        self.cover = (dialogs or covers)[-1] if covers else None
        self.all = [notice] if notice else []
        """In order, with those that a list has scrolled away."""
        if self.cover:
            self.all += self._rows(self.cover, 0)
        if not dialogs:
            page = [*self._added.get(None, ()), *self._block(widgets, 0)]
            self.all += [row._replace(blocked=True) for row in page] if self.cover else page
        self.by_key = {row.key: row for row in self.all}
        self.listed = [row for row in self.all if not row.within or self.lists[row.within[0]].holds(row.within[1])]
        self.key = self.cover.key if self.cover else None
        """What the whole screen's offset is kept under."""
        self.window = Window.at(position.offsets.get(self.key, 0), height or len(self.listed), len(self.listed))
        self.visible = self.listed[self.window.first :][: self.window.size]

    def _block(self, widgets: list[Widget], depth: int) -> Iterator[Row]:
        for widget in widgets:
            if widget.role not in COVERS:
                yield from self._rows(widget, depth)

    def _rows(self, widget: Widget, depth: int) -> Iterator[Row]:
        role, key = widget.role, widget.key
        row = Row(role, widget.label, key, depth, enabled=widget.enabled, invalid=bool(widget.error), widget=widget)
        if role == "list":
            yield from self._list(widget, row)
        elif role in CHOICES:
            is_down = role == "select" and self._position.opened == key
            yield row._replace(value=shown(widget.value), checked=is_down)
            if is_down or role == "tabs" or self._height is None:
                yield from choices_of(widget, depth + 1)
        else:
            yield row._replace(value=widget.value) if role == "field" else row._replace(checked=bool(widget.value))
            yield from self._block(widget.children, depth + 1)
        if widget.error:
            yield Row("alert", widget.error, (key, "error", widget.error), depth)
        yield from self._added.get(key, ())

    def _list(self, widget: Widget, row: Row) -> Iterator[Row]:
        items = [item for item in widget.children if item.role not in COVERS]
        window = Window.at(self._position.offsets.get(widget.key, 0), widget.rows, len(items))
        self.lists[widget.key] = window
        yield row._replace(value=window.text)
        for place, item in enumerate(items):
            for inner in self._rows(item, row.depth + 1):
                yield inner._replace(within=(widget.key, place))


def shown(value: Value) -> str:
    return "" if value is None else to_text(value)


def choices_of(widget: Widget, depth: int = 0) -> list[Row]:
    """A value that is none of the choices is shown as one more, which cannot be picked."""
    role = CHOICES[widget.role]
    rows: dict[Hashable, Row] = {}
    strays = [widget.value] if shown(widget.value) and widget.value not in widget.choices else []
    for choice in (*widget.choices, *strays):
        key, is_offered = (widget.key, shown(choice)), widget.enabled and choice not in strays
        row = Row(role, shown(choice), key, depth, "", choice == widget.value, is_offered, False, widget, choice)
        rows.setdefault(key, row)
    return list(rows.values())


def _all(widgets: Iterable[Widget]) -> Iterator[Widget]:
    for widget in widgets:
        yield widget
        yield from _all(widget.children)
