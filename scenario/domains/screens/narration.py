"""The model's part in a declared screen: dressing it, or playing all of it."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING

from scenario.domains.screens.drawings import Drawing, folded
from scenario.domains.screens.position import Dressing
from scenario.domains.screens.session import Session
from scenario.runtime.simulation import simulate
from scenario.runtime.tries import Asking
from scenario.runtime.turn import Turn
from scenario_compiler.core.errors import Unfit
from scenario_compiler.core.quoting import fenced
from scenario_compiler.effects.calls import Reply
from scenario_compiler.evaluator.outcomes import Simulation

if TYPE_CHECKING:
    from scenario.domains.screens.domain import Screen

_MOST_ADDED, _LONGEST_ADDED = 12, 300
_DRESS = (
    "The action leads to the screen below. Draw it with the text that a real one would have around its elements, such "
    "as a header, hints and a footer. Keep each element. Add no control, and no fact about the user or the state."
)


def dress(turn: Turn, domain: Screen, session: Session, plain: Drawing) -> Asking[Reply]:
    """Only the text that the model adds is taken, so each declared widget stays as code draws it."""
    lines = [fenced(turn.dialogue.safe(plain.text))]
    reply = yield from simulate(turn, Simulation(None, _DRESS, fallback=plain.text), may_fail=False, lines=lines)
    assert reply
    own = {domain.name_in(line): plain.keys.get(line.strip()) for _, line in domain.elements(plain.text)}
    values = {folded(row.value) for row in session.layout.all}
    added: dict[str, tuple[Hashable, str]] = {}
    after: Hashable = None
    for _, line in domain.elements(reply.text):
        name = domain.name_in(line)
        if name in own:
            row = session.layout.by_key.get(own[name])
            after = row.widget.key if row and row.widget else after
        elif name and name not in values and not domain.is_control(line):
            added.setdefault(name, (after, domain.label_in(line)[:_LONGEST_ADDED]))
    session.update(dressing=Dressing(contents_of(session), tuple(added.values())[:_MOST_ADDED]))
    return reply


def contents_of(session: Session) -> tuple[Hashable, ...]:
    """What the screen says, whatever the focus and the scroll bars do."""
    rows = [row for row in session.layout.all if row.widget and row.key == row.widget.key and row.role != "list"]
    return tuple((row.label, row.value, row.role == "toggle" and row.checked, row.enabled) for row in rows)


def play(turn: Turn, domain: Screen, session: Session, plain: Drawing, how: str) -> Asking[Reply | None]:
    """The screen's buttons and links are the ways out of it, so the model must draw them."""
    labels = [row.label for row in session.layout.visible if row.widget]
    controls = [row.label for row in session.layout.visible if row.is_control]

    def has_controls(reply: Reply) -> Reply:
        drawn = {domain.name_in(line) for _, line in domain.elements(reply.text) if domain.is_control(line)}
        if any(folded(label) not in drawn and not turn.dialogue.shows_secret(label) for label in controls):
            raise Unfit("it lacked a button or a link that it was told to have, under that very name")
        return reply

    words = f"{how}\nEach of the following facts is the whole name of one element." if labels else how
    return simulate(turn, Simulation(None, words, labels, fallback=plain.text), may_fail=False, finish=has_controls)
