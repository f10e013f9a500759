"""What is known about a value before it is computed.

A type lists all that a value may be, and code is at fault only if it fails on every one of them.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import repeat
from typing import Any, NamedTuple

from scenario_compiler.syntax import nodes

NOUNS = {
    "text": "text",
    "int": "an int",
    "float": "a float",
    "bool": "a bool",
    "date": "a date",
    "list": "a list",
    "record": "a record",
    "entity": "an entity",
    "world": "a world",
    "failure": "an effect",
    "effect": "an effect",
    "outcome": "a tool's outcome",
    "null": "null",
}
MOST_FIELDS = 200
_JOIN_STEPS = 300  # Types share their parts, so a walk of two small ones can be exponential.


def kinds(names: str) -> frozenset[str]:
    return frozenset(names.split())


EVERY_KIND = frozenset(NOUNS)
NUMERIC = kinds("int float bool")
TEXTUAL = kinds("text date")
ITERABLE = kinds("list record text date")
DATA = NUMERIC | ITERABLE | kinds("entity null")


class Type(NamedTuple):
    """Each part after `kinds` describes one kind, and is None where nothing is known."""

    kinds: frozenset[str]
    item: Type | None = None
    """Of a list."""
    fields: dict[str, Type] | None = None
    """Of a record."""
    rest: Type | None = None
    """Of a record's other keys. With `fields` and no `rest`, it has no others."""
    entity: nodes.Entity | None = None
    choices: frozenset[str] | None = None
    """All that a text can be."""
    parts: tuple[Type, ...] | None = None
    """Of a list that is a pair, or as good as one."""

    def __str__(self) -> str:
        """In the language's own notation, for an editor to show."""
        return _written(self, 2)

    @property
    def noun(self) -> str:
        """For messages."""
        found = self.kinds - {"null"} or self.kinds
        if len(found) > 3:
            return "this value"
        return "a number" if found == NUMBER.kinds else " or ".join({NOUNS[k]: 0 for k in NOUNS if k in found})

    def cannot_be(self, wanted: frozenset[str]) -> bool:
        """A value known only as null is let through: it stands for something optional, and is used behind a test."""
        return self.kinds.isdisjoint(wanted) and bool(self.kinds - {"null"})

    @property
    def outline(self) -> Type:
        return Type(self.kinds)

    @property
    def each(self) -> Type:
        """What a loop over it meets."""
        if "list" not in self.kinds:
            return TEXT if self.kinds & ITERABLE else ANY
        return known(self.item) if self.kinds <= {"list", "null"} else ANY

    @property
    def value(self) -> Type:
        """What is under a record's key, when the key is not known."""
        if self.fields is None or not self.kinds <= {"record", "null"}:
            return ANY
        return known(join([*self.fields.values(), self.rest or NOTHING]))


ANY, NOTHING = Type(EVERY_KIND), Type(frozenset())
NULL, BOOL, INT, FLOAT, TEXT, DATE, LIST, RECORD = (
    Type(kinds(name)) for name in ("null", "bool", "int", "float", "text", "date", "list", "record")
)
NUMBER = Type(kinds("int float"))
OF_CLASS: dict[type, Type] = {type(None): NULL, bool: BOOL, int: INT, float: FLOAT, str: TEXT}


def known(found: Type | None) -> Type:
    """An item of an empty list has no type to go by."""
    return found if found and found.kinds else ANY


def list_of(item: Type) -> Type:
    return Type(LIST.kinds, item)


def tuple_of(*parts: Type) -> Type:
    return Type(LIST.kinds, join(parts), parts=parts)


def record_of(fields: dict[str, Type], rest: Type | None = None) -> Type:
    return Type(RECORD.kinds, None, fields, rest) if len(fields) <= MOST_FIELDS else RECORD


def one_of(texts: Iterable[str]) -> Type:
    return Type(TEXT.kinds, choices=frozenset(texts))


def join(types: Iterable[Type]) -> Type:
    """The type of a value that has one of these."""
    return _join(types, repeat(True, _JOIN_STEPS), 0)


