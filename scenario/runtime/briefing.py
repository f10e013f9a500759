"""What a turn's message tells the world model about the state: what has changed, and the rows that it has not seen."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeAlias

from scenario.runtime.episode import Episode
from scenario_compiler.core.quoting import code
from scenario_compiler.core.values import Value, plain
from scenario_compiler.evaluator.state import Change, Path
from scenario_compiler.prompt.catalog import names_in
from scenario_compiler.prompt.clipping import estimate_tokens
from scenario_compiler.prompt.excerpts import ABSENT, Row, cost, value_at
from scenario_compiler.prompt.facts import path_text, stated
from scenario_compiler.prompt.sections import Prompt, WholePrompt

if TYPE_CHECKING:
    from scenario.runtime.dialogue import Past
    from scenario_compiler.text.secrets import Secrets

Told: TypeAlias = Sequence[Change | Row]

_CHANGED = "These parts of the hidden state have new values. Take them as given:"
_ROWS = "The hidden state is too large to show whole. These parts of it matter now, and outrank what was said before:"
_FIRST_ROWS = "The hidden state is too large to show whole. These parts of it matter now. Before the first turn:"
_MOST_TURNS = 50  # How far back a turn may have named a row.


def system_prompt(episode: Episode, secrets: Secrets | None) -> Prompt:
    """What the model is told under the episode's control mode."""
    settings = episode.settings
    if settings.control == "prompted":
        return WholePrompt(episode.instance, settings.base_prompt, settings.token_budget, with_turns=True)
    return Prompt(episode.instance, settings.base_prompt, secrets, settings.token_budget)


def clues_in(turns: Sequence[Past]) -> list[set[str]]:
    """The names in some turns, the latest first."""
    return [names_in(past.args, past.observation) for past in reversed(turns[-_MOST_TURNS:])]


def change_lines(changes: Sequence[Change], secrets: Secrets | None) -> list[str]:
    lines = []
    for path, value, removed in changes:
        name = path_text(path)
        safe = (secrets.remove_from_value({name: value}) or {}) if secrets else {name: value}
        if name in safe and removed:
            moved = ", and the items after it have moved up by one" if isinstance(path[-1], int) else ""
            lines.append(f"- {code(name)} " + (f"was removed{moved}" if moved else "no longer exists"))
        elif name in safe:
            lines.append(stated(path, safe[name]))
    return lines


def told_parts(told: Told, secrets: Secrets | None, is_prompted: bool) -> list[str]:
    changes = change_lines([item for item in told if isinstance(item, Change)], secrets)
    rows = [item for item in told if isinstance(item, Row)]
    lines = [line for row in rows if (line := row.line(secrets))]
    are_first = is_prompted and not any(row.is_shape for row in rows)
    parts = [["**State Changes:**", _CHANGED, *changes]] if changes else []
    parts += [["**Part of the State:**", _FIRST_ROWS if are_first else _ROWS, *lines]] if lines else []
    return ["\n".join(part) for part in parts]


class Briefing:
    """`prompt` is the episode's system prompt, and `room` is the tokens that it leaves for the turns."""

    def __init__(self, episode: Episode, prompt: Prompt, room: int, changes: Sequence[Change]) -> None:
        self.episode = episode
        self.prompt = prompt
        self.room = room
        self.changes = [*episode.changes, *changes]
        self.partial: set[str] = {*prompt.partial, *episode.notes.get("shown in part", ())}

    def known(self, history: Sequence[Past]) -> dict[Path, Value]:
        """The rows that the system prompt and these turns show."""
        rows = {row.path: row.value for row in self.prompt.rows if not row.is_shape}
        for row in (item for past in history for item in past.changes if isinstance(item, Row)):
            if row.is_shape:
                rows = {path: value for path, value in rows.items() if path[0] != row.path[0]}
            else:
                rows[row.path] = row.value
        return rows

    def next_turn(self, changes: Sequence[Change], call: Value, history: Sequence[Past], since: int) -> Told:
        """The model has been given the rows that the turns before `since` name."""
        return self._told(changes, set(), call, history, history[since:])

    def afresh(self, untold: Told, call: Value, history: Sequence[Past]) -> Told:
        """For a model that has lost all but `history`."""
        episode = self.episode
        # Also what is back at its first value, since a turn that is kept may say otherwise.
        names, initial = {item.path[0] for item in untold if isinstance(item, Change)}, episode.instance.initial
        outlined = {str(change.path[0]) for change in self.changes} & self.partial
        changes = [
            Change((name,), plain(value))
            for name, value in episode.state.values.items()
            if name not in self.partial and (name in names or value != initial[name])
        ]
        return self._told(changes, outlined, call, history, episode.dialogue)

    def _told(
        self, changes: Sequence[Change], outlined: set[str], call: Value, history: Sequence[Past], named: Sequence[Past]
    ) -> Told:
        """The variables in `outlined` are stated anew, by their shape and some rows, and not by their changes."""
        episode, excerpts = self.episode, self.prompt.excerpts
        if more := self._too_large(changes):
            self.partial |= more
            episode.note("shown in part", frozenset(self.partial))
            outlined, named = outlined | more, episode.dialogue
        if not self.partial:
            return changes
        changes = [change for change in changes if change.path[0] not in outlined]
        changed = [*(change for change in self.changes if change.path[0] in outlined), *changes]
        # A prompted model keeps the state by itself, so it is given a row once, and as it was at first.
        is_first = episode.settings.control == "prompted" and not outlined
        values = {**self.prompt.values(), **({} if is_first else episode.state.values)}
        values = {name: value for name, value in values.items() if name in self.partial}
        known = self.known(history)
        # A row that the model has seen must not outlive a change that it is not told.
        stale = [path for path in list(known) if path[0] in outlined and value_at(values, path) != known.pop(path)]
        gone = [path for path in stale if isinstance(path[-1], str) and value_at(values, path) is ABSENT]
        shapes = excerpts.shapes({name: value for name, value in values.items() if name in outlined}, is_anew=True)
        clues = [names_in(call), *(excerpts.of_task() if outlined else ()), *clues_in(named)]
        rows = excerpts.rows(
            values,
            clues,
            [*(change.path for change in changed), *stale],
            self.room // 3 - cost(shapes),
            lambda path, value: path in known and (is_first or known[path] == value),
        )
        return [*changes, *(Change(path, None, True) for path in gone), *shapes, *rows]

    def _too_large(self, changes: Sequence[Change]) -> set[str]:
        """The variables whose changes would take more than their share of the room."""
        sizes: dict[str, int] = {}
        for change in changes:
            name = str(change.path[0])
            if sizes.get(name, 0) <= self.room:
                sizes[name] = sizes.get(name, 0) + estimate_tokens(change_lines([change], None)[0])
        large = set()
        while sum(sizes.values()) > self.room // 2:
            large.add(name := max(sizes, key=sizes.__getitem__))
            del sizes[name]
        return large
