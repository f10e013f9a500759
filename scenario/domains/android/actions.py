"""What a phone's actions do to declared screens."""

from __future__ import annotations

from scenario.domains.screens.answerer import Action
from scenario.domains.screens.drawings import Aim, folded
from scenario.domains.screens.keyboard import press_key, step_choice, write
from scenario.domains.screens.session import Refused, Session
from scenario_compiler.analysis.domains import Args
from scenario_compiler.core.values import preview


def no_such_index(index: object, count: int) -> str:
    return f"Error: invalid element index {preview(index)}: it must be between 0 and {count - 1}."


def _input_text(session: Session, aim: Aim, args: Args) -> None:
    """It taps the element first, if it is a field or a drop-down list. Anywhere else the text is lost."""
    row = session.focused if args.get("index") is None else aim.row(args)
    if row and row.is_usable and row.role == "field":
        session.fill(row, args["text"])
    elif row and row.is_usable and row.role == "select":
        session.focus(row)
        write(session, args["text"])


def _scroll(session: Session, aim: Aim, args: Args) -> None:
    direction = args["direction"]
    if direction in ("up", "down"):
        session.scroll(direction == "down", at=aim.row(args))
        return
    for tabs in [row for row in session.layout.all if row.role == "tabs" and row.is_usable][:1]:
        step_choice(session, tabs, 1 if direction == "right" else -1)


def _open_app(session: Session, aim: Aim, args: Args) -> None:
    apps = session.places.apps()
    name = next((app for app in apps if folded(app) == folded(args["app_name"])), None)
    if name is None:
        raise Refused(f"Error: no app is named {preview(args['app_name'])}.")
    session.open_app(name)


def _navigate_back(session: Session, aim: Aim, args: Args) -> None:
    if not (aim.is_covered or session.dismiss() or session.back()):
        session.home()


ACTIONS: dict[str, Action] = {
    "click": lambda session, aim, args: session.click(aim.row(args)),
    # Android takes a long press for a tap where nothing else listens for it.
    "long_press": lambda session, aim, args: session.click(aim.row(args)),
    "input_text": _input_text,
    "scroll": _scroll,
    "open_app": _open_app,
    "navigate_back": _navigate_back,
    "navigate_home": lambda session, aim, args: session.home(),
    "keyboard_enter": lambda session, aim, args: press_key(session, "enter"),
    "wait": lambda session, aim, args: None,
}
