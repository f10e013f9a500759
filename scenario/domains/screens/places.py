"""Finds screens by their addresses and their apps."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress

from scenario.domains.screens.position import LAUNCHER, Stop
from scenario_compiler.core.errors import EvaluationError
from scenario_compiler.evaluator.frame import Frame
from scenario_compiler.program.instance import Instance
from scenario_compiler.program.screens import Screen
from scenario_compiler.worlds.urls import canonical

_SITE = "https://app.example/"
_ORIGIN = re.compile(r"(?:\w+://)?[^/?#]+")


class Places:
    """It reads the state afresh each time that it is asked."""

    def __init__(self, instance: Instance, frame: Callable[[], Frame]) -> None:
        self.instance = instance
        self.screens = instance.program.screens
        self.first = next(iter(self.screens.values()))
        self._frame = frame

    def text(self, screen: Screen, field: str) -> str:
        return screen.text(field, self._frame(), self.instance.key)

    def holds(self, screen: Screen, field: str, default: bool) -> bool:
        return bool(screen.setting(field, self._frame(), self.instance.key, default))

    def is_open(self, stop: Stop) -> bool:
        return stop.kind != "screen" or self.holds(self.screens[stop.name], "when", True)

    def title(self, screen: Screen) -> str:
        return self.text(screen, "title") or screen.name.replace("_", " ").capitalize()

    def url(self, screen: Screen) -> str:
        """Empty if it has none of its own. A path is on the first screen's site."""
        url = self.text(screen, "url")
        if url.startswith("/"):
            site = None if screen is self.first else _ORIGIN.match(self.url(self.first))
            return (site[0] if site else _SITE.rstrip("/")) + url
        return url or (_SITE if screen is self.first else "")

    def address(self, trail: tuple[Stop, ...]) -> str:
        """A screen with no `url` stays at the address that it was shown from, so it cannot be reached by one."""
        for stop in reversed(trail):
            if stop.kind == "missing":
                return stop.name
            with suppress(EvaluationError):  # An earlier screen's address may be made from state that is now gone.
                if stop.kind == "screen" and (url := self.url(self.screens[stop.name])):
                    return url
        return self.url(self.first)

    def addresses(self) -> dict[str, Stop]:
        """By canonical address. Of two screens at one address, the first that is open has it."""
        found: dict[str, Stop] = {}
        for screen in self.screens.values():
            with suppress(EvaluationError):  # Its address is made from state that is not there yet.
                key = canonical(self.url(screen))
                if key and not (key in found and self.is_open(found[key])):
                    found[key] = Stop(screen.name)
        return found

    def apps(self) -> dict[str, Stop]:
        """Each app opens at the first open screen that names it. If none is named, the screens are one app."""
        named = [screen for screen in self.screens.values() if screen.node.get("app")]
        if not named:
            return {self.title(self.first): Stop(self.first.name)}
        found: dict[str, Stop] = {}
        for screen in named:
            if self.is_open(Stop(screen.name)) and (app := self.text(screen, "app")):
                found.setdefault(app, Stop(screen.name))
        return found

    @property
    def home(self) -> Stop:
        """A first screen that belongs to none of the apps is the author's own home screen."""
        has_apps = any(screen.node.get("app") for screen in self.screens.values())
        return Stop(self.first.name) if has_apps and not self.first.node.get("app") else LAUNCHER
