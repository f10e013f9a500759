"""The simulated person. The model plays them from their two fields and the conversation alone."""

from __future__ import annotations

from scenario.errors import ContextOverflow
from scenario.models.messages import Message, Request
from scenario.runtime.answerers import Answerer
from scenario.runtime.dialogue import affinity
from scenario.runtime.guards import check_own_voice
from scenario.runtime.replies import CLOSE, OPEN, Reading, observation_in
from scenario.runtime.simulation import instructions, needs_model
from scenario.runtime.tries import Asking, ask
from scenario.runtime.turn import Turn
from scenario_compiler.core.quoting import inert
from scenario_compiler.effects.calls import Reply
from scenario_compiler.prompt.templates import render

_REMINDER = f"(Reply as the person, wrapped in {OPEN}{CLOSE}.)"


class User(Answerer):
    def answer(self, turn: Turn) -> Asking[Reply | None]:
        return _say(turn)


def _say(turn: Turn) -> Asking[Reply | None]:
    """The person never ends the episode: whatever they say, the agent has its next turn."""
    episode, instance = turn.episode, turn.episode.instance
    if not episode.settings.has_model:
        raise needs_model("The simulated user")
    safe, message = turn.dialogue.safe, str(turn.call.args["message"])
    fields = {name: safe(instance.field(instance.program.user, name)) for name in ("persona", "knows")}
    system = {"role": "system", "content": render("user/role", **fields)}
    last = {"role": "user", "content": "\n\n".join([inert(message), *instructions(turn), _REMINDER])}

    def guard(reading: Reading) -> Reply:
        text = observation_in(reading).strip()
        check_own_voice(text, turn.dialogue.has_quoted)
        return Reply(text, source="model")

    while True:
        forgotten = episode.notes.get("forgotten talk", 0)
        past: list[Message] = []
        for earlier in episode.conversation[forgotten:]:
            said, reply = str(earlier.args.get("message", "")), turn.dialogue.observation(earlier)
            past += [{"role": "user", "content": inert(said)}, {"role": "assistant", "content": inert(reply)}]
        try:
            request = Request([system, *past, last], "user", affinity=affinity(episode))
            return (yield from ask(request, guard, turn.record.exchanges, "as the user", sent=turn.dialogue.sent))
        except ContextOverflow:
            if not past:
                raise
            forgotten += (len(past) // 2 + 1) // 2
            episode.note("forgotten talk", forgotten)
            turn.record.notes.append(
                f"The talk outgrew the model's window, so its first {forgotten} turns were dropped."
            )
