"""The os domain: an action is a call of pyautogui, and a screen is a table of boxes."""

from __future__ import annotations

import re

from scenario.domains.os.actions import ACTIONS
from scenario.domains.os.drawing import HEADER, HEIGHT, draw, text_of
from scenario.domains.screens.domain import Screen, python_literal
from scenario_compiler.analysis.domains import Args
from scenario_compiler.core.quoting import fenced
from scenario_compiler.core.values import Value

_ROW = re.compile(r"\t\(?(-?\d{1,5}), ?(-?\d{1,5})\)?\t\(?(\d{1,5}), ?(\d{1,5})\)?\s*$")
_INERT = frozenset(["label", "static", "heading", "paragraph", "alert", "frame", "dialog", "info-bar", "list", "panel"])


class Desktop(Screen):
    start = f"{HEADER}\ndesktop-frame\tDesktop\t\t\t\t(0, 0)\t(1920, 1080)"
    format = f"a header, `{HEADER}`, then a line of tab-separated values for each element"
    tools = frozenset(["click", "write", "press", "hotkey", "scroll"])
    shows_task = True
    height = HEIGHT
    actions = ACTIONS
    draw = staticmethod(draw)

    def action(self, tool: str, args: Args) -> str:
        if tool not in self.tools:
            return super().action(tool, args)
        values = [value for value in args.values() if value is not None]
        spread = [item for value in values for item in (value if isinstance(value, list) else [value])]
        return fenced(f"pyautogui.{tool}({', '.join(map(python_literal, spread))})", "python")

    def _boxes(self, screen: str) -> list[tuple[list[int], str]]:
        return [(list(map(int, row.groups())), line) for line in screen.split("\n") if (row := _ROW.search(line))]

    def elements(self, screen: str) -> list[tuple[Value, str]]:
        return [({"x": x + w // 2, "y": y + h // 2}, line) for (x, y, w, h), line in self._boxes(screen)]

    def labels(self, line: str) -> list[str]:
        return [text_of(cell.strip('"') if cell[:1] == cell[-1:] else cell) for cell in line.split("\t")[1:3]]

    def is_control(self, line: str) -> bool:
        return line.partition("\t")[0] not in _INERT and not line.startswith("scroll-bar")

    def _marks(self, line: str) -> str:
        return "".join(line.split("\t")[4:5])

    def _is_whole(self, text: str) -> bool:
        return text.split("\t")[:2] == ["tag", "name"] and bool(self._boxes(text))

    def target(self, screen: str, args: Args) -> str | None:
        at_x, at_y = args.get("x"), args.get("y")
        if not isinstance(at_x, int | float) or not isinstance(at_y, int | float):
            return ""
        boxes = self._boxes(screen)[::-1]
        under = [(w * h, line) for (x, y, w, h), line in boxes if x <= at_x < x + w and y <= at_y < y + h]
        return min(under, key=lambda found: found[0])[1] if under else ""

    def insert(self, observation: str, text: str) -> str:
        line = " ".join(text.split())
        return f"{observation}\nlabel\t{line}\t{line}\t\t\t(0, 1050)\t(1920, 30)"
