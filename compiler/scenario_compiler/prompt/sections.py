"""The sections of the system prompt, from the most shared to the least."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from scenario_compiler.analysis.domains import Format
from scenario_compiler.builtins.worlds import Withhold
from scenario_compiler.core.errors import EvaluationError
from scenario_compiler.core.quoting import inert_json
from scenario_compiler.core.values import Value, plain
from scenario_compiler.effects import Hide
from scenario_compiler.program.instance import Instance
from scenario_compiler.program.script_calls import example_call
from scenario_compiler.program.tools import Tool
from scenario_compiler.program.user import MOST_CALLS, user_flag
from scenario_compiler.prompt.clipping import estimate_tokens
from scenario_compiler.prompt.excerpts import Excerpts, Row
from scenario_compiler.prompt.facts import stated
from scenario_compiler.prompt.listings import Listings
from scenario_compiler.prompt.schedules import Schedules
from scenario_compiler.prompt.tables import Table, world_tables
from scenario_compiler.prompt.templates import render, render_file
from scenario_compiler.schema.imported import ImportedTool
from scenario_compiler.schema.validation import JsonSchema, type_text
from scenario_compiler.syntax import nodes

if TYPE_CHECKING:
    from scenario_compiler.text.secrets import Secrets

TOKEN_BUDGET = 64_000
_ACTIONS = "# Input Definitions & Action Space"
_USERS_OWN = "Only the user can call this tool: to the agent it does not exist. "
_HEADINGS = 150  # The tokens of the lines that an excerpt brings with it.


@dataclass(frozen=True, slots=True)
class Section:
    name: str
    text: str


def joined(sections: list[Section]) -> str:
    return "\n\n".join(section.text for section in sections)


def bare_prompt(domain: Format, tools: Sequence[ImportedTool]) -> str:
    """The role and the tools alone, for an environment that no scenario describes."""
    listed = [_definition(tool.name, tool.description, tool.parameters, tool.returns) for tool in tools]
    actions = [f"{_ACTIONS}\n\n{render('prompt/tools', tools=listed)}"] if listed else []
    return "\n\n".join([render_file(domain.file("role.md.j2")), *actions])


def _definition(name: str, description: str, schema: JsonSchema, returns: JsonSchema | None) -> dict[str, object]:
    parameters = [
        {
            "name": key,
            "type": type_text(field, schema),
            "required": key in schema.get("required", ()),
            "description": _about(field),
        }
        for key, field in schema.get("properties", {}).items()
    ]
    shown = None if returns is None else type_text(returns, returns)
    return {"name": name, "description": description, "parameters": parameters, "returns": shown}


def standing_hides(instance: Instance) -> list[Hide]:
    """Every `hide` whose value is known at reset. One that reads the state counts with its first value.

    What a `withhold` keeps from a search is kept from the model too, which could put it in a hit that it invents.
    """
    effects = []
    for schedule in instance.perturbs:
        written = schedule.trigger.node.get("effect")
        uses = instance.program.analysis.uses(written) if written else None
        if uses and not {"hide", "withhold"}.isdisjoint(uses.builtins) and not uses.context:
            with suppress(EvaluationError):  # Its `when` may wait for state that is not there yet.
                effects.append(schedule.trigger.effect(instance.frame(), schedule.key, 1))
    withheld = [Hide(None, effect.rows) for effect in effects if isinstance(effect, Withhold) and effect.rows]
    return [effect for effect in effects if isinstance(effect, Hide)] + withheld


class Prompt:
    """What the model needs when code answers, rolls the dice and keeps the secrets."""

    def __init__(
        self,
        instance: Instance,
        base_prompt: str | None = None,
        secrets: Secrets | None = None,
        token_budget: int = TOKEN_BUDGET,
        with_turns: bool = True,
    ) -> None:
        """`with_turns` leaves part of the budget to the turns that follow the prompt in a request."""
        self.instance = instance
        self.program = instance.program
        self.base_prompt = base_prompt
        self.secrets = secrets
        self.excerpts = Excerpts(instance)
        self.listings = Listings(instance, self.excerpts.catalog)
        self.token_budget = token_budget
        self.with_turns = with_turns
        self.notes: list[str] = []
        """What the author should know: what the budget left out."""
        self.partial: list[str] = []
        """The variables and constants that `sections` shows only in part, by `rows`."""
        self.rows: list[Row] = []
        budget = int(min(token_budget, 1 << 40))
        # A prompt that has to be cut anyway leaves the turns more than the least.
        self._most_whole = budget - min(max(budget // 8, 500), 2000) if with_turns else budget
        self._most_cut = min(budget * 3 // 4, self._most_whole) if with_turns else budget

    def sections(self) -> list[Section]:
        sections = None
        if self.excerpts.catalog.tokens(self.instance.initial) <= self._most_whole:
            sections = self._assembled()
        if sections is None or estimate_tokens(joined(sections)) > self._most_whole:
            self._abridge()
            sections = self._assembled()
        if (size := estimate_tokens(joined(sections))) > self.token_budget:
            largest = sorted(sections, key=lambda section: -len(section.text))[:3]
            sizes = ", ".join(f"`{section.name}` has {estimate_tokens(section.text):,}" for section in largest)
            self.notes.append(
                f"the prompt has about {size:,} tokens, over the budget of {self.token_budget:,}: {sizes}"
            )
        return sections

    def _assembled(self) -> list[Section]:
        self.notes = []
        if self.partial:
            counts = Counter(row.path[0] for row in self.rows if not row.is_shape)
            kept = ", ".join(f"`{name}` ({counts[name]:,} rows kept)" for name in self.partial)
            self.notes.append(f"to fit the budget of {self.token_budget:,} tokens, these are shown in part: {kept}")
        return _present(self._texts())

    def _texts(self, least: bool = False) -> dict[str, str]:
        """`least` leaves out all that can be cut."""
        return {**self._head(), "world": self._world([]), "state": self._state(least)}

    def _abridge(self) -> None:
        room = self._most_cut - estimate_tokens("\n\n".join(self._texts(least=True).values())) - _HEADINGS
        self.partial, self.rows = self.excerpts.excerpt(self.values(), self.excerpts.of_task(), (), room)

    def values(self) -> dict[str, Value]:
        """All that the prompt would show, by name, if it had the room."""
        return self.instance.initial

    def _lines(self, values: dict[str, Value]) -> list[str]:
        whole = self.safe({name: plain(value) for name, value in values.items() if name not in self.partial}) or {}
        rows = sorted((row for row in self.rows if row.path[0] in values), key=lambda row: str(row.path[0]))
        lines = [stated((name,), value) for name, value in whole.items()]
        return lines + [line for row in rows if (line := row.line(self.secrets))]

    def safe(self, value: Value) -> Any:
        return self.secrets.remove_from_value(value) if self.secrets else value

    def _head(self) -> dict[str, str]:
        role, tools = self._shared()
        examples = list(self._examples())
        shown = render("prompt/demonstrations", examples=examples) if examples else ""
        if self.base_prompt is not None:
            # One pass, so that a tool's description cannot hold a slot, and other braces stay as they are.
            slots = {"tool_definitions": tools, "demonstrations": shown}
            return {
                "role": re.sub(
                    r"\{(tool_definitions|demonstrations)\}", lambda slot: slots[slot[1]], self.base_prompt
                ).strip()
            }
        return {
            "role": role,
            "actions": tools and f"{_ACTIONS}\n\n{tools}",
            "examples": shown and f"# Few-shot Examples\n\n{shown}",
        }

    def _shared(self) -> tuple[str, str]:
        """The role and the tools, which no seed changes."""
        rendered = self.instance.binding.rendered
        if type(self) not in rendered:
            tools = render("prompt/tools", tools=list(map(self._tool, self._tools())))
            rendered[type(self)] = render_file(self.program.domain.file("role.md.j2")), tools
        return rendered[type(self)]

    def _tools(self) -> list[Tool]:
        """The user is played apart, so the model never meets `say`."""
        return [tool for tool in self.instance.binding.all_tools.values() if not (tool.builtin and tool.talks)]

    def _schema(self, tool: Tool) -> JsonSchema:
        return tool.own_parameters

    def _tool(self, tool: Tool) -> dict[str, object]:
        note = _USERS_OWN if tool.name in self.instance.binding.user_tools else ""
        description = "\n\n".join(filter(None, [f"{note}{tool.description}", *_habits(tool)]))
        return _definition(tool.name, description, self._schema(tool), tool.returns.schema if tool.returns else None)

    def _examples(self) -> Iterator[dict[str, str]]:
        for example in self.program.analysis.each(nodes.Example):
            tool, args = example_call(example, self.instance)
            observation = example.get("observation")
            assert observation
            text = self.instance.text(observation, "example", observation.span.text)
            if not (self.secrets and self.secrets.shown_in(inert_json(args))):
                yield {"tool": tool, "action": self.program.domain.action(tool, args), "observation": self.safe(text)}

    def _world(self, tables: list[Table]) -> str:
        world = self.instance.web
        lore = self.safe(world.lore) if world else ""
        return render("prompt/world", lore=lore, tables=tables) if lore or tables else ""

    def laws(self) -> dict[str, Any]:
        rules = [
            self.instance.text(rule.text, "rule", rule.text.span.text)
            for rule in self.program.analysis.each(nodes.Rule)
        ]
        invariants = [self.listings.expression(check.node) for check in self.program.invariants]
        return {
            "about": self.safe(self.instance.field(self.program.header, "about")),
            "rules": list(filter(None, map(self.safe, rules))),
            "invariants": [text for text in invariants if self.safe(text) == text],
        }

    def texts(self) -> list[str]:
        """The author's words to the model about how things are."""
        laws, world = self.laws(), self.instance.web
        return [self.safe(world.lore) if world else "", laws["about"], *laws["rules"]]

    def _state_parts(self) -> dict[str, Any]:
        return {**self.laws(), "start": "", "persona": "", "knows": "", "bodies": [], "screens": [], **self._shell()}

    def _shell(self) -> dict[str, Any]:
        shell = self.instance.shell
        if shell is None:
            return {}
        facts: dict[str, Value] = {"user": shell.user, "host": shell.host, "first folder": shell.cwd}
        facts["variables"] = shell.env or None
        facts |= {"time at the start": str(datetime.fromtimestamp(shell.epoch, UTC)), "bytes of disk": shell.disk}
        lines = [f"- {name}: {inert_json(value)}" for name, value in self.safe(facts).items() if value is not None]
        return {"shell": lines}

    def _state(self, least: bool) -> str:
        parts = {**self._state_parts(), "state": [] if least else self._lines(self.instance.initial)}
        return (
            render("prompt/state", **parts, partial=self.partial, with_turns=self.with_turns)
            if any(parts.values())
            else ""
        )


