"""Answers each built-in action of a domain by working the declared screens."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from scenario.domains.screens.drawings import Aim, Drawing
from scenario.domains.screens.narration import contents_of, dress, play
from scenario.domains.screens.position import Position
from scenario.domains.screens.session import Refused, Session, Stopped
from scenario.runtime.answerers import Answerer
from scenario.runtime.episode import Episode
from scenario.runtime.stores import Store
from scenario.runtime.tries import Asking
from scenario.runtime.turn import Turn
from scenario_compiler.analysis.domains import Args
from scenario_compiler.core.errors import EvaluationError
from scenario_compiler.effects.calls import Reply

if TYPE_CHECKING:
    from scenario.domains.screens.domain import Screen

Action: TypeAlias = Callable[[Session, Aim, Args], None]


class Seen(NamedTuple):
    """The latest of our screens that reached the agent."""

    text: str
    """As effects left it."""
    drawing: Drawing | None
    """None if the model drew it."""


class Display(Store):
    def __init__(self, episode: Episode) -> None:
        super().__init__(episode)
        text, self._first_position, drawing = episode.instance.first_screen
        self._first_seen = Seen(text, drawing)

    @property
    def position(self) -> Position:
        position: Position = self.get("position", self._first_position)
        return position

    @property
    def seen(self) -> Seen:
        seen: Seen = self.get("seen", self._first_seen)
        return seen


class Screens(Answerer):
    def __init__(self, domain: Screen, action: Action) -> None:
        self.domain = domain
        self.action = action

    def _session(self, turn: Turn) -> Session:
        return Session(turn.episode.instance, turn.frame, turn.store(Display).position, self.domain.height)

    def _act(self, turn: Turn, session: Session) -> None:
        seen, shown = turn.store(Display).seen, turn.episode.shown
        is_covered = seen.text != shown and not turn.is_prompted
        if is_covered:  # Keys do not reach a screen that is behind an error page.
            session.focus(None)
        aim = Aim(self.domain, session, shown, seen.drawing if seen.text == shown else None, is_covered)
        with suppress(Stopped):
            self.action(session, aim, turn.call.args)

    def places(self, turn: Turn) -> list[str]:
        """Tries the action and undoes it, since a key or a form may work a widget that the call does not name."""
        state, context = turn.episode.state, turn.frame.context
        mark, clock, session = state.journal.mark(), context["clock"], self._session(turn)
        names = [session.screen.name] if session.screen else []
        session.is_trial = True
        builtin = turn.tool.replaces or turn.tool
        given = {
            name: value for name, value in turn.call.args.items() if name in builtin.defaults and value is not None
        }
        if not builtin.arguments.complaint(given):  # The file may have declared the tool with other parameters.
            with suppress(Refused, EvaluationError):  # The call itself raises it, unless a perturbation stops the call.
                self._act(turn, session)
        state.undo(mark)
        context["clock"] = clock
        return names + session.worked

    def answer(self, turn: Turn) -> Asking[Reply | None]:
        state, context, display = turn.episode.state, turn.frame.context, turn.store(Display)
        mark, clock, session = state.journal.mark(), context["clock"], self._session(turn)
        try:
            self._act(turn, session)
        except Refused as refused:
            state.undo(mark)
            context["clock"] = clock + refused.waited
            return Reply(str(refused), failed=True)
        turn.record.changes += session.changes
        turn.ends = session.ends
        reply = yield from self._drawn(turn, session)
        display.put("position", session.position)
        return reply._replace(failed=True) if reply and session.failed else reply

    def _drawn(self, turn: Turn, session: Session) -> Asking[Reply | None]:
        screen, dressing, display = session.screen, session.position.dressing, turn.store(Display)
        if dressing and dressing.contents != contents_of(session):
            session.update(dressing=None)
        drawing = self.domain.draw(session.page())
        reply: Reply | None = Reply(drawing.text)
        if screen and screen.node.get("simulate") and (how := session.places.text(screen, "simulate")):
            reply = yield from play(turn, self.domain, session, drawing, how)
        elif screen and self._is_undressed(turn, session):
            dressed = yield from dress(turn, self.domain, session, drawing)
            drawing = self.domain.draw(session.page())
            reply = dressed._replace(text=drawing.text)
        if reply:
            display.put("drawn", Seen(reply.text, drawing if reply.text == drawing.text else None))
        return reply

    def _is_undressed(self, turn: Turn, session: Session) -> bool:
        assert session.screen
        is_hidden = session.layout.cover is not None and session.layout.cover.role == "dialog"
        if turn.is_prompted or is_hidden or session.position.dressing or not turn.episode.settings.has_model:
            return False
        return session.places.holds(session.screen, "narrate", False)

    def observe(self, turn: Turn, own: Reply | None, shown: Reply) -> None:
        display = turn.store(Display)
        drawn: Seen | None = display.get("drawn")
        is_shown = not (turn.is_prompted or turn.perturbations.winner) and shown.text == turn.episode.shown
        if own and drawn and own.text == drawn.text and is_shown:
            display.put("seen", drawn._replace(text=shown.text))
