"""The messages for the world model. The system prompt is fixed and the history only grows, for the prefix cache."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, TypeVar, cast

from scenario.errors import ContextOverflow
from scenario.models.messages import Message, Request
from scenario.runtime.briefing import Briefing, Told, change_lines, system_prompt, told_parts
from scenario.runtime.budget import budget_of, note, room_beside, shrinking, tokens_in
from scenario.runtime.episode import Episode, TurnRecord
from scenario.runtime.replies import HEADING, TAGS_ONLY, Grammar, Reading
from scenario.runtime.tries import Asking, ask
from scenario_compiler.core.errors import Unfit
from scenario_compiler.core.quoting import code, inert, inert_json, one_line, prose, screen
from scenario_compiler.core.values import Value, plain, to_json
from scenario_compiler.effects import Hide
from scenario_compiler.evaluator.changes import latest
from scenario_compiler.evaluator.state import Change
from scenario_compiler.prompt.clipping import clipped_together, estimate_tokens
from scenario_compiler.prompt.excerpts import ABSENT, value_at
from scenario_compiler.prompt.sections import Prompt, joined, standing_hides

if TYPE_CHECKING:
    from scenario_compiler.text.secrets import Secrets

T = TypeVar("T")


class Past(NamedTuple):
    """A turn in the model's history."""

    tool: str
    args: dict[str, Value]
    screen: str
    changes: Told
    """What the model was told of the state, if it answered this turn."""
    observation: str = ""
    seen: bool = True
    """Whether the agent saw this very observation. If not, it may hold what a later turn must hide."""
    screen_seen: bool = True


class _System(NamedTuple):
    prompt: Prompt
    text: str
    parts: dict[str, str]


def now(episode: Episode, tool: str, args: dict[str, Value], changes: Told, text: str = "") -> Past:
    """A call made on the episode's present screen."""
    return Past(tool, args, episode.screen, changes, text, True, episode.screen == episode.shown)


def standing_hide(episode: Episode) -> Hide | None:
    if "hide" not in episode.prompts:
        episode.prompts["hide"] = Hide.all_of(standing_hides(episode.instance))
    hide: Hide | None = episode.prompts["hide"]
    return hide


def affinity(episode: Episode) -> str:
    """Episodes of one world share most of their prompt. Without a world, those of one seed do."""
    instance = episode.instance
    shared = [f"{world.name}/{world.variant}" for world in instance.worlds] or [hex(instance.seed)]
    return "/".join([instance.program.name, *shared])


def requirements(how: str, facts: Sequence[Value], never: Sequence[Value]) -> list[str]:
    lines = [prose(how)] if how.strip() else []
    lines += [f"It must state each of these: {inert_json(plain(list(facts)))}"] if facts else []
    return lines + ([f"It must not mention any of these: {inert_json(plain(list(never)))}"] if never else [])


