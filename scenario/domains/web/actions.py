"""What Playwright's actions do to declared screens, and its errors."""

from __future__ import annotations

import re
from collections.abc import Hashable

from scenario.domains.screens.answerer import Action
from scenario.domains.screens.drawings import Aim, folded
from scenario.domains.screens.keyboard import MODIFIERS, chord, key_name, press_key
from scenario.domains.screens.layout import CHOICES, Row, choices_of
from scenario.domains.screens.position import Stop
from scenario.domains.screens.session import Refused, Session
from scenario.domains.web.drawing import quoted
from scenario_compiler.analysis.domains import Args
from scenario_compiler.worlds.urls import canonical

MOST_FIELDS = 100
_TIMEOUT, _LONGEST_WAIT = 5, 30
_NAMED_KEY = re.compile(
    rf".|f\d\d?|{'|'.join(MODIFIERS)}|enter|tab|escape|space|backspace|delete|insert|capslock"
    "|left|right|up|down|home|end|pageup|pagedown",
    re.DOTALL,
)


def no_such_ref(ref: object) -> str:
    name = quoted(str(ref)[:80])[1:-1]
    return f"### Error\nError: Ref {name} not found in the current page snapshot. Try capturing new snapshot."


def _error(text: str) -> Refused:
    return Refused(f"### Error\nError: {text}")


def _timeout(call: str, reason: str) -> Refused:
    return Refused(f"### Error\nTimeoutError: {call}: Timeout 5000ms exceeded.\nCall log:\n  {reason}", _TIMEOUT)


def _element(session: Session, key: Hashable, ref: str, call: str) -> Row | None:
    """None for an element that code does not run, on which an action does nothing."""
    if key is None:
        return None
    row = session.layout.by_key.get(key)
    if row is None:
        raise Refused(no_such_ref(ref))
    if row.blocked and session.layout.cover:
        raise _timeout(call, f"{quoted(session.layout.cover.label)} intercepts pointer events")
    if not row.enabled:
        raise _timeout(call, "element is not enabled")
    return row


def _click(session: Session, aim: Aim, args: Args) -> None:
    session.click(_element(session, aim.key(args), args["ref"], "locator.click"))


def _fill(session: Session, row: Row, text: str) -> None:
    if row.role != "field":
        raise _error("locator.fill: Element is not an <input>, <textarea> or [contenteditable] element")
    session.fill(row, text)


def _type(session: Session, aim: Aim, args: Args) -> None:
    if row := _element(session, aim.key(args), args["ref"], "locator.fill"):
        _fill(session, row, args["text"])
        if args.get("submit"):
            press_key(session, "enter")


def _choose(session: Session, row: Row, values: list[str]) -> None:
    if row.role not in CHOICES or row.widget is None:
        raise _error("locator.selectOption: Element is not a <select> element")
    found = [choice for choice in choices_of(row.widget) if choice.enabled and choice.label in values]
    if not found:
        raise _timeout("locator.selectOption", "did not find some options")
    session.focus(row)
    session.choose(found[0])


def _select_option(session: Session, aim: Aim, args: Args) -> None:
    if row := _element(session, aim.key(args), args["ref"], "locator.selectOption"):
        _choose(session, row, args["values"])


def _fill_form(session: Session, aim: Aim, args: Args) -> None:
    """A field's own kind says what its value means, whatever `type` the call gives."""
    if len(args["fields"]) > MOST_FIELDS:
        raise _error(f"a form has at most {MOST_FIELDS} fields")
    for key, field in [(aim.key(field), field) for field in args["fields"]]:
        row, value = _element(session, key, field["ref"], "locator.fill"), field["value"]
        if row is None:
            continue
        if row.role in CHOICES:
            _choose(session, row, [value])
        elif row.role != "toggle":
            _fill(session, row, value)
        elif row.checked != (value.strip().lower() == "true"):
            session.click(row)


def _press_key(session: Session, aim: Aim, args: Args) -> None:
    keys = [re.sub(r"^(?:Key|Digit)(\w)$", lambda m: m[1].lower(), key) for key in re.split(r"\+(?=.)", args["key"])]
    for key in keys:
        if not _NAMED_KEY.fullmatch(key_name(key)):
            raise _error(f"keyboard.press: Unknown key: {quoted(key[:80])}")
    press_key(session, chord(["ctrl" if key == "Meta" else key for key in keys]))


def _navigate(session: Session, aim: Aim, args: Args) -> None:
    url, addresses = args["url"].strip(), session.places.addresses()
    wanted = canonical(url)
    stop = addresses.get(wanted) or addresses.get(wanted.partition("?")[0])
    if stop is None:
        site = _site(wanted)
        own = [found for address, found in addresses.items() if _site(address) == site]
        if not own:
            raise _error(f"page.goto: net::ERR_NAME_NOT_RESOLVED at {quoted(url[:200])[1:-1]}")
        stop = own[0] if wanted == site else Stop(url[:2000] if "://" in url else f"https://{url[:2000]}", "missing")
    session.show(stop)
    session.reload()


def _site(address: str) -> str:
    return re.split("[/?]", address, maxsplit=1)[0]


def _navigate_back(session: Session, aim: Aim, args: Args) -> None:
    if not aim.is_covered:
        session.back()


def _wait_for(session: Session, aim: Aim, args: Args) -> None:
    waited = max(0, min(args.get("time") or 0, _LONGEST_WAIT))
    session.wait(waited)
    if aim.drawing is None and not aim.is_covered:  # A model has drawn the page, so code cannot tell what it says.
        return
    for _ in range(_TIMEOUT + 1):
        text = folded(" ".join(f"{row.label} {row.value}" for row in session.layout.visible))
        text = f"{folded(session.places.title(session.screen)) if session.screen else ''} {text}"
        has_come = not args.get("text") or folded(args["text"]) in text
        if has_come and not (args.get("textGone") and folded(args["textGone"]) in text):
            return
        session.wait(1)
    refused = _timeout("locator.waitFor", f"waiting for the text to be {'hidden' if has_come else 'visible'}")
    refused.waited += waited
    raise refused


ACTIONS: dict[str, Action] = {
    "browser_click": _click,
    "browser_type": _type,
    "browser_select_option": _select_option,
    "browser_fill_form": _fill_form,
    "browser_press_key": _press_key,
    "browser_navigate": _navigate,
    "browser_navigate_back": _navigate_back,
    "browser_wait_for": _wait_for,
}
