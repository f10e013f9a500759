"""Asks what a simulated turn did to the tracked state, and holds the answer to the invariants."""

from __future__ import annotations

from scenario.models.messages import Message, Request
from scenario.runtime.briefing import clues_in
from scenario.runtime.budget import LEAST_WITH_STATE, note, room_beside, shrinking, turn_lines
from scenario.runtime.dialogue import affinity, standing_hide
from scenario.runtime.masks import Mask
from scenario.runtime.patches import PATCH, Patcher, patch_schema, pointer
from scenario.runtime.replies import Reading, json_in
from scenario.runtime.tries import Asking, ask
from scenario.runtime.turn import Turn, broken_invariants
from scenario_compiler.core.errors import EvaluationError, Fault, Unfit
from scenario_compiler.core.quoting import code, inert_json, json_block
from scenario_compiler.core.values import plain
from scenario_compiler.effects.calls import Reply
from scenario_compiler.evaluator.state import Change, Path
from scenario_compiler.program.program import Check
from scenario_compiler.prompt.catalog import names_in
from scenario_compiler.prompt.clipping import clipped, clipped_together, estimate_tokens
from scenario_compiler.prompt.excerpts import Excerpts, Row
from scenario_compiler.prompt.sections import Prompt
from scenario_compiler.prompt.templates import render

_ASK = f'Reply with what this action changed, as one JSON object: {{"{PATCH}": […]}}.'
_EARLIER = "The earlier turns, oldest first. The state already has their changes:"
_PARTIAL = "More of the state, which is too large to show whole. Rows that are not shown exist all the same:"
_HEADINGS = 90  # Their tokens.


def track(turn: Turn, reply: Reply) -> Asking[None]:
    episode, program = turn.episode, turn.episode.instance.program
    if not program.tracked or reply.source != "model" or reply.failed:
        return
    # A recording made before tools could be read-only, or before state was shown in part, keeps what it was told.
    recorded = episode.settings.tracker_replies.get(len(episode.turns) + 1, 0)
    if turn.tool.read_only and not recorded:
        return
    question, about = _Question(turn, reply), "for the tracked state"
    state = {name: episode.state.values[name] for name in program.tracked}
    schema = patch_schema(state, episode.instance.initial)
    # One that code has broken is the author's bug, which the end of the turn reports.
    broken = broken_invariants(episode, program.invariants)
    held = [check for check in program.invariants if check not in broken]

    def guard(reading: Reading) -> list[Change]:
        was_accepted = recorded == sum(exchange.purpose == "track" for exchange in turn.record.exchanges)
        return _apply(Patcher(turn, [] if was_accepted else question.partial, question.mask.off), reading, held)

    def send(messages: list[Message]) -> Asking[list[Change]]:
        request = Request(messages, "track", schema, thinking=False, affinity=affinity(episode))
        return ask(request, turn.dialogue.discreet(guard), turn.record.exchanges, about, sent=turn.dialogue.sent)

    room = room_beside(
        episode, about, {"its system prompt, with `about` and the rules,": question.system(True)}, LEAST_WITH_STATE
    )
    turn.record.changes += yield from shrinking(episode, room, question.messages, send)


def _apply(patcher: Patcher, reading: Reading, invariants: list[Check]) -> list[Change]:
    episode, reply = patcher.turn.episode, json_in(reading)
    mark = episode.state.journal.mark()
    try:
        patcher.apply(reply)
        settled = episode.state.settle()
        for check in broken_invariants(episode, invariants) if settled else ():
            raise Unfit(f"it broke the rule {code(check.node.span.text)}")
    except (Unfit, Fault, EvaluationError) as error:
        episode.state.undo(mark)
        reason = error.diagnostic.message if isinstance(error, EvaluationError) else str(error)
        raise Unfit(reason) from None
    return settled


