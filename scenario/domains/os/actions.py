"""What pyautogui's actions do to declared screens. It reports no error: a click that misses does nothing."""

from __future__ import annotations

import re

from scenario.domains.os.drawing import TaskbarButton
from scenario.domains.screens.answerer import Action
from scenario.domains.screens.drawings import Aim
from scenario.domains.screens.keyboard import chord, press_key, write
from scenario.domains.screens.session import Session
from scenario_compiler.analysis.domains import Args


def _click(session: Session, aim: Aim, args: Args) -> None:
    key = aim.key(args)
    if isinstance(key, TaskbarButton):
        session.open_app(key.app)
    else:
        session.click(session.layout.by_key.get(key))


def _keys(session: Session, keys: list[str]) -> None:
    key = chord([part for written in keys for part in re.split(r"\+(?=.)", written)])
    if key in ("win", "win+d", "alt+f4"):
        session.home()
    elif key == "alt+tab":
        _next_app(session)
    else:
        press_key(session, key)


def _next_app(session: Session) -> None:
    apps = session.places.apps()
    names = list(apps)
    running = [name for stop in session.position.trail for name in names if apps[name] == stop]
    if others := names[names.index(running[-1]) + 1 :] + names[: names.index(running[-1])] if running else names:
        session.open_app(others[0])


def _scroll(session: Session, aim: Aim, args: Args) -> None:
    if args["clicks"]:
        session.scroll(args["clicks"] < 0, abs(args["clicks"]))


ACTIONS: dict[str, Action] = {
    "click": _click,
    "write": lambda session, aim, args: write(session, args["text"]),
    "press": lambda session, aim, args: _keys(session, [args["key"]]),
    "hotkey": lambda session, aim, args: _keys(session, args["keys"]),
    "scroll": _scroll,
}
