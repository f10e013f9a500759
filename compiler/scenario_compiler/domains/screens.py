"""The three domains with a screen: web, os and android."""

from __future__ import annotations

import re

from scenario_compiler.domains.base import Args, Domain, Unfit, unfenced
from scenario_compiler.errors import Fault
from scenario_compiler.prompt.quoting import fenced, inert_json, json_block
from scenario_compiler.values import Value, preview, to_json


def _python(value: Value) -> str:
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


class Web(Screen):
    name = "web"
    line_labels = ("- Page URL:", "- Page Title:")
    start = "### Page\n- Page URL: about:blank\n- Page Title: \n### Snapshot\n```yaml\n```"
    format = "`### Page` with `- Page URL:` and `- Page Title:`, then `### Snapshot` and a `yaml` fence of elements"
    tools = frozenset(
        f"browser_{action}"
        for action in (
            "click",
            "navigate",
            "type",
            "fill_form",
            "press_key",
            "select_option",
            "navigate_back",
            "wait_for",
        )
    )

    def action(self, tool: str, args: Args) -> str:
        if not all(name.isidentifier() for name in args):  # An open schema lets the agent choose the names.
            return super().action(tool, args)
        return f"{tool}({', '.join(f'{name}={_python(value)}' for name, value in args.items() if value is not None)})"

    def elements(self, screen: str) -> list[tuple[Value, str]]:
        # Only a snapshot's own lines count: an error message may name a ref too, and is no screen.
        lines = [line for line in map(str.strip, screen.split("\n")) if line.startswith("- ")]
        return [(refs[-1], line) for line in lines if (refs := re.findall(r"\[ref=(\w+)\]", line))]

    def is_screen(self, tool: str, text: str) -> bool:
        return self._is_whole(text) or super().is_screen(tool, text)

    def _unwrapped(self, text: str) -> str:
        return text  # Its fences are real.

    def _is_whole(self, text: str) -> bool:
        position = 0
        for mark in ("\n### Page", "\n- Page URL:", "\n- Page Title:", "\n### Snapshot", "\n```yaml", "\n```"):
            position = f"\n{text}".find(mark, position) + 1
            if not position:
                return False
        return True

    def target(self, screen: str, args: Args) -> str | None:
        fields = args.get("fields")
        named = [args, *(field for field in fields if isinstance(field, dict))] if isinstance(fields, list) else [args]
        lines = [self._line_of(screen, item["ref"]) for item in named if item.get("ref") is not None]
        return None if None in lines else "\n".join(filter(None, lines))

    def insert(self, observation: str, text: str) -> str:
        body, fence, rest = observation.rpartition("\n```")
        return f"{body}\n- text: {to_json(text)}{fence}{rest}" if fence else super().insert(observation, text)


_ROW = re.compile(r"\t\(?(-?\d{1,5}), ?(-?\d{1,5})\)?\t\(?(\d{1,5}), ?(\d{1,5})\)?\s*$")
_HEADER = "tag\tname\ttext\tclass\tdescription\tposition (top-left x&y)\tsize (w&h)"


class Desktop(Screen):
    name = "os"
    start = f"{_HEADER}\ndesktop-frame\tDesktop\t\t\t\t(0, 0)\t(1920, 1080)"
    format = f"a header, `{_HEADER}`, then a line of tab-separated values for each element"
    tools = frozenset(["click", "write", "press", "hotkey", "scroll"])
    shows_task = True

    def action(self, tool: str, args: Args) -> str:
        if tool not in self.tools:
            return super().action(tool, args)
        values = [value for value in args.values() if value is not None]
        spread = [item for value in values for item in (value if isinstance(value, list) else [value])]
        return fenced(f"pyautogui.{tool}({', '.join(map(_python, spread))})", "python")

    def _boxes(self, screen: str) -> list[tuple[list[int], str]]:
        return [(list(map(int, row.groups())), line) for line in screen.split("\n") if (row := _ROW.search(line))]

    def elements(self, screen: str) -> list[tuple[Value, str]]:
        return [({"x": x + w // 2, "y": y + h // 2}, line) for (x, y, w, h), line in self._boxes(screen)]

    def labels(self, line: str) -> list[str]:
        return [cell.strip('"') for cell in line.split("\t")[1:3]]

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


_ANDROID_LINE = re.compile(r"[ \t]*\[ *(\d{1,6})\] *\|")


class Android(Screen):
    name = "android"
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

    def action(self, tool: str, args: Args) -> str:
        return json_block({"action_type": tool, **{k: v for k, v in args.items() if v is not None}}, indent=None)

    def elements(self, screen: str) -> list[tuple[Value, str]]:
        return [(int(found[1]), line.strip()) for line in screen.split("\n") if (found := _ANDROID_LINE.match(line))]

    def _is_whole(self, text: str) -> bool:
        return 0 < len(self.elements(text)) == sum(1 for line in text.split("\n") if line.strip())

    def target(self, screen: str, args: Args) -> str | None:
        return "" if args.get("index") is None else self._line_of(screen, args["index"])

    def insert(self, observation: str, text: str) -> str:
        index = max((handle for handle, _ in self.elements(observation)), default=-1) + 1
        return (
            f"{observation}\n[{index:>3}] | android.widget.TextView | text={to_json(text)} | bounds=[0,2300][1080,2400]"
        )
