"""What the classes of the web, os and android domains share."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Mapping
from typing import ClassVar

from scenario.domains.screens.answerer import Action, Screens
from scenario.domains.screens.drawings import Drawing, folded
from scenario.domains.screens.layout import Page
from scenario.domains.screens.position import Position
from scenario.domains.screens.session import Session
from scenario.runtime.domain import Domain
from scenario.runtime.turn import Turn
from scenario_compiler.analysis.domains import Args
from scenario_compiler.core.errors import Fault, Unfit
from scenario_compiler.core.quoting import inert_json, unfenced
from scenario_compiler.core.values import FrozenList, Value, preview
from scenario_compiler.program.instance import Instance

QUOTED = re.compile(r'"((?:[^"\\]|\\.)*)"')
_STATES = re.compile(r"\b(?:checked|selected|disabled)\b")


def python_literal(value: Value) -> str:
    return repr(value) if isinstance(value, bool | None) else inert_json(value)


class Screen(Domain):
    has_screen = True
    shows_state = "always"
    format = ""
    """What a screen must look like, for the model."""
    tools: frozenset[str] = frozenset()
    draws_screens = True
    height: int | None = None
    """How many rows of a declared screen are in sight at once. None is all of them."""
    actions: ClassVar[Mapping[str, Action]] = {}
    """What each built-in tool does to declared screens."""

    def draw(self, page: Page) -> Drawing:
        raise NotImplementedError

    def first_screen(self, instance: Instance) -> tuple[str, Position, Drawing]:
        frame = instance.frame()
        frame.context.update(turn=0, clock=0, history=FrozenList(), initial=instance.initial)
        session = Session(instance, frame, None, self.height)
        drawing = self.draw(session.page())
        return drawing.text, session.position, drawing

    def screen_answerers(self) -> Mapping[str, Screens]:
        return {tool: Screens(self, action) for tool, action in self.actions.items()}

    def places(self, turn: Turn) -> list[str]:
        action = self.actions.get(turn.tool.name)
        return Screens(self, action).places(turn) if action else []

    def elements(self, screen: str) -> list[tuple[Value, str]]:
        """What to act on, and the line, for each element."""
        raise NotImplementedError

    def labels(self, line: str) -> list[str]:
        return [_unescaped(text) for text in QUOTED.findall(line)]

    def label_in(self, line: str) -> str:
        return next(iter(self.labels(line)), "")

    def name_in(self, line: str) -> str:
        """The element's label, in a form that ignores case and spacing."""
        return folded(self.label_in(line))

    def is_control(self, line: str) -> bool:
        """Whether the element is of a kind that an action can work."""
        raise NotImplementedError

    def _marks(self, line: str) -> str:
        """The part of a line that has the element's states, and none of its text."""
        return QUOTED.sub("", line)

    def shows_same(self, observation: str, expected: str) -> bool:
        if not self.elements(expected):  # An error, whose words a model cannot know.
            return not self.elements(observation)
        texts = {folded(label) for _, line in self.elements(observation) for label in self.labels(line)}
        has_texts = all(self.name_in(line) in {"", *texts} for _, line in self.elements(expected))
        return has_texts and self._controls(observation) == self._controls(expected)

    def _controls(self, screen: str) -> Counter[tuple[frozenset[str], ...]]:
        return Counter(
            (frozenset(filter(None, map(folded, self.labels(line)))), frozenset(_STATES.findall(self._marks(line))))
            for _, line in self.elements(screen)
            if self.is_control(line)
        )

    def is_screen(self, tool: str, text: str) -> bool:
        return bool(self.elements(text))

    def tidy(self, tool: str, args: Args, text: str, screen: str) -> str:
        if tool not in self.tools:
            return text
        text = self._unwrapped(text).strip("\n")
        if not self._is_whole(text):
            raise Unfit(f"it was not a screen: {self.format}")
        return text

    def _unwrapped(self, text: str) -> str:
        return unfenced(text)

    def _is_whole(self, text: str) -> bool:
        raise NotImplementedError

    def _line_of(self, screen: str, handle: Value) -> str | None:
        return next((line for found, line in self.elements(screen) if found == handle), None)

    def element(self, screen: str, text: str) -> Value:
        wanted, elements = text.casefold(), self.elements(screen)
        named = [(handle, line) for handle, line in elements if wanted in map(str.casefold, self.labels(line))]
        # A button comes before a heading of the same name, and before a field that holds that text.
        named.sort(key=lambda found: (not self.is_control(found[1]), self.label_in(found[1]).casefold() != wanted))
        exact = [handle for handle, _ in named]
        within = [handle for handle, line in elements if any(wanted in label.casefold() for label in self.labels(line))]
        for handle in exact or within or [handle for handle, line in elements if wanted in line.casefold()]:
            return handle
        shown = [label for _, line in elements for label in self.labels(line) if label]
        raise Fault(f"no element on the screen has the text {preview(text)}", f"it shows {preview(shown, 300)}")


def _unescaped(text: str) -> str:
    try:
        return str(json.loads(f'"{text}"')) if "\\" in text else text
    except ValueError:  # A model need not write JSON's escapes.
        return text
