"""Asks the model for the person's next reply. The system prompt is fixed and the talk only grows, for the cache."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from scenario.errors import ContextOverflow
from scenario.models.messages import Message, Request
from scenario.runtime import actions
from scenario.runtime.budget import fitted, shrinking
from scenario.runtime.dialogue import Dialogue, affinity
from scenario.runtime.episode import UserCall
from scenario.runtime.replies import CLOSE, OPEN, Reading, Unreadable
from scenario.runtime.tries import Asking, ask
from scenario.runtime.user.conversation import Conversation, Round
from scenario.runtime.user.speech import STOP, Leaving, Options
from scenario.runtime.voices import check_own_voice
from scenario_compiler.core.dice import key_of, nth_key
from scenario_compiler.core.errors import Fault
from scenario_compiler.core.quoting import inert, inert_json, one_line
from scenario_compiler.core.values import plain, to_text
from scenario_compiler.evaluator.expressions import placed
from scenario_compiler.evaluator.frame import Frame
from scenario_compiler.program.tools import Tool
from scenario_compiler.program.user import MOST_CALLS, user_flag
from scenario_compiler.prompt.templates import render
from scenario_compiler.schema.validation import signature

_FIRST = "(The conversation begins, and you speak first. Say what you want.)"
_SILENCE = "(The agent says nothing.)"
_REMINDER = f"(Reply as the person, wrapped in {OPEN}{CLOSE}.)"
_NO_MORE_CALLS = "(You have made enough calls for now. Speak to the agent.)"
_MAY_END = f"(If all is done and you have nothing to answer, reply with {STOP} alone.)"


class Voice:
    """The model's side of one of the person's turns. `lines` are instructions for this turn alone."""

    def __init__(self, dialogue: Dialogue, frame: Frame, lines: Sequence[str] = ()) -> None:
        self.dialogue = dialogue
        self.frame = frame
        self.lines = lines
        self.episode = dialogue.episode
        self.instance = dialogue.episode.instance
        self.tools = self.instance.binding.user_tools
        self.ends = user_flag(self.instance, "ends")

    def reply(self, now: Round) -> Asking[str | actions.Request | Leaving]:
        """`now` is the round so far. Whoever speaks first only speaks, so an episode starts from its first state."""
        dialogue, conversation = self.dialogue, self.episode.store(Conversation)
        is_answer = now.heard is not None
        options = Options(self.tools, is_answer and bool(self.tools) and len(now.calls) < MOST_CALLS, self.ends)

        def guard(reading: Reading) -> str | actions.Request | Leaving:
            found = options.read(reading, self.instance.program.domain)
            if isinstance(found, str):
                check_own_voice(found, dialogue.has_quoted)
            elif not is_answer:
                raise Unreadable("the conversation has not begun, so say what you want")
            return found

        *current, last = self._messages(now)
        last["content"] = "\n\n".join([last["content"], *self._notes(now)])
        system = {"role": "system", "content": self._system()}
        grammar = options._replace(may_end=self.ends and is_answer).grammar

        def write(room: int = sys.maxsize) -> list[Message]:
            past = [message for earlier in conversation.rounds for message in self._whole(earlier)]
            return fitted(self.episode, [system, *past, *current, last], dialogue.record.notes, room)

        def send(messages: list[Message]) -> Asking[str | actions.Request | Leaving]:
            request = Request(messages, "user", affinity=affinity(self.episode))
            return ask(request, guard, dialogue.record.exchanges, "as the user", grammar, dialogue.sent)

        while conversation.rounds:
            try:
                return (yield from send(write()))
            except ContextOverflow:
                gone = conversation.forget((len(conversation.rounds) + 1) // 2)
                note = f"The talk outgrew the model's window, so its first {gone} turns were dropped."
                dialogue.record.notes.append(note)
        return (yield from shrinking(self.episode, sys.maxsize, write, send))

    def _system(self) -> str:
        instance, safe = self.instance, self.dialogue.safe
        fields = {name: safe(instance.field(instance.program.user, name)) for name in ("persona", "knows")}
        return render("user/role", **fields, tools=list(map(_described, self.tools.values())), stop=self.ends and STOP)

    def _messages(self, round: Round) -> list[Message]:
        """A round up to the person's words."""
        heard = _FIRST if round.heard is None else inert(round.heard) or _SILENCE
        return [{"role": "user", "content": heard}, *(message for call in round.calls for message in self._call(call))]

    def _call(self, call: UserCall) -> list[Message]:
        safe = self.dialogue.safe
        result = inert(safe(call.observation))
        return [
            {"role": "assistant", "content": safe(inert_json({"name": call.tool, "arguments": plain(call.args)}))},
            {"role": "user", "content": f"(Only you see this. The result of your call:)\n{result}"},
        ]

    def _whole(self, round: Round) -> list[Message]:
        said = round.said if round.seen else self.dialogue.safe(round.said)
        return [*self._messages(round), {"role": "assistant", "content": inert(said)}]

    def _notes(self, now: Round) -> list[str]:
        """What holds for this request alone, and so stays out of the history."""
        sight = self.dialogue.safe(self._sight())
        notes = [f"(Only you see this. What you see now:)\n{inert(sight)}"] if sight.strip() else []
        notes += self.lines
        notes += [_NO_MORE_CALLS] if len(now.calls) >= MOST_CALLS else []
        notes += [_MAY_END] if self.ends and now.heard is not None else []
        return [*notes, _REMINDER]

    def _sight(self) -> str:
        program, frame = self.instance.program, self.frame
        node = program.user.get("sees") if program.user else None
        if node is None:
            return ""
        frame.position = nth_key(self.instance.key ^ key_of("user", "sees"), frame.context["turn"])
        try:
            value = frame.weigh(program.compiler.expression(node)(frame))
            return "" if value is None else to_text(value)
        except Fault as fault:
            raise placed(fault, node.span) from None


def _described(tool: Tool) -> str:
    fields = tool.parameters.get("properties", {})
    described = {name: field.get("description") for name, field in fields.items() if isinstance(field, dict)}
    about = [f"{name}: {text}" for name, text in described.items() if text]
    return one_line(" ".join([signature(tool.name, tool.parameters), *filter(None, [tool.description]), *about]))
