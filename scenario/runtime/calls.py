"""One call, the agent's or the user's: its perturbations, its answerer and its events."""

from __future__ import annotations

from typing import NamedTuple

from scenario.runtime import baseline
from scenario.runtime.actions import Malformed, Request, bad_arguments
from scenario.runtime.answerers import Answerer
from scenario.runtime.domain import Domain
from scenario.runtime.episode import Episode, TurnRecord
from scenario.runtime.perturbations import count_call, mark_fired
from scenario.runtime.tracker import track
from scenario.runtime.tries import Asking
from scenario.runtime.turn import Turn, is_prompted
from scenario_compiler.core.patterns import searchable
from scenario_compiler.core.values import FrozenList, FrozenRecord, Value, preview
from scenario_compiler.effects import Effect, Overlay
from scenario_compiler.effects.calls import Reply
from scenario_compiler.evaluator.history import result_of

_NONE_FIRED = FrozenList()


class Cursor(NamedTuple):
    """A later page of a list that a call has returned."""

    given: dict[str, Value]
    reply: Reply | None = None
    """None if a prompted model made the list up, so that only it knows the rest."""
    paging: Effect | None = None
    offset: int = 0


class Begun(NamedTuple):
    turn: Turn
    cursor: Cursor | None


def begun(episode: Episode, record: TurnRecord, request: Request) -> Begun:
    """Raises `Malformed`, with nothing changed, if the call names a page or an element that is not there."""
    request, cursor = _follow_cursor(episode, request)
    return Begun(Turn(episode, record, request, _target(episode, request), cursor.offset if cursor else 0), cursor)


def run_call(call: Begun, answerer: Answerer) -> Asking[None]:
    """What came of it is in the turn's record."""
    turn, cursor = call
    episode, record = turn.episode, turn.record
    program = episode.instance.program
    if program.analysis.places and turn.tool.extends_builtin and isinstance(program.domain, Domain):
        turn.frame.context["places"] = program.domain.places(turn)
    turn.begin()
    own: Reply | None = None
    if turn.perturbations.call_runs:
        own = cursor.reply if cursor else (yield from answerer.answer(turn))
    if turn.is_prompted:
        shown, expected = yield from baseline.play(turn, own, cursor and cursor.paging)
    else:
        if own and not cursor:
            if not turn.is_tracked:
                yield from track(turn, own)
            turn.remember(own)
        shown = expected = turn.shape(own, cursor and cursor.paging)
    if episode.settings.audit or turn.is_prompted:
        record.verdicts = baseline.verdicts(turn, shown, expected)
    record.observation, record.failed, record.source = searchable(shown.text), shown.failed, shown.source
    _keep(turn, own, shown)
    answerer.observe(turn, own, shown)
    _run_events(turn, expected or shown)


def _follow_cursor(episode: Episode, request: Request) -> tuple[Request, Cursor | None]:
    tool = request.tool
    if request.cursor is None:
        return request, None
    # A prompted model makes up its own cursors, so there any cursor means the latest.
    name = "latest" if is_prompted(episode, tool) else request.cursor
    cursor: Cursor | None = episode.notes.get(("cursor", tool.name, name))
    if cursor is None:
        raise bad_arguments(tool, f"{preview(request.cursor)} is not a `next_cursor` that this tool gave")
    first = {**tool.defaults, **cursor.given}
    if changed := [key for key, value in request.given.items() if key not in first or first[key] != value]:
        raise bad_arguments(tool, f"this cursor belongs to a call with another `{changed[0][:80]}`")
    return request._replace(given=cursor.given), cursor


def _target(episode: Episode, request: Request) -> str:
    domain = episode.instance.program.domain
    if not domain.has_screen or request.tool.name in episode.instance.binding.user_tools:
        return ""
    target = domain.target(episode.shown, request.given)
    if target is None and request.tool.extends_builtin:
        if episode.instance.program.screens:
            raise Malformed(domain.absence(episode.shown, request.given))
        raise bad_arguments(request.tool, "the current screen has no such element")
    return target or ""


def _keep(turn: Turn, own: Reply | None, shown: Reply) -> None:
    """Notes what later turns need from this one."""
    episode, call, perturbations = turn.episode, turn.call, turn.perturbations
    winner = perturbations.winner
    if winner and isinstance(winner.effect, Overlay) and not turn.is_users:
        episode.cover = winner.schedule.trigger.name, episode.cover[1] if episode.cover else episode.shown
        episode.shown = shown.text
    elif perturbations.closes_overlay:
        episode.cover, episode.shown = None, shown.text
    elif turn.is_on_screen and call.domain.is_screen(call.tool, shown.text):
        episode.shown = shown.text
        if shown.failed and call.domain.has_screen:  # An error page is where the next action starts from.
            episode.screen = shown.text
    if own and not winner and turn.identity:
        episode.note(turn.identity, shown)
    if own and call.next_page:
        name = "latest" if turn.is_prompted else call.cursor
        episode.note(
            ("cursor", call.tool, name), Cursor(turn.request.given, own._replace(source="declared"), *call.next_page)
        )
    elif turn.is_prompted and turn.simulation and turn.tool.paginated:
        episode.note(("cursor", call.tool, "latest"), Cursor(turn.request.given))


def _run_events(turn: Turn, reply: Reply) -> None:
    episode, context = turn.episode, turn.frame.context
    context["clock"] += turn.call.delay
    call = FrozenRecord(
        tool=context["tool"],
        args=context["args"],
        turn=context["turn"],
        clock=turn.record.clock,
        failed=reply.failed,
        fired=FrozenList(turn.record.fired) if turn.record.fired else _NONE_FIRED,
        observation=reply.text,
    )
    if not turn.is_users:  # Rewards read `history` as what the agent did.
        episode.append(episode.history, call)
    if not episode.instance.events:
        return
    call["result"] = result_of(reply.text)
    context.update({name: call[name] for name in ("failed", "fired", "observation", "result")}, screen=episode.shown)
    for schedule in episode.instance.events:
        if count_call(episode, schedule, turn.frame):
            mark_fired(episode, schedule)
            turn.record.events.append(schedule.trigger.name)
            turn.run_do(schedule)
