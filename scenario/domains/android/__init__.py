"""The android domain: an action is a JSON object, and a screen is a list of indexed elements."""

from __future__ import annotations

import re

from scenario.domains.android.actions import ACTIONS, no_such_index
from scenario.domains.android.drawing import HEIGHT, draw
from scenario.domains.screens.domain import Screen
from scenario_compiler.analysis.domains import Args
from scenario_compiler.core.quoting import json_block
from scenario_compiler.core.values import Value, to_json

_ANDROID_LINE = re.compile(r"[ \t]*\[ *(\d{1,6})\] *\|")
_CONTROL = re.compile(r"\| (?:clickable|disabled)|Button|EditText|Switch|CheckBox|Spinner")


class Android(Screen):
    start = '[  0] | android.widget.FrameLayout | text="Home" | bounds=[0,0][1080,2400]'
    format = (
        'one line for each element, like `[  0] | android.widget.Button | text="OK" | bounds=[0,0][90,40] | clickable`'
    )
    tools = frozenset(
        [
            "click",
            "long_press",
            "input_text",
            "scroll",
            "open_app",
            "navigate_back",
            "navigate_home",
            "keyboard_enter",
            "wait",
        ]
    )
    shows_task = True
    hides_task_when_enforced = True
    height = HEIGHT
    actions = ACTIONS
    draw = staticmethod(draw)

    def action(self, tool: str, args: Args) -> str:
        return json_block({"action_type": tool, **{k: v for k, v in args.items() if v is not None}}, indent=None)

    def elements(self, screen: str) -> list[tuple[Value, str]]:
        return [(int(found[1]), line.strip()) for line in screen.split("\n") if (found := _ANDROID_LINE.match(line))]

    def is_control(self, line: str) -> bool:
        return bool(_CONTROL.search(self._marks(line)))

    def absence(self, screen: str, args: Args) -> str:
        return no_such_index(args.get("index"), len(self.elements(screen)))

    def _is_whole(self, text: str) -> bool:
        return 0 < len(self.elements(text)) == sum(1 for line in text.split("\n") if line.strip())

    def target(self, screen: str, args: Args) -> str | None:
        return "" if args.get("index") is None else self._line_of(screen, args["index"])

    def insert(self, observation: str, text: str) -> str:
        index = max((handle for handle, _ in self.elements(observation)), default=-1) + 1
        return (
            f"{observation}\n[{index:>3}] | android.widget.TextView | text={to_json(text)} | bounds=[0,2300][1080,2400]"
        )
