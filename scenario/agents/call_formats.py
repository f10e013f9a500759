"""The ways in which chat templates write a tool call. Each reads a whole call or raises `ValueError`: none repairs."""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from scenario.runtime.actions import Malformed, name_and_arguments
from scenario_compiler.core.json_text import parse_json
from scenario_compiler.schema.validation import JsonSchema, Validator, json_type

_NAME = r"[\w.:/-]{1,200}"
_KEY = r"[^\s<>=,:(){}\[\]'\"]{1,200}"
_STRING = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+\'"""
_CONSTANTS = {"true": True, "True": True, "false": False, "False": False, "null": None, "None": None}
_SPACE = re.compile(r"\s*")
_DECODER = json.JSONDecoder()


class Call(NamedTuple):
    name: str
    arguments: object


class Cursor:
    """A place in a policy's text. It passes over white space before whatever it reads."""

    def __init__(self, text: str, at: int, schemas: Mapping[str, JsonSchema]) -> None:
        self.text, self.at, self.schemas = text, at, schemas

    def _next(self) -> int:
        space = _SPACE.match(self.text, self.at)
        return space.end() if space else self.at

    def skip(self, pattern: str) -> re.Match[str] | None:
        if found := re.compile(pattern, re.DOTALL).match(self.text, self._next()):
            self.at = found.end()
        return found

    def take(self, pattern: str) -> re.Match[str]:
        if not (found := self.skip(pattern)):
            raise ValueError(f"expected {pattern}")
        return found

    def json(self) -> Any:
        start = self._next()
        self.at = _DECODER.raw_decode(self.text, start)[1]
        return parse_json(self.text[start : self.at])

    def items(self, end: str) -> Iterator[None]:
        """Stops before each item of a list that has commas between them."""
        while not self.skip(end):
            yield
            self.take(f",|(?={end})")

    def literal(self) -> Any:
        """A value as JSON, Python or Gemma spells it."""
        if found := self.skip(r'<\|"\|>(.*?)<\|"\|>'):
            return found[1]
        if found := self.skip(_STRING):
            return _unquoted(found[0])
        if found := self.skip(r"[\[(]"):
            return [self.literal() for _ in self.items(r"\]" if found[0] == "[" else r"\)")]
        if self.skip(r"\{"):
            return self.record(":", r"\}")
        return _CONSTANTS[found[0]] if (found := self.skip("|".join(_CONSTANTS))) else self.json()

    def record(self, separator: str, end: str) -> dict[str, Any]:
        return _record([self._field(separator) for _ in self.items(end)])

    def _field(self, separator: str) -> tuple[str, Any]:
        key = found[0] if (found := self.skip(_KEY)) else self.literal()
        self.take(separator)
        return key, self.literal()

    def typed(self, tool: str, argument: str, text: str) -> Any:
        """An XML argument has no quotes, so only its schema can tell the number 7 from the text "7"."""
        allowed = Validator(self.schemas.get(tool, {})).types_of(argument)
        if allowed <= {"string"}:
            return text
        inner = Cursor(text, 0, {})
        try:
            value = inner.literal()
            inner.take(r"\Z")
        except ValueError:
            return text
        kind = json_type(value)
        fits = kind in allowed or (kind == "integer" and "number" in allowed)
        return value if kind != "string" and (fits or "string" not in allowed) else text


def _unquoted(string: str) -> Any:
    try:
        return json.loads(string, strict=False)
    except ValueError:
        try:
            return ast.literal_eval(string.replace("\n", "\\n"))
        except SyntaxError:
            raise ValueError("not a string") from None


