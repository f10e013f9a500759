"""Plays a screen declaration in any of the three formats, and reads what is drawn without the product's parsers."""

import json
import re
from typing import NamedTuple

import pytest

from tests.support.scripted import call, started

every_format = pytest.mark.parametrize("domain", ["web", "os", "android"])

CART = """
hidden { name: "", size: "M", wrap: false, basket: ["Lamp", "Rug"], paid: false }

screen cart {
  title: "Your cart"
  url: "https://shop.example/cart"
  text f"{len(basket)} items"
  field "Name" = name
  select "Size" = size from ["S", "M", "L"]
  toggle "Gift wrap" = wrap
  for item in basket { button f"Remove {item}" { basket = [b for b in basket if b != item] } }
  if name { button "Pay" { paid = true; show receipt } }
}

screen receipt {
  title: "Thank you"
  link "Back to the cart" { show cart }
}
"""
_TEXT = r'"(?:[^"\\]|\\.)*"'


class Element(NamedTuple):
    kind: str
    label: str
    value: str
    states: set
    aim: dict


def _web(screen):
    head, snapshot = screen.split("\n### Snapshot\n```yaml\n")
    assert head.count("\n") == 2
    *lines, fence = snapshot.split("\n")
    assert fence == "```"
    for line in (line for line in lines if not line.strip().startswith("- text: Showing")):
        kind, label, states, ref, value = re.fullmatch(
            rf" *- (\w+) ({_TEXT})((?: \[\w+\])*) \[ref=(e\d+)\](?::|: ({_TEXT}))?", line
        ).groups()
        assert line.count("[ref=") == 1
        yield Element(kind, json.loads(label), json.loads(value or '""'), set(re.findall(r"\w+", states)), {"ref": ref})


def _os(screen):
    for line in screen.split("\n")[1:]:
        kind, *texts, _, states, corner, _ = line.split("\t")
        label, value = (json.loads('"' + text.replace('"', '\\"') + '"') for text in texts)
        x, y = map(int, re.findall(r"\d+", corner))
        yield Element(kind, label, value, set(re.findall(r"\w+", states)), {"x": x + 1, "y": y + 1})


def _android(screen):
    for index, line in enumerate(screen.split("\n")):
        number, kind, *parts = line.split(" | ")
        assert number == f"[{index:>3}]"
        texts = [json.loads(part[5:]) for part in parts if part.startswith(("hint=", "text="))]
        yield Element(kind, texts[0], texts[-1], {part for part in parts if part.isalpha()}, {"index": index})


class Hand:
    """Acts on widgets by their labels, with each format's own tools."""

    def __init__(self, body, domain, model=None, **options):
        self.domain, self.env = domain, started(body, model, domain=domain, **options)

    @property
    def screen(self):
        return self.env._episode.shown

    @property
    def elements(self):
        assert self.screen.splitlines() == self.screen.split("\n")
        return list({"web": _web, "os": _os, "android": _android}[self.domain](self.screen))

    @property
    def labels(self):
        return [element.label for element in self.elements]

    def __getitem__(self, label):
        return [element for element in self.elements if element.label == label][-1]

    def do(self, tool, **args):
        return self.env.step(call(tool, **args))

    def click(self, label):
        return self.do("browser_click" if self.domain == "web" else "click", **self[label].aim)

    def type(self, label, text):
        if self.domain == "os":
            self.click(label)
            self.do("hotkey", keys=["ctrl", "a"])
            return self.do("write", text=text)
        return self.do("browser_type" if self.domain == "web" else "input_text", text=text, **self[label].aim)

    def choose(self, label, option):
        if self.domain == "web":
            return self.do("browser_select_option", values=[option], **self[label].aim)
        self.click(label)
        return self.click(option)

    def _one_of(self, web, os, android, **args):
        if self.domain == "android":
            return self.do(android, **args)
        return self.do("browser_press_key", key=web) if self.domain == "web" else self.do("hotkey", keys=os)

    def enter(self):
        return self._one_of("Enter", ["enter"], "keyboard_enter")

    def escape(self):
        return self._one_of("Escape", ["esc"], "navigate_back")

    def page_down(self):
        return self._one_of("PageDown", ["pagedown"], "scroll", direction="down")

    def back(self):
        if self.domain == "web":
            return self.do("browser_navigate_back")
        return self._one_of("", ["alt", "left"], "navigate_back")
