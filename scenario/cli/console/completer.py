"""Completes commands, tools, their arguments, and the values that an argument is limited to."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from prompt_toolkit.completion import CompleteEvent, Completer, Completion, PathCompleter
from prompt_toolkit.document import Document

from scenario.api.inner import episode_of
from scenario.cli.console.session import COMMANDS, Session
from scenario.cli.console.typed_calls import CALL
from scenario.core.wording import printable
from scenario_compiler.schema.validation import JsonSchema, signature, type_text

_STRING = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'""")


def _offer(typed: str, choices: Iterable[tuple[str, str]]) -> Iterator[Completion]:
    for text, about in choices:
        if text.startswith(typed):
            yield Completion(text, -len(typed), display_meta=printable(" ".join(about.split())))


def _values(schema: Any) -> list[Any]:
    if not isinstance(schema, dict):
        return []
    own = [True, False] if schema.get("type") == "boolean" else schema.get("enum", [])
    options = [value for option in schema.get("anyOf", []) for value in _values(option)]
    return [*own, *([schema["const"]] if "const" in schema else []), *options]


def _in_call(inside: str, parameters: JsonSchema) -> Iterator[Completion]:
    properties = parameters.get("properties", {})
    bare = _STRING.sub("0", inside)
    if value := re.search(r"(\w+)\s*=\s*(\"?[\w -]*)$", bare):
        choices = _values(properties.get(value[1]))
        yield from _offer(value[2], ((json.dumps(choice, ensure_ascii=False), "") for choice in choices))
        return
    name = re.search(r"(?:^|,)\s*(\w*)$", bare)
    is_nested = sum(map(bare.count, "([{")) != sum(map(bare.count, ")]}")) or re.search("[\"']", bare)
    if name and not is_nested:
        given = re.findall(r"(\w+)\s*=", bare)
        left = {key: schema for key, schema in properties.items() if key not in given}
        yield from _offer(name[1], (_argument(key, schema, parameters) for key, schema in left.items()))


def _argument(name: str, schema: Any, parameters: JsonSchema) -> tuple[str, str]:
    about = schema.get("description", "") if isinstance(schema, dict) else ""
    return f"{name if name.isidentifier() else json.dumps(name)}=", f"{type_text(schema, parameters)}  {about}"


class Completing(Completer):
    def __init__(self, session: Session) -> None:
        self.session = session

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        typed, tools = document.text_before_cursor.lstrip(), self.session.tools
        called = CALL.match(typed)
        if typed.startswith(":"):
            yield from self._command(typed, complete_event)
        elif called and called[1] in tools:
            yield from _in_call(typed[called.end() :], tools[called[1]])
        else:
            yield from _offer(typed, ((f"{name}(", signature("", schema)) for name, schema in tools.items()))

    def _command(self, typed: str, event: CompleteEvent) -> Iterable[Completion]:
        name, space, rest = typed.partition(" ")
        if not space:
            return _offer(typed, ((f":{name}", command.does) for name, command in COMMANDS.items()))
        if name == ":state":
            return _offer(rest, ((key, "") for key in episode_of(self.session.env).state.values))
        if name == ":prompt":
            return _offer(rest, ((section.name, "") for section in self.session.sections()))
        return PathCompleter(expanduser=True).get_completions(Document(rest), event) if name == ":save" else ()