def _record(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    if not all(isinstance(key, str) for key, _ in fields) or len(dict(fields)) < len(fields):
        raise ValueError("a key is not text, or is there twice")
    return dict(fields)


def _until(end: str, other: str) -> str:
    """Unquoted text. If `other` comes first, `end` was left out, and the text must not swallow what follows."""
    return f"((?:(?!{end}|{other}).)*+){end}"


def _json_calls(cursor: Cursor) -> list[Call]:
    calls = []
    for given in value if isinstance(value := cursor.json(), list) and value else [value]:
        if isinstance(given, dict) and "parameters" in given:
            given = {"arguments": given["parameters"], **given}
        try:
            calls.append(Call(*name_and_arguments(given)))
        except Malformed as error:
            raise ValueError(str(error)) from None
    return calls


def _python_calls(cursor: Cursor) -> list[Call]:
    def one() -> Call:
        return Call(cursor.take(rf"({_NAME})\(")[1], cursor.record("=", r"\)"))

    return [one() for _ in cursor.items(r"\]")] if cursor.skip(r"\[") else [one()]


def untagged(cursor: Cursor, end: str = r"\Z") -> list[Call]:
    """JSON or Python calls, up to `end`. Llama writes them with no tag at all."""
    calls: list[Call] = []
    while not calls or not cursor.skip(end):
        calls += (_json_calls if cursor.skip(r"(?=\[?\s*\{)") else _python_calls)(cursor)
        cursor.skip(";")
    return calls


def _function(cursor: Cursor) -> list[Call]:
    """Qwen3-Coder and Qwen3.5. Llama 3.1 puts JSON in the same tag."""
    name = cursor.take(f"<function=({_NAME})>")[1]
    if cursor.skip(r"(?=\{)"):
        arguments = cursor.json()
    else:
        fields = []
        while found := cursor.skip(r"<parameter=([^<>\n]+)>" + _until("</parameter>", "<(?:parameter|function)=")):
            fields.append((found[1], cursor.typed(name, found[1], found[2].removeprefix("\n").removesuffix("\n"))))
        arguments = _record(fields)
    cursor.take("</function>")
    return [Call(name, arguments)]


def _glm(cursor: Cursor) -> list[Call]:
    name, fields = cursor.take(_NAME)[0], []
    while found := cursor.skip(r"<arg_key>([^<>\n]+)</arg_key>\s*<arg_value>" + _until("</arg_value>", "<arg_key>")):
        fields.append((found[1], cursor.typed(name, found[1], found[2])))
    return [Call(name, _record(fields))]


def _tool_call(cursor: Cursor) -> list[Call]:
    cursor.take("<(?:seed:)?tool_call>")
    read = _function if cursor.skip("(?=<)") else _json_calls if cursor.skip(r"(?=[{\[])") else _glm
    calls = read(cursor)
    cursor.take("</(?:seed:)?tool_call>")
    return calls


def _mistral(cursor: Cursor) -> list[Call]:
    named = cursor.take(rf"\[TOOL_CALLS\](?:\s*({_NAME})(?:\[CALL_ID\]\w+)?(?:\[ARGS\])?)?")[1]
    return [Call(named, cursor.json())] if named else _json_calls(cursor)


def _deepseek(cursor: Cursor) -> Call:
    name = cursor.take(f"<｜tool▁call▁begin｜>(?:function<｜tool▁sep｜>(?=\\w))?({_NAME})")[1]
    cursor.take("<｜tool▁sep｜>|```json")
    call = Call(name, cursor.json())
    cursor.take("(?:```)?<｜tool▁call▁end｜>")
    return call


def _dsml(cursor: Cursor) -> Call:
    name, fields = cursor.take(f'<｜DSML｜ ?invoke name="({_NAME})">')[1], []
    value = _until("</｜DSML｜ ?parameter>", "<｜DSML｜")
    while found := cursor.skip(f'<｜DSML｜ ?parameter name="([^"]+)" string="(true|false)">{value}'):
        fields.append((found[1], found[3] if found[2] == "true" else parse_json(found[3])))
    cursor.take("</｜DSML｜ ?invoke>")
    return Call(name, _record(fields))


def _harmony(cursor: Cursor) -> list[Call]:
    header = rf"(?:<\|channel\|>\w+ )?to=functions\.({_NAME})\s*(?:<\|channel\|>\w+\s*)?(?:<\|constrain\|>)?(?:json)?"
    name = cursor.take(rf"(?:<\|end\|>)?(?:<\|start\|>assistant ?)?{header}<\|message\|>")[1]
    call = Call(name, cursor.json())
    cursor.take(r"<\|call\|>|\Z")
    return [call]


def _gemma(cursor: Cursor) -> list[Call]:
    call = Call(cursor.take(rf"<\|tool_call>call:({_NAME})\{{")[1], cursor.record(":", r"\}"))
    cursor.take(r"<tool_call\|>")
    return [call]


class Format(NamedTuple):
    start: str
    """Where a call begins, as a pattern with no group."""
    read: Callable[[Cursor], list[Call]]
    ends_thinking: bool = False


def _section(start: str, end: str, one: Callable[[Cursor], Call] | None = None) -> Format:
    def read(cursor: Cursor) -> list[Call]:
        cursor.take(start)
        if one is None:
            return untagged(cursor, end)
        calls = [one(cursor)]
        while not cursor.skip(end):
            calls.append(one(cursor))
        return calls

    return Format(start, read)


FORMATS = [
    Format("<(?:seed:)?tool_call>", _tool_call),
    Format("<function=", _function),
    Format(r"\[TOOL_CALLS\]", _mistral),
    Format(r"<\|tool_call>", _gemma),
    Format(r"(?:<\|end\|>)?(?:<\|start\|>assistant ?)?(?:<\|channel\|>\w+ )?to=functions\.", _harmony, True),
    _section(r"<\|python_tag\|>", r"\Z"),
    _section(r"<\|python_start\|>", r"<\|python_end\|>"),
    _section(r"<\|tool_call_start\|>", r"<\|tool_call_end\|>"),
    _section("<function_calls>", "</function_calls>"),
    _section("<｜tool▁calls▁begin｜>", "<｜tool▁calls▁end｜>", _deepseek),
    _section("<｜DSML｜ ?(?:function_|tool_)?calls>", "</｜DSML｜ ?(?:function_|tool_)?calls>", _dsml),
]
