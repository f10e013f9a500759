"""The person's turns: the first words of an episode, and the answer to each `say`."""

from __future__ import annotations

from collections.abc import Mapping

from scenario.errors import NeedsModel
from scenario.runtime.actions import Malformed, Request
from scenario.runtime.answerers import Answerer
from scenario.runtime.calls import begun, run_call
from scenario.runtime.dialogue import Dialogue, standing_hide
from scenario.runtime.episode import Episode, TurnRecord, UserCall
from scenario.runtime.simulation import instructions, needs_model
from scenario.runtime.tries import Asking
from scenario.runtime.turn import Turn
from scenario.runtime.user.conversation import Conversation, Round
from scenario.runtime.user.speech import Leaving
from scenario.runtime.user.voice import Voice
from scenario_compiler.analysis.tool_specs import SAY
from scenario_compiler.core.patterns import searchable
from scenario_compiler.effects.calls import Call, Reply
from scenario_compiler.program.user import user_flag

LEFT = "(The user has left the conversation.)"


class User(Answerer):
    """`answerers` has those of the person's own tools."""

    def __init__(self, answerers: Mapping[str, Answerer]) -> None:
        self._answerers = answerers

    def answer(self, turn: Turn) -> Asking[Reply | None]:
        if not turn.episode.settings.has_model:
            raise needs_model("The simulated user")
        voice = Voice(turn.dialogue, turn.frame, instructions(turn))
        while isinstance(reply := (yield from voice.reply(_round(turn))), Request):
            yield from self._call(turn, reply)
        if isinstance(reply, Leaving):
            turn.ends, reply = True, LEFT
        return Reply(reply, source="model")

    def _call(self, turn: Turn, request: Request) -> Asking[None]:
        """Runs one of the person's calls within the agent's turn, which answers for all that the call does."""
        outer, context = turn.record, turn.frame.context
        record = TurnRecord(None, context["clock"], changes=outer.changes, exchanges=outer.exchanges, notes=outer.notes)
        try:
            inner = begun(turn.episode, record, request)
        except Malformed as malformed:  # A cursor that the tool never gave.
            record.observation, record.failed = searchable(str(malformed)), True
        else:
            yield from run_call(inner, self._answerers[request.tool.name])
            context["clock"], turn.ends = inner.turn.frame.context["clock"], turn.ends or inner.turn.ends
        given = request.given | ({"cursor": request.cursor} if request.cursor else {})
        outer.user_calls.append(UserCall(request.tool.name, given, record.observation, record.failed, record.fired))
        outer.events += record.events

    def observe(self, turn: Turn, own: Reply | None, shown: Reply) -> None:
        """The person remembers their own words, and not what an effect made of them."""
        if own:
            said, seen = turn.as_it_ran(own)
            turn.store(Conversation).add(_round(turn)._replace(said=said, seen=seen))


def _round(turn: Turn) -> Round:
    return Round(str(turn.call.args.get("message", "")), tuple(turn.record.user_calls))


def speaks_first(episode: Episode) -> bool:
    return user_flag(episode.instance, "opens")


def missing_opening(episode: Episode) -> NeedsModel | None:
    """A script can do without the user's first words. A policy would be scored on a task that it was never told."""
    return needs_model("A user who speaks first") if not episode.settings.has_model and speaks_first(episode) else None


def open_talk(episode: Episode) -> Asking[None]:
    """The person's first words. They answer no call, so no trigger meets them, but what is hidden stays hidden."""
    record, hide = TurnRecord(None, episode.clock), standing_hide(episode)
    conversation = episode.store(Conversation)
    conversation.put("opening", record)  # First, so that the trace of a failure has the replies that were refused.
    words = yield from Voice(Dialogue(episode, record, hide), episode.frame()).reply(Round(None))
    assert isinstance(words, str)
    if hide and episode.settings.control == "enforced":
        words = hide.apply(Reply(words), Call(SAY, {}, episode.instance.program.domain, episode.shown)).text
    record.observation, record.source = searchable(words), "model"
    conversation.add(Round(None, said=record.observation))
