"""Decides whether a model's reply may be an observation."""

from __future__ import annotations

import re
from collections.abc import Sequence

from scenario.runtime.replies import Reading, json_in, observation_in
from scenario.runtime.turn import Turn
from scenario.runtime.voices import check_own_voice, is_agents
from scenario_compiler.core.errors import Unfit
from scenario_compiler.core.json_text import parse_json
from scenario_compiler.core.quoting import unfenced
from scenario_compiler.core.values import Value, preview, to_json
from scenario_compiler.effects.base import parsed
from scenario_compiler.effects.calls import Reply
from scenario_compiler.schema.validation import JsonSchema, Validator
from scenario_compiler.text.hits import parse_hits
from scenario_compiler.text.mentions import mentions

_OPENS_RECORD = re.compile(r"""(?:\[\s*)?\{\s*(?:["'}]|\w+\s*:|\Z)""")
_ERROR = {
    "type": "object",
    "properties": {"error": {"type": "string"}},
    "required": ["error"],
    "additionalProperties": False,
}


def check_mentions(text: str, facts: Sequence[Value], never: Sequence[Value]) -> None:
    if missing := [fact for fact in facts if not _states(text, fact)]:
        raise Unfit(f"it did not mention {', '.join(preview(fact, 200) for fact in missing)}")
    if any(mentions(text, value) for value in never):
        raise Unfit("it mentioned something that it must never mention")


def _states(text: str, fact: Value) -> bool:
    return mentions(text, fact) or (isinstance(fact, str) and not any(map(str.isalnum, fact)) and fact in text)


def _names_text(schema: JsonSchema) -> bool:
    """A schema that names no type at all takes any string, but its author did not mean one."""
    options = [option for key in ("anyOf", "oneOf") for option in schema.get(key, ()) if isinstance(option, dict)]
    return "string" in schema.get("type", ()) or any(map(_names_text, options))


class Guard:
    """The guard for one call."""

    def __init__(
        self, turn: Turn, facts: Sequence[Value] = (), never: Sequence[Value] = (), may_fail: bool = True
    ) -> None:
        self.tool = turn.tool
        self.call = turn.call
        self.dialogue = turn.dialogue
        self.tools = turn.episode.instance.binding.tools
        self.facts = facts
        self.never = never
        self.may_fail = may_fail  # False once the tool's body has settled that the call worked.
        returns = turn.tool.returns
        self.type: Validator | None = returns if returns and returns.schema.get("type") != "string" else None

    @property
    def schema(self) -> JsonSchema | None:
        """What an engine may hold a later try to. Imported schemas use more than engines can compile."""
        if self.type is None or self.tool.node is None:
            return None
        return {"anyOf": [self.type.schema, _ERROR]} if self.may_fail else self.type.schema

    def __call__(self, reading: Reading) -> Reply:
        returns = None if self._is_text(reading) or self._is_allowed_text(reading) else self.type
        reply = self._typed(reading, returns) if returns else self._untyped(reading)
        check_mentions(reply.text, () if reply.failed else self.facts, self.never)
        return reply

    def _is_text(self, reading: Reading) -> bool:
        """Whether it is the text part of an MCP result. What sets out to be a record is held to the output schema."""
        if not self.tool.may_answer_in_text or self.type is None:
            return False
        text = unfenced(reading.text.strip()).lstrip()
        value, fields = parsed(text), list(self.type.schema.get("properties", ()))
        if isinstance(value, list):  # A server wraps a list in a record of one field, for the structured part alone.
            return len(fields) == 1 and self.type.complaint({fields[0]: value}) is None
        return not _OPENS_RECORD.match(text)

    def _is_allowed_text(self, reading: Reading) -> bool:
        """Whether it is text, where text is one of the type's alternatives. A string is shown with no quotes."""
        text = unfenced(reading.text.strip()).lstrip()
        if self.type is None or not _names_text(self.type.schema) or self.type.complaint(text):
            return False
        try:
            value = parse_json(text)
        except ValueError:
            return not _OPENS_RECORD.match(text)
        return not isinstance(value, dict | list) and self.type.complaint(value) is not None

    def _typed(self, reading: Reading, returns: Validator) -> Reply:
        value = json_in(reading)
        self._check_not_action(value)
        complaint = returns.complaint(value)
        if complaint and not self._is_error(value):
            raise Unfit(f"it did not fit the type that the tool returns: {complaint}")
        return Reply(to_json(value), failed=complaint is not None, source="model")

    def _check_not_action(self, value: Value) -> None:
        if not isinstance(value, dict):
            return
        declared = self.type.schema.get("properties", ()) if self.type else ()
        is_call = value.keys() == {"name", "arguments"} and "arguments" not in declared
        if is_call or (self.call.domain.has_screen and "action_type" in value):
            raise Unfit("it was an action, but you are the environment: write what the agent sees")

    def _check_not_agent(self, text: str) -> None:
        call, command = self.call, None
        if call.tool in call.domain.shell_tools:
            command = next((value.strip() for value in call.args.values() if isinstance(value, str)), "")
        if is_agents(text, call.tool, command, self.tools) and not self._is_given(text.strip().partition("\n")[0]):
            raise Unfit("it was the agent's plan or next step, but you are the environment: write what the call shows")

    def _is_given(self, text: str) -> bool:
        """Whether the model had these words from the author, the state or the agent."""
        spelled = to_json(text)[1:-1]
        return spelled in to_json(list(self.facts)) or self.dialogue.has_quoted(spelled)

    def _is_error(self, value: Value) -> bool:
        return self.may_fail and isinstance(value, dict) and bool(value.get("error"))

    def _untyped(self, reading: Reading) -> Reply:
        call = self.call
        is_unmistakable = self.tool.extends_builtin and call.domain.is_unmistakable(call.tool, reading.text)
        text = reading.text if is_unmistakable else observation_in(reading, may_be_empty=True)
        if not text and call.tool in call.domain.shell_tools:
            return Reply(call.domain.silence(call.tool, call.args, call.screen), source="model")
        check_own_voice(text, self._is_given)
        self._check_not_agent(text)
        value = parsed(unfenced(text))
        self._check_not_action(value)
        if value is not None and not call.domain.has_screen:
            text = unfenced(text)
        if self.tool.returns and self._is_error(value):
            return Reply(text, failed=True, source="model")
        if self.tool.returns and not self.type and (complaint := self.tool.returns.complaint(text := text.strip())):
            raise Unfit(f"it did not fit the type that the tool returns: {complaint}")
        return Reply(call.domain.tidy(call.tool, call.args, text, call.screen), source="model")


def readable(reading: Reading, may_be_empty: bool) -> str:
    """The baseline's only guard: it corrects nothing, but thinking must not reach the agent."""
    if (reading.tagged and may_be_empty) or parsed(unfenced(reading.text)) is not None or parse_hits(reading.text):
        return reading.text
    return observation_in(reading)
