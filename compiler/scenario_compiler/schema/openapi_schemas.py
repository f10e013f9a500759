"""Cuts schemas out of an OpenAPI specification, so that each stands alone with its own `$defs`."""

from __future__ import annotations

import re
from collections.abc import Container, Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote

from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from scenario_compiler.core.errors import Fault
from scenario_compiler.schema.dialects import Rewriter
from scenario_compiler.schema.validation import JsonSchema

_DEFS = "#/$defs/"
_NOTES = {"title", "description", "default", "deprecated", "readOnly", "writeOnly", "example", "examples"}
# What only OpenAPI reads, and what would give a part of the schema another base for its references.
_DROPPED = {"xml", "externalDocs", "discriminator", "$id", "$anchor", "$defs", "definitions"}


def record(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


class Document:
    """A specification, and what its references point to. Its registry holds nothing else, and fetches nothing."""

    def __init__(self, content: dict[str, Any]) -> None:
        self.content = content
        self.is_swagger = "openapi" not in content
        # Before 3.1, a constraint beside a `$ref` means nothing.
        self.ignores_siblings = self.is_swagger or str(content["openapi"]).startswith("3.0")
        # Under `$defs`, `referencing` finds the schemas that are named by an `$id` or an `$anchor`.
        named = record(record(content.get("components")).get("schemas"))
        resource = DRAFT202012.create_resource({"$defs": named, **content})
        self._resolver = Registry().with_resource("", resource).resolver()
        self._targets: dict[str, Any] = {}

    def target(self, reference: str) -> Any:
        if reference not in self._targets:
            try:
                self._targets[reference] = self._resolver.lookup(reference).contents
            except (Unresolvable, ValueError, TypeError, AttributeError):  # The last three: a path through a scalar.
                hint = "no other file or address is read: bundle the specification into one file"
                raise Fault(
                    f"refers to `{reference}`, which is not in the file", None if reference.startswith("#") else hint
                ) from None
        return self._targets[reference]

    def followed(self, node: Any) -> dict[str, Any]:
        """The record that `node` is, or refers to. The fields beside a reference win."""
        found, seen = record(node), set()
        while isinstance(reference := found.get("$ref"), str):
            if reference in seen:
                raise Fault(f"refers to `{reference}`, which leads only back to itself")
            seen.add(reference)
            found = record(self.target(reference)) | {key: value for key, value in found.items() if key != "$ref"}
        return found


class _Part(NamedTuple):
    schema: Any
    uses: list[str]  # The names under `$defs` that it refers to.


class Schemas(Rewriter):
    """The schemas of requests, or of responses. A field marked with `unsent` is not required in them.

    Each definition is rewritten once, and shared by all the tools that reach it.
    """

    def __init__(self, document: Document, unsent: str) -> None:
        super().__init__()
        self.document = document
        self.unsent = unsent
        self._names: dict[str, str] = {}
        self._sources: dict[str, str] = {}
        self._parts: dict[str, _Part] = {}

    def alone(self, schema: JsonSchema, path: str) -> JsonSchema:
        """`path` names it in errors."""
        whole, pending = self._part(schema, path)
        definitions: dict[str, Any] = {}
        for name in pending:  # It grows as we go.
            if name not in definitions:
                definitions[name], uses = self._definition(name)
                pending += uses
        return {**whole, "$defs": definitions} if definitions else dict(whole)

    def opened(self, schema: Any) -> Any:
        """What a reference stands for, so that a reader finds the type and the description in place."""
        if "$ref" in record(schema) and self._beside_reference(schema).keys() <= {"$ref", *_NOTES}:
            target = self.document.followed(self._beside_reference(schema))
            return target or schema
        return schema

    def _part(self, schema: Any, path: str) -> _Part:
        self.references = {}
        return _Part(self.rewritten(schema, path), list(self.references))

    def _definition(self, name: str) -> _Part:
        if name not in self._parts:
            reference = self._sources[name]
            self.document.followed({"$ref": reference})  # A loop of bare references would never end in a validator.
            self._parts[name] = self._part(self.document.target(reference), reference)
        return self._parts[name]

    def reference(self, written: str) -> str:
        if written not in self._names:
            stem = re.sub(r"[^A-Za-z0-9_.-]+", "_", _last_step(written)) or "Schema"
            self._names[written] = name = unused(stem, self._sources)
            self._sources[name] = written
        self.references[self._names[written]] = None
        return _DEFS + self._names[written]

    def prepared(self, schema: JsonSchema) -> JsonSchema:
        schema = super().prepared(self._beside_reference(schema) if "$ref" in schema else schema)
        if parts := _items(schema.get("allOf")):
            schema = {**schema, "allOf": [self._inherited(part, parts) for part in parts]}
        if "discriminator" in schema:
            schema = self._discriminated(schema)
        if "required" in schema or "allOf" in schema:
            unsent = {name for name, field in self._fields(schema, set()) if field.get(self.unsent) is True}
            schema = _without_required(schema, unsent) if unsent else schema
        kept = {key: value for key, value in schema.items() if key not in _DROPPED and not key.startswith("x-")}
        return {**kept, "nullable": True} if schema.get("x-nullable") is True else kept

    def _beside_reference(self, schema: JsonSchema) -> JsonSchema:
        if not self.document.ignores_siblings:
            return schema
        return {
            key: value for key, value in schema.items() if key in _NOTES or key in ("$ref", "nullable", "x-nullable")
        }

    def _inherited(self, parent: Any, parts: list[Any]) -> Any:
        """A parent that lists this child as an alternative, without that list: a validator would go round forever."""
        opened = self.document.followed(parent)
        for keyword in ("oneOf", "anyOf"):
            if any(self.document.followed(option).get("allOf") is parts for option in _items(opened.get(keyword))):
                return {key: value for key, value in opened.items() if key != keyword}
        return parent

    def _fields(self, schema: JsonSchema, seen: set[str]) -> Iterator[tuple[str, JsonSchema]]:
        """Its own, and those that it has through `allOf`."""
        for name, field in record(schema.get("properties")).items():
            yield name, self.document.followed(field)
        for part in map(record, _items(schema.get("allOf"))):
            if "$ref" not in part or str(part["$ref"]) not in seen:
                seen.add(str(part.get("$ref")))
                yield from self._fields(self.document.followed(part), seen)

    def _discriminated(self, schema: JsonSchema) -> JsonSchema:
        """A discriminator picks the alternative by one field, so a value may well fit the others too."""
        keyword = "oneOf" if "oneOf" in schema else "anyOf"
        discriminator = record(schema["discriminator"])
        field, options = discriminator.get("propertyName"), _items(schema.get(keyword))
        if not isinstance(field, str) or not options or {"oneOf", "anyOf"} <= schema.keys():
            return schema
        tagged = [self._tagged(option, field, record(discriminator.get("mapping"))) for option in options]
        return {**{key: value for key, value in schema.items() if key != keyword}, "anyOf": tagged}

    def _tagged(self, option: Any, field: str, mapping: dict[str, Any]) -> Any:
        if not isinstance(reference := record(option).get("$ref"), str):
            return option
        tags = [tag for tag, target in mapping.items() if target in (reference, _last_step(reference))]
        own = [schema for name, schema in self._fields(self.document.followed(option), set()) if name == field]
        if not tags and any("enum" in schema or "const" in schema for schema in own):
            return option
        return {
            "allOf": [option, {"properties": {field: {"enum": tags or [_last_step(reference)]}}, "required": [field]}]
        }


def unused(stem: str, taken: Container[str], longest: int = 64) -> str:
    """`stem`, or else it with the first number that makes it new."""
    name, number = stem[:longest], 1
    while name in taken:
        number += 1
        name = f"{stem[: longest - len(str(number)) - 1]}_{number}"
    return name


def _last_step(reference: str) -> str:
    return unquote(reference).rpartition("/")[2].lstrip("#")


def _without_required(schema: Any, names: set[str]) -> Any:
    if not isinstance(schema, dict):
        return schema
    schema = dict(schema)
    if isinstance(schema.get("required"), list):
        schema["required"] = [name for name in schema["required"] if not isinstance(name, str) or name not in names]
    if isinstance(schema.get("allOf"), list):
        schema["allOf"] = [_without_required(part, names) for part in schema["allOf"]]
    return schema
