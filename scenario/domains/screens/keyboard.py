"""What keys do, under pyautogui's names. A browser's are translated to these."""

from __future__ import annotations

from collections.abc import Sequence

from scenario.domains.screens.layout import CHOICES, Row, choices_of
from scenario.domains.screens.session import Session

MODIFIERS = ("ctrl", "alt", "shift", "win")
_SPELLINGS = {
    "return": "enter",
    "\n": "enter",
    "\r": "enter",
    "numpadenter": "enter",
    "\t": "tab",
    " ": "space",
    "esc": "escape",
    "del": "delete",
    "pgup": "pageup",
    "pgdn": "pagedown",
    **{f"arrow{side}": side for side in ("left", "right", "up", "down")},
    **dict.fromkeys(["control", "controlormeta", "command", "cmd"], "ctrl"),
    **dict.fromkeys(["super", "meta"], "win"),
    **{f"{key}{side}": key for key in MODIFIERS for side in ("left", "right")},
}
_FAR = 1 << 30
_STEPS = {"up": -1, "left": -1, "down": 1, "right": 1, "home": -_FAR, "end": _FAR}
_SCROLLS = {
    "up": (False, 1),
    "pageup": (False, None),
    "home": (False, _FAR),
    "ctrl+home": (False, _FAR),
    "down": (True, 1),
    "pagedown": (True, None),
    "end": (True, _FAR),
    "ctrl+end": (True, _FAR),
    "space": (True, None),
}


def key_name(key: str) -> str:
    return _SPELLINGS.get(key.lower(), key if len(key) == 1 else key.lower())


def chord(keys: Sequence[str]) -> str:
    """Keys that are pressed together, in one spelling, such as `ctrl+a`. A character stands for itself."""
    names = [key_name(key) for key in keys]
    held = [name for name in MODIFIERS if name in names]
    last = [name for name in names if name not in MODIFIERS][-1:]
    if last and len(last[0]) == 1 and held in ([], ["shift"]):
        return last[0].upper()[0] if held else last[0]
    return "+".join([*held, *map(str.lower, last)])


def press_key(session: Session, key: str) -> None:
    row = session.focused
    if key in ("tab", "shift+tab"):
        _move_focus(session, 1 if key == "tab" else -1)
    elif key == "escape":
        session.dismiss()
    elif key == "alt+left":
        session.back()
    elif key in ("f5", "ctrl+r"):
        session.reload()
    elif len(key) == 1 or (key == "space" and row and row.role == "field"):
        write(session, " " if key == "space" else key)
    elif row and row.role == "field" and key not in ("up", "down", "pageup", "pagedown"):
        _edit(session, row, key)
    elif row and row.role in CHOICES and key in _STEPS:
        step_choice(session, row, _STEPS[key])
    elif row and row.role == "toggle" and key == "enter":
        session.submit(row)
    elif row and (key == "enter" or (key == "space" and row.role != "link")):
        session.press(row)
    elif key in _SCROLLS:
        session.scroll(*_SCROLLS[key])


def write(session: Session, text: str) -> None:
    """Types at the caret. In a drop-down list, or among the apps, it goes to the first that begins so."""
    row = session.focused
    if row and row.role == "field":
        _splice(session, row, text)
    elif row and row.widget and row.role == "select":
        for choice in _beginning(choices_of(row.widget), text):
            session.choose(choice)
    elif session.position.trail[-1].kind == "launcher":
        for app in _beginning(session.layout.all, text):
            session.focus(app)


def _beginning(rows: list[Row], text: str) -> list[Row]:
    found = [row for row in rows if text and row.is_usable and row.label.casefold().startswith(text.casefold())]
    return sorted(found, key=lambda row: len(row.label) != len(text))[:1]


def step_choice(session: Session, row: Row, by: int) -> None:
    assert row.widget
    choices = [choice for choice in choices_of(row.widget) if choice.enabled]
    place = next((place for place, choice in enumerate(choices) if choice.checked), -1)
    for choice in choices[max(0, min(place + by, len(choices) - 1)) :][:1]:
        session.choose(choice)
        session.reveal(choice.key)


def _move_focus(session: Session, by: int) -> None:
    rows = [row for row in session.layout.all if row.is_usable and row.role not in CHOICES.values()]
    keys = [row.key for row in rows]
    if rows:
        place = keys.index(session.position.focus) if session.position.focus in keys else min(0, -by)
        row = rows[(place + by) % len(rows)]
        session.focus(row, select_all=True)
        session.reveal(row.key)


def _edit(session: Session, row: Row, key: str) -> None:
    position, size = session.position, len(row.value)
    after = min(position.after_caret, size)
    if key == "enter":
        session.submit(row)
    elif key == "ctrl+a" or (key, after) in (("shift+home", 0), ("shift+end", size)):
        session.update(all_selected=True)
    elif key in ("ctrl+c", "ctrl+x") and position.all_selected:
        session.update(clipboard=row.value)
        if key == "ctrl+x":
            _splice(session, row, "")
    elif key == "ctrl+v":
        _splice(session, row, position.clipboard)
    elif key in ("backspace", "delete"):
        _splice(session, row, "", back=key == "backspace", ahead=key == "delete")
    elif step := _STEPS.get(key.removeprefix("ctrl+")):
        moved = after - step * (_FAR if position.all_selected else 1)
        session.update(after_caret=max(0, min(moved, size)), all_selected=False)


def _splice(session: Session, row: Row, text: str, back: int = 0, ahead: int = 0) -> None:
    """Puts text in place of the selection, or of so many characters on each side of the caret."""
    value = "" if session.position.all_selected else row.value
    caret = max(0, len(value) - session.position.after_caret)
    tail = value[caret + ahead :]
    session.fill(row, value[: max(0, caret - back)] + text + tail)
    session.update(after_caret=len(tail))
