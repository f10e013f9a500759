"""The messages for the world model. The system prompt is fixed and the history only grows, for the prefix cache."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from scenario.errors import ContextOverflow
from scenario.models.messages import Message, Request
from scenario.runtime.episode import Episode, TurnRecord
from scenario.runtime.replies import HEADING, TAGS_ONLY, Grammar, Reading
from scenario.runtime.tries import Asking, ask
from scenario_compiler.core.errors import Unfit
from scenario_compiler.core.quoting import code, inert, inert_json, one_line, prose, screen
from scenario_compiler.core.values import Value, plain, to_json
from scenario_compiler.effects import Hide
from scenario_compiler.evaluator.state import Change
from scenario_compiler.prompt.facts import path_text, stated
from scenario_compiler.prompt.sections import Prompt, WholePrompt, joined, standing_hides

if TYPE_CHECKING:
    from scenario_compiler.text.secrets import Secrets

T = TypeVar("T")

_CHANGED = "These parts of the hidden state have new values. Take them as given:"


class Past(NamedTuple):
    """A turn in the model's history."""

    tool: str
    args: dict[str, Value]
    screen: str
    changes: Sequence[Change]
    """What the model was told had changed, if it answered this turn."""
    observation: str = ""
    seen: bool = True
    """Whether the agent saw this very observation. If not, it may hold what a later turn must hide."""
    screen_seen: bool = True


def now(episode: Episode, tool: str, args: dict[str, Value], changes: Sequence[Change], text: str = "") -> Past:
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
        self.told: Sequence[Change] = ()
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
        episode = self.episode

        def send(current: Past, first: int, earlier: Sequence[Past]) -> Asking[T]:
            request = Request(self._messages(first, earlier, current, lines), affinity=affinity(episode))
            return ask(request, self.discreet(guard), self.record.exchanges, f"for `{tool}`", grammar, self.sent)

        if alone:
            return (yield from send(now(episode, tool, args, _latest([*episode.changes, *self.record.changes])), 1, ()))
        self.told = [] if self.is_prompted else _latest([*episode.changes[episode.told :], *self.record.changes])
        # The note stays in the history with this turn, whoever answers it in the end.
        episode.told = len(episode.changes) + len(self.record.changes)
        while True:
            current, forgotten = now(episode, tool, args, self.told), episode.forgotten
            try:
                return (yield from send(current, forgotten + 1, episode.dialogue[forgotten:]))
            except ContextOverflow:
                if episode.forgotten == len(episode.dialogue):
                    raise
                self._forget_half()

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

    def _forget_half(self) -> None:
        """Large steps, because each one costs the cached prefix."""
        episode = self.episode
        episode.forgotten += (len(episode.dialogue) - episode.forgotten + 1) // 2
        # Also what is back at its first value, since a turn that is kept may say otherwise.
        initial, untold = episode.instance.initial, {change.path[0] for change in self.told}
        state = episode.state.values.items()
        self.told = [Change((name,), plain(value)) for name, value in state if name in untold or value != initial[name]]
        self.record.notes.append(
            f"The history outgrew the model's window, so its first {episode.forgotten} turns were dropped."
        )

    def _messages(self, first: int, earlier: Sequence[Past], current: Past, lines: list[str]) -> list[Message]:
        episode = self.episode
        standing = None if self.is_prompted else standing_hide(episode)
        hide = Hide.all_of([hide for hide in (standing, self._hide) if hide]) if self._is_new(standing) else standing
        messages = [{"role": "system", "content": self._system(hide, is_standing=hide is standing)}]
        for number, past in enumerate(earlier, first):
            messages += self._past(number, past, hide, is_fixed=hide is standing and past.seen and past.screen_seen)
        parts = [self.user_message(first + len(earlier), current, hide)]
        lines = lines + self._withheld(standing)
        parts += ["**For This Turn:**\n" + "\n".join(lines)] if lines else []
        return [*messages, {"role": "user", "content": "\n\n".join([*parts, episode.settings.reminder])}]

    def _past(self, number: int, past: Past, hide: Hide | None, is_fixed: bool) -> list[Message]:
        """A turn that reads the same in every request is written once. Forks share the store, so it checks whose."""
        prompts, key = self.episode.prompts, f"turn {number} after {self.episode.forgotten}"
        if is_fixed and key in prompts and prompts[key][0] is past:
            _, asked, answered = prompts[key]
        else:
            asked, answered = self.user_message(number, past, hide), f"{HEADING}\n{inert(self.observation(past))}"
            if is_fixed:
                prompts[key] = past, asked, answered
        return [{"role": "user", "content": asked}, {"role": "assistant", "content": answered}]

    def _is_new(self, standing: Hide | None) -> bool:
        """Whether this turn hides something that the episode's fixed prompt may hold."""
        return bool(self.secrets and self._hide and (standing is None or standing.value != self._hide.value))

    def _system(self, hide: Hide | None, is_standing: bool) -> str:
        episode, settings = self.episode, self.episode.settings
        if is_standing and "system" in episode.prompts:
            return str(episode.prompts["system"])
        if self.is_prompted:
            prompt: Prompt = WholePrompt(episode.instance, settings.base_prompt, settings.token_budget)
        else:
            prompt = Prompt(episode.instance, settings.base_prompt, hide.secrets if hide else None)
        text = joined(prompt.sections())
        if is_standing:
            episode.prompts["system"] = text
        return text

    def user_message(self, number: int, past: Past, hide: Hide | None) -> str:
        domain, parts = self.domain, []
        if domain.shows_task and (task := self.episode.instance.task_text("prompt")):
            parts.append(f"**Task Instruction:**\n{prose(hide.secrets.remove(task) if hide else task)}")
        if domain.shows_state == "always" or (domain.shows_state == "first" and number == self.episode.forgotten + 1):
            parts.append(f"**Current State:**\n{screen(past.screen if past.screen_seen else self.safe(past.screen))}")
        parts.append(f"**Action:**\n{domain.action(past.tool, past.args)}")
        if changes := _stated(past.changes, hide.secrets if hide else None):
            parts.append("\n".join(["**State Changes:**", _CHANGED, *changes]))
        return f"### Turn {number}\n" + "\n\n".join(parts)

    def _withheld(self, standing: Hide | None) -> list[str]:
        """What the fixed prompt leaves out, but that this turn may show."""
        if standing is None or (self._hide and self._hide.value == standing.value):
            return []
        state = {name: plain(value) for name, value in self.episode.state.values.items()}
        held_back = [
            Change((name,), value) for name, value in state.items() if standing.secrets.shown_in(inert_json(value))
        ]
        laws = [text for text in Prompt(self.episode.instance).texts() if standing.secrets.shown_in(text)]
        lines = [f"- {one_line(text)}" for text in map(self.safe, laws) if text] + _stated(held_back, self.secrets)
        return ["The system prompt leaves out parts of these. In full:", *lines] if lines else []


def _latest(changes: list[Change]) -> list[Change]:
    """The changes that no later one has overwritten."""
    kept: list[Change] = []
    written: set[tuple[str | int, ...]] = set()
    for change in reversed(changes):
        if not any(change.path[:length] in written for length in range(1, len(change.path) + 1)):
            kept.append(change)
            written.add(change.path)
    return kept[::-1]


def _stated(changes: Sequence[Change], secrets: Secrets | None) -> list[str]:
    lines = []
    for path, value, removed in changes:
        name = path_text(path)
        safe = (secrets.remove_from_value({name: value}) or {}) if secrets else {name: value}
        if name in safe:
            lines.append(f"- {code(name)} no longer exists" if removed else stated(path, safe[name]))
    return lines