class WholePrompt(Prompt):
    """Self-contained: all that a model needs to run the episode by itself."""

    def __init__(
        self,
        instance: Instance,
        base_prompt: str | None = None,
        token_budget: int = TOKEN_BUDGET,
        with_turns: bool = False,
    ) -> None:
        super().__init__(instance, base_prompt, None, token_budget, with_turns)

    def _texts(self, least: bool = False) -> dict[str, str]:
        texts = {**super()._texts(least), "instructions": self._instructions(least)}
        if world := self.instance.web:
            rest = estimate_tokens("\n\n".join(texts.values())) + 40
            tables, left_out = world_tables(self.instance, world, 0 if least else self._most_whole - rest)
            if left_out and not least:
                if self._most_cut < self._most_whole:
                    tables, left_out = world_tables(self.instance, world, self._most_cut - rest)
                rows = ", ".join(f"{count:,} of {name}" for name, count in left_out.items())
                self.notes.append(f"to fit the budget of {self.token_budget:,} tokens, these rows are left out: {rows}")
            texts["world"] = self._world(tables)
        return texts

    def values(self) -> dict[str, Value]:
        return {**self.instance.initial, **self.listings.constants}

    def _tools(self) -> list[Tool]:
        return list(self.instance.binding.all_tools.values())

    def _schema(self, tool: Tool) -> JsonSchema:
        return tool.parameters

    def _state_parts(self) -> dict[str, Any]:
        instance, user = self.instance, self.program.user
        bodies = [(tool.name, self.listings.block(tool.code.body)) for tool in self._tools() if tool.code]
        parts = {"persona": instance.field(user, "persona"), "knows": instance.field(user, "knows"), "bodies": bodies}
        return {**super()._state_parts(), **parts, **self._users_ways(), "start": instance.start, **self._screens()}

    def _shell(self) -> dict[str, Any]:
        programs = self.program.analysis.programs
        commands = [(name, self.listings.block(command.body)) for name, command in programs.items() if command]
        return {**super()._shell(), "commands": commands, "has_programs": bool(programs)} if self.instance.shell else {}

    def _screens(self) -> dict[str, Any]:
        screens = self.program.screens.values()
        return {
            "screens": [(it.name, self.listings.block(it.node.body, it.node.entries)) for it in screens],
            "screen_words": {word for it in screens for word in it.words},
        }

    def _users_ways(self) -> dict[str, Any]:
        instance, user = self.instance, self.program.user
        sees = user.get("sees") if user else None
        return {
            "sees": self.listings.expression(sees) if sees else "",
            "user_tools": list(instance.binding.user_tools),
            "most_calls": MOST_CALLS if instance.binding.user_tools else 0,
            **{flag: user_flag(instance, flag) for flag in ("opens", "ends")},
        }

    def _instructions(self, least: bool) -> str:
        instance, schedules = self.instance, Schedules(self.instance, self.listings)
        parts = {
            "task": instance.task_text("prompt"),
            "answer": instance.task_text("answer"),
            "perturbs": schedules.describe(instance.perturbs),
            "events": schedules.describe(instance.events),
            "glossary": self._glossary(least),
        }
        if not any(parts.values()):
            return ""
        return render("prompt/instructions", **parts, domain=self.program.domain, clash=schedules.may_clash)

    def _glossary(self, least: bool) -> list[str]:
        if not least and not self.partial:
            return self.listings.entries()
        return self.listings.entries(with_constants=False) + ([] if least else self._lines(self.listings.constants))


def _present(texts: dict[str, str]) -> list[Section]:
    return [Section(name, text) for name, text in texts.items() if text]


def _habits(tool: Tool) -> Iterator[str]:
    if tool.read_only and not tool.code and not tool.builtin:  # A body, or the domain's role, already shows it.
        yield "It only reads, so a call changes nothing."
    if tool.argument_rule == "strict":
        yield "It refuses an argument of the wrong type."
    elif tool.argument_rule == "unchecked":
        yield "It runs on any arguments, without validating them."


def _about(field: Value) -> str:
    if not isinstance(field, dict):
        return ""
    default = f" Default: {inert_json(field['default'])}." if field.get("default") is not None else ""
    return f"{field.get('description', '')}{default}".strip()
