"""One action's work on the screens, in no format: pressing, typing, choosing, scrolling and going elsewhere."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace

from scenario.domains.screens.layout import CHOICES, Layout, Page, Row, Window, choices_of
from scenario.domains.screens.places import Places
from scenario.domains.screens.position import Position, Stop
from scenario_compiler.analysis.widgets import CONTROLS
from scenario_compiler.core.dice import key_of
from scenario_compiler.core.errors import EvaluationError, Fault
from scenario_compiler.core.values import Opaque, Value, to_text
from scenario_compiler.effects import Fail
from scenario_compiler.evaluator.expressions import placed
from scenario_compiler.evaluator.frame import Frame
from scenario_compiler.evaluator.outcomes import End
from scenario_compiler.evaluator.procedures import run_body
from scenario_compiler.evaluator.state import Change
from scenario_compiler.evaluator.statements import Returned
from scenario_compiler.program.instance import Instance
from scenario_compiler.program.screens import Screen, Widget

FIELD_CHARS = 10_000


class Refused(Exception):
    """The action fails and changes nothing. The message is the observation."""

    def __init__(self, message: str, waited: float = 0) -> None:
        super().__init__(message)
        self.waited = waited


class Stopped(Exception):
    """A widget's block has returned `fail` or `end`, so the rest of the action does not happen."""