class _Question:
    """The tracker's messages. `mask` and `partial` are of those that were written last."""

    def __init__(self, turn: Turn, reply: Reply) -> None:
        self.turn = turn
        self.episode = turn.episode
        self.observation, _ = turn.as_it_ran(reply)
        self.mask = Mask(turn.dialogue.secrets)
        self.partial: list[Path] = []
        hidden = turn.perturbations.hide or standing_hide(turn.episode)
        self.prompt = Prompt(turn.episode.instance, secrets=hidden.secrets if hidden else None)

    def system(self, is_masked: bool) -> str:
        return render("prompt/track", **self.prompt.laws(), masked=is_masked, patch=PATCH)

    def messages(self, room: int) -> list[Message]:
        turn, room = self.turn, room - _HEADINGS
        turns = [
            ({"name": past.tool, "arguments": past.args}, turn.dialogue.observation(past))
            for past in self.episode.dialogue
        ]
        action = self._action()
        rest = sum(estimate_tokens(part) + 1 for part in (*action, turn_lines(turns, room)[0]))
        state = self._state(max(room - rest, room // 2))
        room -= estimate_tokens(state) + 1
        earlier, is_whole = turn_lines(turns, max(room - sum(estimate_tokens(part) + 1 for part in action), room // 2))
        shown = clipped_together(action, room - estimate_tokens(earlier))
        if shown != action or not is_whole:
            note(turn.record.notes, "the tracker saw long texts with a part left out")
        # Apart from the last message, so that a model that looks there for a command does not count an old one again.
        history = [
            {"role": "user", "content": f"{_EARLIER}\n```jsonl\n{earlier}\n```"},
            {"role": "assistant", "content": "{}"},
        ]
        return [
            {"role": "system", "content": self.system(bool(self.mask.hidden))},
            *(history if turns else ()),
            {"role": "user", "content": "\n\n".join([state, *shown, _ASK])},
        ]

    def _action(self) -> list[str]:
        turn, program = self.turn, self.episode.instance.program
        parts = [
            f"The action:\n{json_block({'name': turn.tool.name, 'arguments': turn.ran_with}, indent=None)}",
            f"The observation:\n{json_block(self.observation)}",
        ]
        if program.domain.has_screen:  # A tap on element 2 says nothing without it.
            parts.insert(0, f"The screen before the action:\n{json_block(turn.dialogue.safe(self.episode.screen))}")
        if counted := sorted({str(change.path[0]) for change in turn.record.changes} & set(program.tracked)):
            names = ", ".join(map(code, counted))
            parts.append(f"Code has already updated {names} for this action. Do not count that twice.")
        return parts

    def _state(self, room: int) -> str:
        episode, excerpts = self.episode, self.prompt.excerpts
        values = {name: episode.state.values[name] for name in episode.instance.program.tracked}

        def whole(partial: list[str]) -> str:
            self.mask = Mask(self.turn.dialogue.secrets)
            state = self.mask.on({name: plain(value) for name, value in values.items() if name not in partial})
            return f"The state:\n{json_block(state, indent=None)}"

        if excerpts.catalog.tokens(values) <= room and estimate_tokens(text := whole([])) <= room:
            return text
        partial, rows = excerpts.excerpt(values, self._clues(excerpts), self._changed(), room - 50)
        # A row that is shortened must not be written back whole either, unless it is one text.
        cut = (row for row in rows if row.is_shape or (row.is_clipped and not isinstance(row.value, str)))
        self.partial = [row.path for row in cut]
        note(self.turn.record.notes, f"the tracker saw only part of {', '.join(map(code, partial)) or 'the state'}")
        return clipped("\n".join([whole(partial), "", _PARTIAL, *filter(None, map(self._line, rows))]), room)

    def _clues(self, excerpts: Excerpts) -> list[set[str]]:
        call = names_in(self.turn.ran_with), names_in(self.observation)
        return [*call, *clues_in(self.episode.dialogue), *excerpts.of_task()]

    def _changed(self) -> list[Path]:
        return [change.path for change in (*self.episode.changes, *self.turn.record.changes)]

    def _line(self, row: Row) -> str:
        if row.is_shape:
            text = f"- {inert_json(pointer(row.path))} {row.value}"
            return "" if self.turn.dialogue.shows_secret(text) else clipped(text, row.tokens + 2)
        path, value = self.mask.on_row(row.path, row.value)
        text = f"- {inert_json(pointer(path))} = {inert_json(value)}"
        return clipped(text, row.tokens) if row.is_clipped else text
