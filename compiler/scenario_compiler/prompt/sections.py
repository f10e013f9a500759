"""The sections of the system prompt, from the most shared to the least."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from scenario_compiler.core.errors import EvaluationError
from scenario_compiler.core.quoting import inert_json
from scenario_compiler.core.values import Value, plain
from scenario_compiler.effects import Hide
from scenario_compiler.program.instance import Instance
from scenario_compiler.program.script_calls import example_call
from scenario_compiler.program.tools import Tool
from scenario_compiler.prompt.facts import stated
from scenario_compiler.prompt.listings import Listings
from scenario_compiler.prompt.schedules import Schedules
from scenario_compiler.prompt.tables import Table, estimate_tokens, world_tables
from scenario_compiler.prompt.templates import render, render_file
from scenario_compiler.schema.validation import JsonSchema, type_text
from scenario_compiler.syntax import nodes

if TYPE_CHECKING:
    from scenario_compiler.text.secrets import Secrets

TOKEN_BUDGET = 64_000


@dataclass(frozen=True, slots=True)
class Section:
    name: str
    text: str


def joined(sections: list[Section]) -> str:
    return "\n\n".join(section.text for section in sections)


def standing_hides(instance: Instance) -> list[Hide]:
    """Every `hide` whose value is known at reset. One that reads the state counts with its first value."""
    effects = []
    for schedule in instance.perturbs:
        written = schedule.trigger.node.get("effect")
        uses = instance.program.analysis.uses(written) if written else None
        if uses and "hide" in uses.builtins and not uses.context:
            with suppress(EvaluationError):  # Its `when` may wait for state that is not there yet.
                effects.append(schedule.trigger.effect(instance.frame(), schedule.key, 1))
    return [effect for effect in effects if isinstance(effect, Hide)]


class Prompt:
    """What the model needs when code answers, rolls the dice and keeps the secrets."""

    def __init__(self, instance: Instance, base_prompt: str | None = None, secrets: Secrets | None = None) -> None:
        self.instance = instance
        self.program = instance.program
        self.base_prompt = base_prompt
        self.secrets = secrets
        self.listings = Listings(instance)

    def sections(self) -> list[Section]:
        return _present({**self._head(), "world": self._world([]), "state": self._state()})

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
            "actions": tools and f"# Input Definitions & Action Space\n\n{tools}",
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
        return [tool for tool in self.instance.binding.tools.values() if not (tool.builtin and tool.talks)]

    def _schema(self, tool: Tool) -> JsonSchema:
        return tool.own_parameters

    def _tool(self, tool: Tool) -> dict[str, object]:
        schema = self._schema(tool)
        parameters = [
            {
                "name": name,
                "type": type_text(field, schema),
                "required": name in schema.get("required", ()),
                "description": _about(field),
            }
            for name, field in schema.get("properties", {}).items()
        ]
        returns = tool.returns and type_text(tool.returns.schema, tool.returns.schema)
        return {"name": tool.name, "description": tool.description, "parameters": parameters, "returns": returns}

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
        state = self.safe(plain(self.instance.initial)) or {}
        shown = [stated((name,), value) for name, value in state.items()]
        return {**self.laws(), "state": shown, "start": "", "persona": "", "knows": "", "bodies": []}

    def _state(self) -> str:
        parts = self._state_parts()
        return render("prompt/state", **parts) if any(parts.values()) else ""


class WholePrompt(Prompt):
    """Self-contained: all that a model needs to run the episode by itself."""

    def __init__(self, instance: Instance, base_prompt: str | None = None, token_budget: int = TOKEN_BUDGET) -> None:
        super().__init__(instance, base_prompt)
        self.token_budget = token_budget
        self.notes: list[str] = []
        """What the author should know: what the budget left out."""

    def sections(self) -> list[Section]:
        texts = {**self._head(), "world": self._world([]), "state": self._state(), "instructions": self._instructions()}
        if world := self.instance.web:
            rest = estimate_tokens("\n\n".join(texts.values())) + 40
            tables, left_out = world_tables(self.instance, world, self.token_budget - rest)
            texts["world"] = self._world(tables)
            if left_out:
                rows = ", ".join(f"{count:,} of {name}" for name, count in left_out.items())
                self.notes.append(f"to fit the budget of {self.token_budget:,} tokens, these rows are left out: {rows}")
        sections = _present(texts)
        if (size := estimate_tokens(joined(sections))) > self.token_budget:
            self.notes.append(f"the prompt has about {size:,} tokens, over the budget of {self.token_budget:,}")
        return sections

    def _tools(self) -> list[Tool]:
        return list(self.instance.binding.tools.values())

    def _schema(self, tool: Tool) -> JsonSchema:
        return tool.parameters

    def _state_parts(self) -> dict[str, Any]:
        instance, user = self.instance, self.program.user
        bodies = [
            (tool.name, self.listings.block(tool.node.body)) for tool in self._tools() if tool.node and tool.node.body
        ]
        parts = {"persona": instance.field(user, "persona"), "knows": instance.field(user, "knows"), "bodies": bodies}
        return {**super()._state_parts(), **parts, "start": instance.start}

    def _instructions(self) -> str:
        instance, schedules = self.instance, Schedules(self.instance, self.listings)
        parts = {
            "task": instance.task_text("prompt"),
            "answer": instance.task_text("answer"),
            "perturbs": schedules.describe(instance.perturbs),
            "events": schedules.describe(instance.events),
            "glossary": self.listings.entries(),
        }
        if not any(parts.values()):
            return ""
        return render("prompt/instructions", **parts, domain=self.program.domain, clash=schedules.may_clash)


def _present(texts: dict[str, str]) -> list[Section]:
    return [Section(name, text) for name, text in texts.items() if text]


def _about(field: Value) -> str:
    if not isinstance(field, dict):
        return ""
    default = f" Default: {inert_json(field['default'])}." if field.get("default") is not None else ""
    return f"{field.get('description', '')}{default}".strip()
