"""Rewrites a schema as it was published into JSON Schema 2020-12, and checks it on the way.

Servers mix drafts without naming one, and use their own language's names for types. The check is ours because
`jsonschema`'s takes seconds on a large specification.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from scenario_compiler.core.errors import Fault
from scenario_compiler.core.json_text import parse_json
from scenario_compiler.core.values import preview
from scenario_compiler.schema.patterns import matcher
from scenario_compiler.schema.validation import JsonSchema

_SPELLINGS = {
    "string": "str char text file",
    "integer": "int long short bigint",
    "number": "float double decimal",
    "boolean": "bool",
    "array": "list tuple set arraylist",
    "object": "dict map hashmap",
    "null": "none nonetype",
}
_TYPES = {word: name for name, others in _SPELLINGS.items() for word in (name, *others.split())}
_ANY = ("any", "")

_HOLDS_ONE = {"items", "contains", "additionalProperties", "propertyNames", "not", "if", "then", "else"}
_HOLDS_ONE |= {"unevaluatedItems", "unevaluatedProperties", "contentSchema"}
_HOLDS_LIST = {"allOf", "anyOf", "oneOf", "prefixItems"}
_HOLDS_RECORD = {"properties", "patternProperties", "dependentSchemas", "$defs", "definitions"}
_MAY_REFUSE_NULL = {"$ref", "allOf", "anyOf", "oneOf", "not", "const"}
_OLD_KEYWORDS = {"exclusiveMinimum", "exclusiveMaximum", "dependencies", "divisibleBy", "required", "items"}


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)


def _is_count(value: Any) -> bool:
    return _is_number(value) and value >= 0 and value == int(value)


def _is_names(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(name, str) for name in value)


_COUNTS = [bound + what for bound in ("min", "max") for what in ("Length", "Items", "Properties", "Contains")]
_FORMS: dict[str, tuple[str, Callable[[Any], bool]]] = {
    **dict.fromkeys(["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"], ("a number", _is_number)),
    **dict.fromkeys(_COUNTS, ("a count", _is_count)),
    **dict.fromkeys(["$ref", "$id", "$anchor", "pattern"], ("text", lambda value: isinstance(value, str))),
    **dict.fromkeys(_HOLDS_LIST, ("a list of schemas", lambda value: isinstance(value, list) and bool(value))),
    **dict.fromkeys(_HOLDS_RECORD, ("a record of schemas", lambda value: isinstance(value, dict))),
    "multipleOf": ("a number above 0", lambda value: _is_number(value) and value > 0),
    "enum": ("a list", lambda value: isinstance(value, list)),
    "required": ("a list of names", _is_names),
    "uniqueItems": ("true or false", lambda value: isinstance(value, bool)),
    "dependentRequired": (
        "lists of names",
        lambda value: isinstance(value, dict) and all(map(_is_names, value.values())),
    ),
}
# These constrain nothing, so one of the wrong type is dropped.
_NOTES: dict[str, type] = {"title": str, "description": str, "format": str, "examples": list}


class InvalidSchema(Fault):
    """Its message goes after the name of a tool."""

    def __init__(self, path: str, cause: str) -> None:
        super().__init__(f"has a schema that is not valid, at {path}: {cause}")


class Rewriter:
    """`references` gathers each `$ref` that it meets."""

    def __init__(self) -> None:
        self.references: dict[str, None] = {}
        self.met_nullable = False
        self._name_patterns: list[str] = []
        self._has_unevaluated = False

    def rewritten(self, schema: Any, path: str = "$") -> Any:
        if isinstance(schema, bool):
            return schema
        if not isinstance(schema, dict):
            raise InvalidSchema(path, f"{preview(schema)} is not a schema")
        result: JsonSchema = {}
        for keyword, value in self.prepared(schema).items():
            if value is None and keyword not in ("const", "default"):  # As serializers write a field that is not set.
                continue
            if keyword in _FORMS and not _FORMS[keyword][1](value):
                value = _unquoted(keyword, value, path)
            if keyword == "type":
                result |= _type(value, path)
            elif isinstance(value, _NOTES.get(keyword, object)) and keyword != "$schema":
                result[keyword] = self._value(keyword, value, path)
        if result.pop("nullable", None) is not True:
            return result
        self.met_nullable = True
        return _or_null(result)

    def prepared(self, schema: JsonSchema) -> JsonSchema:
        """With today's keywords, but not yet in the schemas inside it."""
        return schema if _OLD_KEYWORDS.isdisjoint(schema) and "properties" not in schema else _in_new_keywords(schema)

    def reference(self, written: str) -> str:
        self.references[written] = None
        return written

    def _value(self, keyword: str, value: Any, path: str) -> Any:
        if keyword in ("pattern", "patternProperties", "unevaluatedProperties"):
            self._check_patterns(keyword, value, f"{path}.{keyword}")
        if keyword in _HOLDS_RECORD:
            return {name: self.rewritten(inner, f"{path}.{keyword}.{name}") for name, inner in value.items()}
        if keyword in _HOLDS_LIST:
            return [self.rewritten(inner, f"{path}.{keyword}[{index}]") for index, inner in enumerate(value)]
        if keyword in _HOLDS_ONE:
            return self.rewritten(value, f"{path}.{keyword}")
        return self.reference(value) if keyword == "$ref" else value

    def _check_patterns(self, keyword: str, value: Any, path: str) -> None:
        self._has_unevaluated |= keyword == "unevaluatedProperties"
        self._name_patterns += value if keyword == "patternProperties" else []
        try:
            for pattern in [value] if keyword == "pattern" else self._name_patterns:
                matcher(pattern)
                if self._has_unevaluated and keyword != "pattern":
                    re.compile(pattern)  # `jsonschema` runs this keyword on `re`, and has no hook for another engine.
        except (ValueError, re.error) as error:
            raise InvalidSchema(path, f"the pattern {preview(pattern)} cannot be read ({error})") from None


