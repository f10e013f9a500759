"""A screen as it was drawn, and the way back from one of its lines to the widget."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, NamedTuple

from scenario.domains.screens.layout import Row, choices_of
from scenario.domains.screens.session import Session
from scenario_compiler.analysis.domains import Args

if TYPE_CHECKING:
    from scenario.domains.screens.domain import Screen


class Drawing(NamedTuple):
    text: str
    keys: dict[str, Hashable]
    """The key of what each line shows, by the line less its indent."""

    @classmethod
    def of(cls, lines: Iterable[tuple[str, Hashable]]) -> Drawing:
        lines = list(lines)
        return cls("\n".join(line for line, _ in lines), {line.strip(): key for line, key in lines if key is not None})


class Aim:
    """Finds the widget that a call's ref, index or point meant on the screen that the agent last saw.

    `drawing` is that screen as code drew it, before any effect. It is None if something else wrote the screen.
    """

    def __init__(self, domain: Screen, session: Session, shown: str, drawing: Drawing | None, is_covered: bool) -> None:
        self.domain, self.session, self.shown, self.drawing = domain, session, shown, drawing
        self.is_covered = is_covered
        """An error page stands in for the screen. Going back only takes it away."""

    def key(self, args: Args) -> Hashable:
        """None if it meant nothing that code runs."""
        line = self.domain.target(self.shown, args)
        if not line:
            return None
        if self.drawing is None:
            return self._by_label(line)
        if line.strip() not in self.drawing.keys:  # An effect has changed the line, or added it.
            handles = [handle for handle, _ in self.domain.elements(line)]
            line = next((own for handle, own in self.domain.elements(self.drawing.text) if handle in handles), "")
        return self.drawing.keys.get(line.strip())

    def row(self, args: Args) -> Row | None:
        key = self.key(args)
        return self.session.layout.by_key.get(key)

    def _by_label(self, line: str) -> Hashable:
        """A model numbers its elements as it likes. Its second "Delete" is our second."""
        domain, layout = self.domain, self.session.layout
        if not domain.is_control(line):
            return None
        name = domain.name_in(line)
        twins = [it for _, it in domain.elements(self.shown) if domain.is_control(it) and domain.name_in(it) == name]
        rows = [row for row in layout.all if row.is_control and folded(row.label) == name]
        for closed in () if rows else [row for row in layout.all if row.role == "select" and row.is_usable]:
            assert closed.widget
            if rows := [choice for choice in choices_of(closed.widget) if folded(choice.label) == name]:
                self.session.update(opened=closed.key)
                break
        rows = [row for row in rows if row in layout.visible] or rows
        return rows[min(twins.index(line), len(rows) - 1)].key if rows else None


def folded(label: str) -> str:
    return " ".join(label.casefold().split())