class Session:
    """`height` is how many rows the format shows at once. A browser has none, and a history that only grows."""

    def __init__(self, instance: Instance, frame: Frame, position: Position | None, height: int | None) -> None:
        self.instance = instance
        self.context = frame.context
        self.height = height
        self.places = Places(instance, self._frame)
        self.position = replace(position) if position else Position((Stop(self.places.first.name),))
        self.changes: list[Change] = []
        self.worked: list[str] = []
        """The labels of the widgets that the action has tried to work."""
        self.failed = self.ends = False
        self.is_trial = False
        """Only `worked` is wanted. A button is the last thing that an action works, so its block need not run."""
        self._base = frame
        self._notice: Row | None = None
        self._layout: Layout | None = None
        self._widgets: list[Widget] | None = None
        self._go(self.position.trail)

    def _frame(self) -> Frame:
        """Each has its own budget of steps, so that no long action can use up the author's."""
        base = self._base
        frame = Frame(0, base.host, base.values, base.state, self.context)
        if hasattr(base, "store"):
            frame.store = base.store
        return frame

    # What is there

    @property
    def screen(self) -> Screen | None:
        stop = self.position.trail[-1]
        return self.places.screens[stop.name] if stop.kind == "screen" else None

    @property
    def widgets(self) -> list[Widget]:
        if self._widgets is None:
            if self.screen:
                self._widgets = self.screen.widgets(self._frame(), self.instance.key)
            elif self.position.trail[-1].kind == "launcher":
                self._widgets = [Widget("button", app, ("app", app)) for app in self.places.apps()]
            else:
                self._widgets = [Widget("heading", "404 Not Found", "missing")]
        return self._widgets

    @property
    def layout(self) -> Layout:
        if self._layout is None:
            self._layout = Layout(self.widgets, self.position, self.height, self._notice)
        return self._layout

    @property
    def focused(self) -> Row | None:
        row = self.layout.by_key.get(self.position.focus)
        return row if row and row.is_usable else None

    def page(self) -> Page:
        position, rows, screen = self.position, self.layout.visible, self.screen
        new = [row.key for row in rows if row.key not in position.refs]
        position.refs = {**position.refs, **{key: position.next_ref + count for count, key in enumerate(new)}}
        position.next_ref += len(new)
        stop = position.trail[-1]
        title = self.places.title(screen) if screen else stop.name if stop.kind == "launcher" else "404 Not Found"
        url, apps = self.places.address(position.trail), list(self.places.apps())
        return Page(title, url, rows, self.layout.window, self.focused and position.focus, position.refs, apps)

    def update(self, **fields: Value) -> None:
        self.position, self._layout = replace(self.position, **fields), None

    def wait(self, seconds: float) -> None:
        self.context["clock"] += seconds
        self._go(self.position.trail)

    # Going elsewhere

    def _go(self, trail: tuple[Stop, ...]) -> None:
        """A screen whose `when` does not hold gives way to the one before it, or else to the first that is open."""
        while trail and not self.places.is_open(trail[-1]):
            trail = trail[:-1]
        if not trail:
            stops = map(Stop, self.places.screens)
            trail = (next(filter(self.places.is_open, stops), Stop(self.places.first.name)),)
        if trail != self.position.trail:
            self.position = self.position.moved_to(trail)
        self._widgets = self._layout = None

    def show(self, stop: Stop) -> None:
        """An app that returns to a screen closes those above it, as phones do."""
        trail = self.position.trail
        returns = stop == trail[-1] or (stop in trail and self.height is not None)
        self._go(trail[: len(trail) - trail[::-1].index(stop)] if returns else (*trail, stop))

    def reload(self) -> None:
        self.position, self._layout = self.position.moved_to(self.position.trail), None

    def back(self) -> bool:
        """Gives whether there was a screen to go back to."""
        earlier = self.position.trail[:-1]
        if can := any(map(self.places.is_open, earlier)):
            self._go(earlier)
        return can

    def home(self) -> None:
        self._go((self.places.home,))

    def open_app(self, name: str) -> None:
        self.worked.append(name)
        if stop := self.places.apps().get(name):
            self._go((self.places.home, stop))

    # Widgets

    def focus(self, row: Row | None, select_all: bool = False) -> None:
        opened = self.position.opened if row and row.key == self.position.opened else None
        self.update(focus=row and row.key, after_caret=0, all_selected=select_all, opened=opened)

    def click(self, row: Row | None) -> None:
        if row is None or row.widget is None or not row.is_usable:
            self.focus(None)
        elif row.role in CHOICES.values():
            self.update(focus=row.widget.key, opened=None)
            self.choose(row)
        else:
            self.focus(row)
            self.press(row)

    def press(self, row: Row) -> None:
        assert row.widget
        if row.role == "select" and self.height is not None:
            self.update(opened=None if row.checked else row.key)
            for option in choices_of(row.widget)[self.height - 2 :: -1]:  # So that the list is not below the edge.
                self.reveal(option.key)
        if row.role == "toggle":
            self._work(row.widget, not row.checked)
        elif row.role in ("button", "link"):
            self._work(row.widget)
        else:
            self.worked.append(row.label)

    def choose(self, choice: Row) -> None:
        assert choice.widget
        self.worked.append(choice.label)
        if choice.checked:
            self.worked.append(choice.widget.label)
        else:
            self._work(choice.widget, choice.choice)

    def fill(self, row: Row, text: str) -> None:
        assert row.widget
        self.focus(row)
        self._work(row.widget, text[:FIELD_CHARS])

    def submit(self, field: Row) -> None:
        """Enter presses the form's button: the next with `submit`, or else the only one that it could mean."""
        rows = [row for row in self.layout.all if not row.blocked]
        keys = [row.key for row in rows]
        start = keys.index(field.key) if field.key in keys else len(keys)
        buttons = [(place, row.widget) for place, row in enumerate(rows) if row.role == "button" and row.widget]
        marked = sorted((place < start, place) for place, button in buttons if button.submit)
        plain = [place for place, button in buttons if place > start and not (button.repeats or button.cancel)]
        chosen = marked[0][1] if marked else plain[0] if len(plain) == 1 else None
        if chosen is not None and rows[chosen].is_usable:
            self.press(rows[chosen])

    def dismiss(self) -> bool:
        """Closes a drop-down list, or presses a cover's `cancel` button. Gives whether either was in the way."""
        opened = self.layout.by_key.get(self.position.opened)
        if opened and opened.is_usable:
            self.update(opened=None)
            return True
        if self.layout.cover is None:
            return False
        for row in [row for row in self.layout.all if row.is_usable and row.widget and row.widget.cancel][:1]:
            self.press(row)
        return True

    def _work(self, widget: Widget, given: Value = None) -> None:
        if widget.node is None:
            self.open_app(widget.label)
            return
        self.worked.append(widget.label)
        if widget.node.handler is None or (self.is_trial and not widget.node.target):
            return
        trail, before = self.position.trail, self._controls()
        ending, shown = self._run(widget, given)
        self._widgets = self._layout = None
        if shown:
            self.show(Stop(shown))
        self._go(self.position.trail)
        if widget.node.target and self.position.trail == trail:
            self._follow(widget, before)
        self._tell(ending)

    def _run(self, widget: Widget, given: Value) -> tuple[Returned | None, str | None]:
        """Gives what its block returned, and the screen that it showed."""
        screen, frame, context = self.screen, self._frame(), self.context
        assert screen and widget.node and widget.node.handler
        mark, clock = frame.store.journal.mark(), context["clock"]
        frame.position = self.instance.key ^ screen.key ^ key_of(widget.label, context["turn"], len(self.worked))
        frame.locals = dict(widget.locals)
        context.update(given=given, show=None)
        ending = run_body(screen.handlers[widget.node.handler], frame, Fail)
        returned = ending if isinstance(ending, Returned) else None
        if returned and isinstance(returned.value, Fail):
            frame.store.undo(mark)
            context["clock"] = clock
            return returned, None
        try:
            self.changes += frame.store.settle()
        except Fault as fault:
            raise placed(fault, widget.node.span) from None
        return returned, context["show"]

    def _tell(self, ending: Returned | None) -> None:
        """What a block returns is on the screen until the next action."""
        if ending is None:
            return
        value = ending.value
        if isinstance(value, Opaque) and not isinstance(value, Fail | End):
            hint = "a widget's block returns a message, `fail` or `end`"
            raise EvaluationError(ending.span, f"a widget cannot return {value.noun}", hint)
        self.failed, self.ends = isinstance(value, Fail), isinstance(value, End)
        try:
            text = value.text if isinstance(value, Fail | End) else "" if value is None else to_text(value)
        except Fault as fault:
            raise placed(fault, ending.span) from None
        if text:
            self._notice, self._layout = Row("alert", text, ("notice", text)), None
            self.update(offsets={**self.position.offsets, self.layout.key: 0})
        if self.failed or self.ends:
            raise Stopped

    def _controls(self) -> list[Widget]:
        return [row.widget for row in self.layout.all if row.widget and row.role in CONTROLS]

    def _follow(self, widget: Widget, before: list[Widget]) -> None:
        """A widget whose label, or whose row's name, is made from its own value is still the same widget."""
        peers, now = ([it.key for it in found if it.node is widget.node] for found in (before, self._controls()))
        if widget.key not in now and widget.key in peers and len(peers) == len(now):
            key, refs = now[peers.index(widget.key)], dict(self.position.refs)
            if key not in peers:
                refs |= {key: refs.pop(widget.key)} if widget.key in refs else {}
                self.update(refs=refs, focus=key if self.position.focus == widget.key else self.position.focus)

    # Scrolling

    def scroll(self, down: bool, rows: int | None = None, at: Row | None = None) -> None:
        """Moves the list that is aimed at, or else one in sight, or else the screen. The default is a page."""
        layout, sign = self.layout, 1 if down else -1
        at = at or self.focused
        aimed = at and (at.within[0] if at.within else at.key)
        can_move = layout.window.moved(sign) != layout.window
        beyond = layout.window.first + layout.window.size if down else layout.window.first - 1
        cut = layout.listed[beyond].within if can_move else None
        for key, window in sorted(layout.lists.items(), key=lambda found: found[0] != aimed):
            seen = {row.within for row in layout.visible if row.within and row.within[0] == key and not row.blocked}
            # A list that runs over the screen's edge comes into sight first, so that no item is passed unseen.
            if seen and window.moved(sign) != window and not (cut and cut[0] == key):
                self._move(key, window, sign * (rows or max(1, len(seen) - 1)))
                return
        self._move(layout.key, layout.window, sign * (rows or max(1, layout.window.size - 2)))

    def _move(self, key: Hashable, window: Window, by: int) -> None:
        self.update(offsets={**self.position.offsets, key: window.moved(by).first})

    def reveal(self, key: Hashable) -> None:
        """Scrolls no further than it takes to bring a row into sight."""
        row = self.layout.by_key.get(key)
        if row is None:
            return
        if row.within:
            self._bring(row.within[0], self.layout.lists[row.within[0]], row.within[1])
        self._bring(self.layout.key, self.layout.window, [it.key for it in self.layout.listed].index(key))

    def _bring(self, key: Hashable, window: Window, place: int) -> None:
        if not window.holds(place):
            self._move(key, window, place - window.first - (window.size - 1 if place > window.first else 0))