def _unquoted(keyword: str, value: Any, path: str) -> Any:
    """A bound that a generator wrote in quotes. Any other value of the wrong form is an error."""
    noun, fits = _FORMS[keyword]
    with suppress(ValueError):
        if isinstance(value, str) and _is_number(number := parse_json(value)) and fits(number):
            return number
    raise InvalidSchema(f"{path}.{keyword}", f"{preview(value)} is not {noun}")


def _type(written: Any, path: str) -> JsonSchema:
    names = []
    for name in written if isinstance(written, list) and written else [written]:
        word = str(name).lower()
        if word in _ANY:
            return {}
        if word not in _TYPES:
            raise InvalidSchema(f"{path}.type", f"{preview(name)} is not one of {', '.join(_SPELLINGS)}")
        names.append(_TYPES[word])
    return {"type": list(dict.fromkeys(names)) if isinstance(written, list) else names[0]}


def _or_null(schema: JsonSchema) -> JsonSchema:
    if not _MAY_REFUSE_NULL.isdisjoint(schema):
        outer = {key: schema.pop(key) for key in (*_NOTES, "default", "$defs", "definitions") if key in schema}
        return {"anyOf": [schema, {"type": "null"}], **outer}
    if "type" in schema:
        names = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
        schema["type"] = list(dict.fromkeys([*names, "null"]))
    if "enum" in schema and None not in schema["enum"]:
        schema["enum"] = [*schema["enum"], None]
    return schema


def _in_new_keywords(schema: JsonSchema) -> JsonSchema:
    schema = dict(schema)
    for flag, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(schema.get(flag), bool) and schema.pop(flag) and bound in schema:
            schema[flag] = schema.pop(bound)
    if isinstance(schema.get("items"), list):
        schema["prefixItems"] = schema.pop("items") or None
        schema["items"] = schema.pop("additionalItems", None)
    if "divisibleBy" in schema:
        schema["multipleOf"] = schema.pop("divisibleBy")
    if isinstance(schema.get("dependencies"), dict):
        for name, needs in schema.pop("dependencies").items():
            keyword = "dependentRequired" if isinstance(needs, list | str) else "dependentSchemas"
            schema[keyword] = {**schema.get(keyword, {}), name: [needs] if isinstance(needs, str) else needs}
    # In draft 3, each field says whether it is required.
    if isinstance(schema.get("required"), bool):
        del schema["required"]
    fields, listed = schema.get("properties"), schema.get("required") or []
    if isinstance(fields, dict) and _is_names(listed):
        marked = [name for name, field in fields.items() if isinstance(field, dict) and field.get("required") is True]
        if marked or listed:
            schema["required"] = list(dict.fromkeys([*listed, *marked]))
    return schema
