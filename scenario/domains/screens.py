"""What the web, os and android domains share."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from scenario.runtime.domain import Domain
from scenario_compiler.analysis.domains import Args
from scenario_compiler.core.errors import Fault, Unfit
from scenario_compiler.core.quoting import inert_json, unfenced
from scenario_compiler.core.values import Value, preview

if TYPE_CHECKING:
    pass


def python_literal(value: Value) -> str:
    return repr(value) if isinstance(value, bool | None) else inert_json(value)


class Screen(Domain):
    has_screen = True
    shows_state = "always"
    format = ""
    """What a screen must look like, for the model."""
    tools: frozenset[str] = frozenset()

    def elements(self, screen: str) -> list[tuple[Value, str]]:
        """What to act on, and the line, for each element."""
        raise NotImplementedError

    def labels(self, line: str) -> list[str]:
        return re.findall(r'"((?:[^"\\]|\\.)*)"', line)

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
        exact = [handle for handle, line in elements if wanted in map(str.casefold, self.labels(line))]
        within = [handle for handle, line in elements if any(wanted in label.casefold() for label in self.labels(line))]
        for handle in exact or within or [handle for handle, line in elements if wanted in line.casefold()]:
            return handle
        shown = [label for _, line in elements for label in self.labels(line) if label]
        raise Fault(f"no element on the screen has the text {preview(text)}", f"it shows {preview(shown, 300)}")