def _join(given: Iterable[Type], steps: Iterator[bool], depth: int) -> Type:
    types = list({id(each): each for each in given if each.kinds}.values())
    if len(types) < 2:
        return types[0] if types else NOTHING
    found = frozenset[str]().union(*[each.kinds for each in types])
    if depth > 6 or not next(steps, False):
        return Type(found)
    items = [each.item or ANY for each in types if "list" in each.kinds]
    fields, rest = _join_records([each for each in types if "record" in each.kinds], steps, depth + 1)
    entities = {each.entity for each in types if "entity" in each.kinds}
    entity = entities.pop() if len(entities) == 1 else None
    choices = {each.choices for each in types if "text" in each.kinds}
    item = _join(items, steps, depth + 1) if items else None
    return Type(found, item, fields, rest, entity, choices.pop() if len(choices) == 1 else None)


def _join_records(records: list[Type], steps: Iterator[bool], depth: int) -> tuple[dict[str, Type] | None, Type | None]:
    """A field that any of them has may be read."""
    columns: dict[str, list[Type]] = {}
    for record in records:
        if record.fields is None or len(columns) > MOST_FIELDS:
            return None, None
        for name, field in record.fields.items():
            columns.setdefault(name, []).append(field)
    rests = [record.rest for record in records if record.rest]
    rest = _join(rests, steps, depth) if rests else None
    fields = {name: _join([*column, rest or NOTHING], steps, depth) for name, column in columns.items()}
    return fields if records else None, rest


_OF_JSON_TYPE = {"null": NULL, "boolean": BOOL, "integer": INT, "number": NUMBER}


def of_schema(schema: Any, text: Type = TEXT) -> Type:
    """The type of the values that fit a JSON Schema. `text` is what its strings are."""
    return _of_schema(schema, text, repeat(True, _JOIN_STEPS), 0)


def _of_schema(schema: Any, text: Type, steps: Iterator[bool], depth: int) -> Type:
    if not isinstance(schema, dict) or depth > 8 or not next(steps, False):
        return ANY
    kind = schema.get("type")
    if not isinstance(kind, str):
        options = schema.get("anyOf", ()) if kind is None else ()
        fits = 0 < len(options) <= MOST_FIELDS
        return join([_of_schema(option, text, steps, depth + 1) for option in options]) if fits else ANY
    if kind == "string":
        options = schema.get("enum", ())
        return one_of(map(str, options)) if 0 < len(options) <= MOST_FIELDS else text
    if kind == "array":
        return LIST if "prefixItems" in schema else list_of(_of_schema(schema.get("items"), text, steps, depth + 1))
    if kind != "object":
        return _OF_JSON_TYPE.get(kind, ANY)
    properties, rest = schema.get("properties", {}), schema.get("additionalProperties", True)
    if len(properties) > MOST_FIELDS or "patternProperties" in schema:
        return RECORD
    fields = {name: _of_schema(field, text, steps, depth + 1) for name, field in properties.items()}
    return record_of(fields, None if rest is False else _of_schema(rest, text, steps, depth + 1))


def _written(shown: Type, depth: int) -> str:
    if shown.kinds >= DATA - {"null"} or not shown.kinds:
        return "any"
    found = shown.kinds - {"int"} if "float" in shown.kinds else shown.kinds
    options = list({_option(shown, kind, depth): 0 for kind in NOUNS if kind in found and kind != "null"})
    if "null" in found and len(options) == 1 and not shown.choices:
        return f"{options[0]}?"
    return " | ".join(options + ["null"] * ("null" in found))


def _option(shown: Type, kind: str, depth: int) -> str:
    if kind == "list" and depth and shown.item:
        return f"list[{_written(shown.item, depth - 1)}]"
    if kind == "record" and depth and shown.rest and shown.fields is not None:
        return f"dict[{_written(shown.value, depth - 1)}]"
    if kind == "record" and depth and shown.fields:
        fields = [f"{name}: {_written(field, depth - 1)}" for name, field in list(shown.fields.items())[:12]]
        return "{" + ", ".join(fields + ["…"] * (len(shown.fields) > 12)) + "}"
    if kind == "entity" and shown.entity:
        return shown.entity.name.id
    if kind == "text" and shown.choices and len(shown.choices) <= 12:
        return " | ".join(f'"{choice}"' for choice in sorted(shown.choices))
    return {"text": "str", "record": "dict", "failure": "effect"}.get(kind, kind)