class Dialogue:
    """The model's side of one turn. `hide` is what this turn must not show."""

    def __init__(self, episode: Episode, record: TurnRecord, hide: Hide | None) -> None:
        self.episode = episode
        self.record = record
        self.domain = episode.instance.program.domain
        self.is_prompted = episode.settings.control == "prompted"
        self.secrets: Secrets | None = hide.secrets if hide and not self.is_prompted else None
        self.told: Told = ()
        self.sent: list[Request] = []
        self._hide = hide

    def safe(self, text: str) -> str:
        return self.secrets.remove(text) if self.secrets else text

    def shows_secret(self, value: Value) -> bool:
        return bool(self.secrets and self.secrets.shown_in(value if isinstance(value, str) else inert_json(value)))

    def ask(
        self,
        tool: str,
        args: dict[str, Value],
        lines: list[str],
        guard: Callable[[Reading], T],
        grammar: Grammar = TAGS_ONLY,
        alone: bool = False,
    ) -> Asking[T]:
        """Asks for the observation of a call. `lines` are this turn's instructions, which no later turn sees.

        `alone` sends it as a first turn, with no history, for a reply that must not depend on earlier ones.
        """
        episode, record, about = self.episode, self.record, f"for `{tool}`"
        system = self._system(self._hide_in_force())
        room = room_beside(episode, about, {**system.parts, "the reminder": episode.settings.reminder})
        briefing = Briefing(episode, self._standing().prompt, room, record.changes)
        call = [args, lines]

        def send(messages: list[Message]) -> Asking[T]:
            request = Request(messages, affinity=affinity(episode))
            return ask(request, self.discreet(guard), record.exchanges, about, grammar, self.sent)

        def write(told: Told, first: int, earlier: Sequence[Past], room: int) -> list[Message]:
            if briefing.partial:
                note(record.notes, f"the model saw only part of {', '.join(map(code, sorted(briefing.partial)))}")
            current = now(episode, tool, args, told)
            withheld = self._withheld(briefing, [*earlier, current])
            return [
                {"role": "system", "content": system.text},
                *self._turns(first, earlier, current, lines + withheld, room),
            ]

        if alone:
            told = briefing.next_turn(latest(briefing.changes), call, (), 0)
            return (yield from shrinking(episode, room, partial(write, told, 1, ()), send))
        untold = [] if self.is_prompted else latest(briefing.changes[episode.told :])
        since = max(episode.notes.get("rows told", 0) - episode.forgotten, 0)
        self.told = briefing.next_turn(untold, call, episode.dialogue[episode.forgotten :], since)
        # The note stays in the history with this turn, whoever answers it in the end.
        episode.told = len(briefing.changes)
        episode.note("rows told", len(episode.dialogue))
        while earlier := episode.dialogue[episode.forgotten :]:
            messages, limit = write(self.told, episode.forgotten + 1, earlier, room), "the token budget"
            if tokens_in(messages) <= budget_of(episode):
                try:
                    return (yield from send(messages))
                except ContextOverflow:
                    limit = "the model's window"
            # Large steps, because each one costs the cached prefix.
            episode.forgotten += (len(earlier) + 1) // 2
            self.told = briefing.afresh(self.told, call, episode.dialogue[episode.forgotten :])
            record.notes.append(f"The history outgrew {limit}, so its first {episode.forgotten} turns were dropped.")
        return (yield from shrinking(episode, room, partial(write, self.told, episode.forgotten + 1, ()), send))

    def has_quoted(self, marker: str) -> bool:
        """Whether the agent or the state has one of our markers, so that an observation may rightly show it."""
        actions = (record.action or "" for record in (self.record, *self.episode.turns))
        return any(marker in action for action in actions) or marker in to_json(self.episode.state.values)

    def discreet(self, guard: Callable[[Reading], T]) -> Callable[[Reading], T]:
        """The same guard. Its reason goes back to the model, and may quote a hidden value from the reply."""

        def check(reading: Reading) -> T:
            try:
                return guard(reading)
            except Unfit as unfit:
                if self.shows_secret(str(unfit)):
                    raise type(unfit)("it did not have the form or the values that were asked for") from None
                raise

        return check

    def observation(self, past: Past) -> str:
        return past.observation if past.seen else self.safe(past.observation)

    def _hide_in_force(self) -> Hide | None:
        standing = self._standing_hide()
        return Hide.all_of([hide for hide in (standing, self._hide) if hide]) if self._is_new(standing) else standing

    def _standing_hide(self) -> Hide | None:
        return None if self.is_prompted else standing_hide(self.episode)

    def _turns(self, first: int, earlier: Sequence[Past], current: Past, lines: list[str], room: int) -> list[Message]:
        """Long texts are shortened only if the whole does not fit. With a history, it may still not."""
        hide, reminder = self._hide_in_force(), self.episode.settings.reminder
        is_standing, number = hide is self._standing_hide(), first + len(earlier)
        shown, told = self._parts(number, current, hide)
        last = [*shown, *told, *(["**For This Turn:**\n" + "\n".join(lines)] if lines else [])]

        def written(most: int | None) -> list[Message]:
            messages: list[Message] = []
            for count, past in enumerate(earlier, first):
                messages += self._past(count, past, hide, is_standing and past.seen and past.screen_seen, most)
            return messages

        def with_last(history: list[Message], parts: list[str]) -> list[Message]:
            return [*history, {"role": "user", "content": _turn_text(number, [*parts, reminder])}]

        messages = with_last(written(None), last)
        if tokens_in(messages) <= room + estimate_tokens(reminder):
            return messages
        shorter = with_last(written(room // 4), clipped_together(last, (room * 3 // 4 if earlier else room) - 10))
        if shorter != messages:
            note(self.record.notes, "the model saw long texts with a part left out")
        return shorter

    def _past(self, number: int, past: Past, hide: Hide | None, is_fixed: bool, most: int | None) -> list[Message]:
        """A turn that reads the same in every request is written once. Forks share the store, so it checks whose."""
        prompts, key = self.episode.prompts, f"turn {number} after {self.episode.forgotten}"
        if is_fixed and key in prompts and prompts[key][0] is past:
            _, shown, told, answered = prompts[key]
        else:
            (shown, told), answered = self._parts(number, past, hide), f"{HEADING}\n{inert(self.observation(past))}"
            if is_fixed:
                prompts[key] = past, shown, told, answered
        if most is not None:  # What it was told of the state stays whole: it is told each change only once.
            *shown, answered = clipped_together([*shown, answered], most)
        return [
            {"role": "user", "content": _turn_text(number, shown + told)},
            {"role": "assistant", "content": answered},
        ]

    def _is_new(self, standing: Hide | None) -> bool:
        """Whether this turn hides something that the episode's fixed prompt may hold."""
        return bool(self.secrets and self._hide and (standing is None or standing.value != self._hide.value))

    def _standing(self) -> _System:
        return self._system(self._standing_hide())

    def _system(self, hide: Hide | None) -> _System:
        prompts, is_standing = self.episode.prompts, hide is self._standing_hide()
        if is_standing and "system" in prompts:
            return cast(_System, prompts["system"])
        prompt = system_prompt(self.episode, hide.secrets if hide else None)
        sections = prompt.sections()
        system = _System(prompt, joined(sections), {f"the prompt's `{s.name}`": s.text for s in sections})
        if is_standing:
            prompts["system"] = system
        return system

    def user_message(self, number: int, past: Past, hide: Hide | None) -> str:
        shown, told = self._parts(number, past, hide)
        return _turn_text(number, shown + told)

    def _parts(self, number: int, past: Past, hide: Hide | None) -> tuple[list[str], list[str]]:
        """Those about the call, and those about the hidden state."""
        domain, parts = self.domain, []
        shows_task = domain.shows_task and (self.is_prompted or not domain.hides_task_when_enforced)
        if shows_task and (task := self.episode.instance.task_text("prompt")):
            parts.append(f"**Task Instruction:**\n{prose(hide.secrets.remove(task) if hide else task)}")
        if domain.shows_state == "always" or (domain.shows_state == "first" and number == self.episode.forgotten + 1):
            parts.append(f"**Current State:**\n{screen(past.screen if past.screen_seen else self.safe(past.screen))}")
        parts.append(f"**Action:**\n{domain.action(past.tool, past.args)}")
        return parts, told_parts(past.changes, hide.secrets if hide else None, self.is_prompted)

    def _withheld(self, briefing: Briefing, turns: Sequence[Past]) -> list[str]:
        """What the fixed prompt leaves out, but that this turn may show."""
        standing, state = self._standing_hide(), self.episode.state.values
        if standing is None or (self._hide and self._hide.value == standing.value):
            return []
        paths = [*((name,) for name in state if name not in briefing.partial), *briefing.known(turns)]
        values = [Change(path, plain(value)) for path in paths if (value := value_at(state, path)) is not ABSENT]
        held_back = [
            change
            for change in values
            if standing.secrets.shown_in(
                inert_json([change.path[1:], change.value] if change.path[1:] else change.value)
            )
        ]
        laws = [text for text in Prompt(self.episode.instance).texts() if standing.secrets.shown_in(text)]
        lines = [f"- {one_line(text)}" for text in map(self.safe, laws) if text] + change_lines(held_back, self.secrets)
        return ["The system prompt leaves out parts of these. In full:", *lines] if lines else []


def _turn_text(number: int, parts: list[str]) -> str:
    return f"### Turn {number}\n" + "\n\n".join(parts)
