"""YAML files, by the rules of YAML 1.2: `NO`, `12:30` and `007` are text.

Values are built from the parser's events, so that depth and aliases are counted before they cost anything.
libyaml is over ten times as fast as ruamel.yaml, but has the syntax of YAML 1.1. So it reads a file first, and
ruamel.yaml reads those that it refuses or would read another way.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import yaml

from scenario_compiler.core import limits
from scenario_compiler.core.json_text import MAX_ITEMS, TOO_DEEP, TOO_MANY, parse_float, parse_integer
from scenario_compiler.core.values import Date, Value
from scenario_compiler.data.encodings import BadData
from scenario_compiler.text.dates import read_iso_date

_STANDARD_TAG = "tag:yaml.org,2002:"
_KNOWN_TAGS = {"str", "int", "float", "bool", "null", "timestamp", "map", "seq"}
_DIFFERS_IN_1_1 = re.compile(r"[\[{,]\s*+:\S")  # `[:a]`


def _date(text: str) -> Date:
    if not read_iso_date(text):
        raise ValueError(f"{text} is not a day of the calendar; put it in quotes if it is text")
    return Date(text)


_SCALARS: list[tuple[re.Pattern[str], Callable[[str], Value]]] = [
    (re.compile("|~|null|Null|NULL"), lambda text: None),
    (re.compile("true|True|TRUE|false|False|FALSE"), lambda text: text[0] in "tT"),
    (re.compile("[-+]?(?:0|[1-9][0-9]*(?:_[0-9]{3})*)"), parse_integer),
    (re.compile("0x[0-9a-fA-F]{1,64}|0o[0-7]{1,64}"), lambda text: int(text, 0)),
    (re.compile(r"[-+]?(?:(?:0|[1-9][0-9]*)(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"), parse_float),
    (re.compile(r"[-+]?\.(?:inf|Inf|INF|nan|NaN|NAN)"), lambda text: parse_float(text.replace(".", ""))),
    (re.compile("[0-9]{4}-[0-9]{2}-[0-9]{2}"), _date),
]
_ANY_SCALAR = re.compile("|".join(f"({pattern.pattern})" for pattern, _ in _SCALARS))


def read_yaml(text: str) -> Value:
    if not _DIFFERS_IN_1_1.search(text):
        with suppress(yaml.YAMLError, UnicodeError):
            return _built(yaml.parse(text, yaml.CBaseLoader), yaml.events)
    from ruamel.yaml import YAML, events
    from ruamel.yaml.error import MarkedYAMLError, YAMLError

    try:
        return _built(YAML(typ="safe", pure=True).parse(text), events)
    except MarkedYAMLError as error:
        place = f"line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise BadData(place, f"it is not YAML ({error.problem})", _hint(text, error)) from None
    except (YAMLError, AssertionError) as error:  # The parser asserts on a `%YAML` version that it does not know.
        raise BadData("", f"it is not YAML ({str(error).splitlines()[0]})") from None


def _built(stream: Iterator[Any], events: Any) -> Value:
    builder = _Builder(stream, events)
    try:
        return builder.document()
    except (ValueError, OverflowError) as error:
        raise BadData(f"line {builder.line}", str(error)) from None


def _hint(text: str, error: Any) -> str | None:
    end = error.problem_mark.index + 1 if error.problem_mark else 0
    odd = any(space in text[max(0, end - 200) : end] for space in "\t\xa0")
    return "there is a tab or a no-break space near here, where YAML needs plain spaces" if odd else None


class _Builder:
    def __init__(self, stream: Iterator[Any], events: Any) -> None:
        self.stream = stream
        self.events = events  # The parser's module of event classes.
        self.line = 1
        self.items = self.chars = self.deepest = 0
        self.anchors: dict[str, tuple[Value, int, int, int]] = {}  # With its items, characters and depth.

    def document(self) -> Value:
        found: list[Value] = []
        for event in self.stream:
            if isinstance(event, self.events.NodeEvent) and (value := self._value(event, 0)) is not None:
                if found:
                    self.line = event.start_mark.line + 1
                    raise ValueError("a second document starts here; make the documents items of one list")
                found.append(value)
        if not found:
            raise ValueError("it is empty")
        return _unshared(found[0]) if self.anchors else found[0]

    def _value(self, event: Any, depth: int) -> Value:
        self.line = event.start_mark.line + 1
        if isinstance(event, self.events.AliasEvent):
            return self._alias(event.anchor, depth)
        items, chars, deepest = self.items, self.chars, self.deepest
        self.deepest = depth
        tag = _tag(event)
        if isinstance(event, self.events.ScalarEvent):
            self._count(1, len(event.value), depth)
            value = _scalar(event, tag)
        else:
            is_record = isinstance(event, self.events.MappingStartEvent)
            self._count(2 if is_record else 1, 0, depth + 1)
            value = self._record(depth + 1) if is_record else self._list(depth + 1)
        if event.anchor:
            self.anchors[event.anchor] = value, self.items - items, self.chars - chars, self.deepest - depth
        self.deepest = max(deepest, self.deepest)
        return value

    def _alias(self, name: str, depth: int) -> Value:
        if name not in self.anchors:
            raise ValueError(f"*{name} names no anchor that ends before it")
        value, items, chars, height = self.anchors[name]
        self._count(items, chars, depth + height)
        return value

    def _count(self, items: int, chars: int, depth: int) -> None:
        self.items += items
        self.chars += chars
        self.deepest = max(self.deepest, depth)
        if depth > limits.NESTING:
            raise ValueError(TOO_DEEP)
        if self.items > MAX_ITEMS:
            raise ValueError(f"with its aliases written out, {TOO_MANY}" if self.anchors else TOO_MANY)
        if self.chars > limits.TEXT_CHARS:
            raise ValueError(f"with its aliases written out, it is past the limit of {limits.TEXT_CHARS:,} characters")

    def _children(self) -> Iterator[Any]:
        while not isinstance(event := next(self.stream), self.events.CollectionEndEvent):
            yield event

    def _list(self, depth: int) -> list[Value]:
        return [self._value(event, depth) for event in self._children()]

    def _record(self, depth: int) -> dict[str, Value]:
        record: dict[str, Value] = {}
        merged: dict[str, Value] = {}
        for event in self._children():
            key = self._key(event, depth)
            if key in record:
                raise ValueError(f"a record has the key {key!r} twice")
            value = self._value(next(self.stream), depth)
            if key == "<<" and not getattr(event, "style", None):
                merged = _merge(value) | merged
            else:
                record[key] = value
        return merged | record if merged else record

    def _key(self, event: Any, depth: int) -> str:
        self.line = event.start_mark.line + 1
        if isinstance(event, self.events.ScalarEvent) and not event.anchor:
            self._count(0, len(event.value), depth)
            return str(event.value)
        key = self._value(event, depth)
        if isinstance(key, (list, dict)):
            raise ValueError("a key must be text, not a list or a record")
        return str(key)


def _tag(event: Any) -> str:
    tag = str(event.tag or "")
    if tag and not (tag.startswith(_STANDARD_TAG) and tag.removeprefix(_STANDARD_TAG) in _KNOWN_TAGS):
        raise ValueError(f"the tag {tag.replace(_STANDARD_TAG, '!!')} is not plain data")
    return tag.removeprefix(_STANDARD_TAG)


def _scalar(event: Any, tag: str) -> Value:
    text = str(event.value)
    if tag == "str" or (event.style and not tag):
        # JSON, which is YAML too, writes an emoji as two escapes.
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
    if tag == "float":
        return parse_float(text)
    found = _ANY_SCALAR.fullmatch(text)
    return _SCALARS[found.lastindex - 1][1](text) if found and found.lastindex else text


def _merge(value: Value) -> dict[str, Value]:
    merged: dict[str, Value] = {}
    for record in value if isinstance(value, list) else [value]:
        if not isinstance(record, dict):
            raise ValueError("`<<` merges a record or a list of records")
        merged |= {key: item for key, item in record.items() if key not in merged}
    return merged


def _unshared(value: Value) -> Value:
    """A copy in which a change to an alias does not show in its anchor."""
    if isinstance(value, dict):
        return {key: _unshared(item) for key, item in value.items()}
    return [_unshared(item) for item in value] if isinstance(value, list) else value
