"""Works out what a `screen` shows in a given state: its widgets, in no domain's format yet."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field

from scenario_compiler.analysis.symbols import Local
from scenario_compiler.analysis.widgets import COVERS
from scenario_compiler.core.dice import key_of
from scenario_compiler.core.errors import EvaluationError, Fault
from scenario_compiler.core.values import Value, describe, preview, to_text
from scenario_compiler.evaluator.expressions import placed
from scenario_compiler.evaluator.frame import Code, Frame
from scenario_compiler.evaluator.statements import Compiler
from scenario_compiler.syntax import nodes

LIST_ROWS = 10


@dataclass(slots=True)
class Widget:
    """It holds parts of the state, so it is good only until the state changes."""

    role: str
    label: str
    key: Hashable
    """The same in each drawing that has this widget, wherever it then stands."""
    value: Value = None
    choices: list[Value] = field(default_factory=list)
    enabled: bool = True
    error: str = ""
    submit: bool = False
    cancel: bool = False
    rows: int = LIST_ROWS
    repeats: bool = False
    """A loop makes it."""
    children: list[Widget] = field(default_factory=list)
    node: nodes.Widget | None = None
    locals: dict[Local, Value] = field(default_factory=dict)


class Screen:
    """What a `screen` is for every episode."""

    def __init__(self, node: nodes.Screen, compiler: Compiler) -> None:
        self.node = node
        self.name = node.name.id
        self.key = key_of("screen", self.name)
        self.compiler = compiler
        self.handlers: dict[nodes.Handler, Code] = {it: compiler.block(it.body) for it in node.find(nodes.Handler)}

    @property
    def words(self) -> set[str]:
        """The widgets, options and fields that it uses, which a prompt must explain."""
        widgets = list(self.node.find(nodes.Widget))
        entries = [*self.node.entries, *(option for widget in widgets for option in widget.options)]
        return {widget.role for widget in widgets} | {entry.name.id for entry in entries}

    def setting(self, name: str, frame: Frame, seed_key: int, default: Value = None) -> Value:
        written = self.node.get(name)
        if written is None:
            return default
        frame.position = seed_key ^ self.key ^ key_of(name)
        return self.compiler.expression(written)(frame)

    def text(self, name: str, frame: Frame, seed_key: int) -> str:
        return _text(self.setting(name, frame, seed_key), self.node.get(name) or self.node)

    def widgets(self, frame: Frame, seed_key: int) -> list[Widget]:
        """Its draws start afresh, so a screen that is drawn again looks the same."""
        frame.position = seed_key ^ self.key
        return _Walk(self.compiler, frame).block(self.node.body, ())


class _Walk:
    def __init__(self, compiler: Compiler, frame: Frame) -> None:
        self.compiler = compiler
        self.frame = frame
        self.counts: Counter[Hashable] = Counter()

    def value(self, node: nodes.Expr) -> Value:
        return self.compiler.expression(node)(self.frame)

    def block(self, body: list[nodes.Statement], row: tuple[Hashable, ...]) -> list[Widget]:
        """`row` tells the passes of the loops around it apart."""
        found: list[Widget] = []
        for node in body:
            try:
                self.frame.spend(1)
            except Fault as fault:
                raise placed(fault, node.span) from None
            if isinstance(node, nodes.Widget):
                found.append(self.widget(node, row))
            elif isinstance(node, nodes.If):
                taken = next((it.body for it in node.branches if self.value(it.condition)), node.otherwise)
                found += self.block(taken, row)
            elif isinstance(node, nodes.For):
                bind = self.compiler.binder(node.pattern)
                for item in self.compiler.loop_items(node)(self.frame):
                    bind(self.frame, item)
                    found += self.block(node.body, (*row, _identity(item)))
            else:
                self.compiler.statement(node)(self.frame)
        return found

    def widget(self, node: nodes.Widget, row: tuple[Hashable, ...]) -> Widget:
        label = _text(self.value(node.label), node.label)
        # A list keeps its place, and a dialog its focus, when the title changes.
        name = node, row, "" if node.role in ("list", *COVERS) else label
        self.counts[name] += 1
        widget = Widget(node.role, label, (name, self.counts[name]), repeats=bool(row), node=node)
        if node.handler:
            widget.locals = dict(self.frame.locals)
        if node.target:
            widget.value = self._bound(node.role, node.target)
        if node.choices:
            choices = self.value(node.choices)
            if not isinstance(choices, list):
                raise EvaluationError(node.choices.span, f"`from` needs a list, not {describe(choices)}")
            widget.choices = list(choices)
            for shown in (widget.value, *widget.choices):
                _text(shown, node.choices)
        for option in node.options:
            setattr(widget, option.name.id, self._option(option))
        widget.children = self.block(node.body, row)
        return widget

    def _bound(self, role: str, target: nodes.Expr) -> Value:
        value = self.value(target)
        if role == "field" and not isinstance(value, str | None):
            hint = "keep what is typed as text, and convert it where it is used"
            raise EvaluationError(target.span, f"a `field` holds text, not {describe(value)}", hint)
        return (value or "") if role == "field" else bool(value) if role == "toggle" else value

    def _option(self, option: nodes.Entry) -> Value:
        value = self.value(option.value)
        if option.name.id == "error":
            return _text(value or None, option.value)
        if option.name.id != "rows":
            return bool(value)
        if type(value) is not int or value < 1:
            raise EvaluationError(option.value.span, f"`rows` needs a whole number from 1, not {preview(value)}")
        return value


def _text(value: Value, node: nodes.Node) -> str:
    try:
        return "" if value is None else to_text(value)
    except Fault as fault:
        raise placed(fault, node.span) from None


def _identity(item: Value) -> Hashable:
    """What a loop's item is known by while the others come and go: a record's `id`, or else its first field."""
    if isinstance(item, dict):
        return _identity(item["id"] if "id" in item else next(iter(item.values()), None))
    if isinstance(item, list):
        return tuple(map(_identity, item[:2]))
    return item if isinstance(item, str | int | float) else None
