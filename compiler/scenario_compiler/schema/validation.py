"""Holds a value to a JSON Schema, by one rule for declared tools, imported tools and parameters."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any, TypeAlias
from urllib.parse import unquote

from scenario_compiler.core.json_text import parse_json
from scenario_compiler.core.values import Value, preview
from scenario_compiler.schema.patterns import with_our_patterns

JsonSchema: TypeAlias = dict[str, Any]

_JSON_TYPES: list[tuple[type, str]] = [
    (str, "string"),
    (bool, "boolean"),
    (int, "integer"),
    (float, "number"),
    (list, "array"),
    (dict, "object"),
]
_EVERY_TYPE = frozenset([*(name for _, name in _JSON_TYPES), "null"])
_SCALAR_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
}
_SCALAR_KEYWORDS = {"type", "title", "description", "default"}
_LIST_KEYWORDS = {*_SCALAR_KEYWORDS, "items"}
_RECORD_KEYWORDS = {*_SCALAR_KEYWORDS, "properties", "required", "additionalProperties"}
_PLAIN_KEYWORDS = frozenset(
    ["type", "description", "default", "title", "minimum", "maximum", "enum", "items", "properties", "required"]
) | {"additionalProperties", "anyOf"}
_DEEPEST_REFERENCE, _LONGEST_TYPE = 4, 2000


def json_type(value: Value) -> str:
    for cls, name in _JSON_TYPES:
        if isinstance(value, cls):
            return name
    return "null"


def is_nullable(schema: JsonSchema) -> bool:
    return any(option.get("type") == "null" for option in schema.get("anyOf", [schema]))


def follow(reference: str, root: JsonSchema) -> Any:
    """What a local `$ref` points to, or None."""
    if reference != "#" and not reference.startswith("#/"):
        return None
    target: Any = root
    for step in unquote(reference).split("/")[1:]:
        step = step.replace("~1", "/").replace("~0", "~")
        if isinstance(target, list) and step.isdecimal() and int(step) < len(target):
            target = target[int(step)]
        elif isinstance(target, dict) and step in target:
            target = target[step]
        else:
            return None
    return target


class Validator:
    def __init__(self, schema: JsonSchema, fill_nulls: bool = False, converts: bool = True) -> None:
        self.schema = schema
        self.fill_nulls = fill_nulls  # A nullable field that was left out becomes null.
        self.converts = converts  # Without it, `coerce` only fills nulls, and `100.0` is no integer.

    def complaint(self, value: Value) -> str | None:
        """Why the value does not fit, or None if it does."""
        if self._is_simple(value) or _plainly_fits(value, self.schema):
            return None
        from jsonschema.exceptions import best_match

        try:
            error = best_match(self._full.iter_errors(value))
        except RecursionError:
            return "it is nested too deeply"
        if error is None:
            whole = None if self.converts else next(_made_whole(value, Validator(self.schema).coerce(value)), None)
            return None if whole is None else f"{whole} is not of type 'integer'"
        path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in error.absolute_path)
        message: str = error.message.replace(repr(error.instance), preview(error.instance), 1)
        if error.validator == "oneOf" and not error.context:
            message = f"{preview(error.instance)} must fit only one of {type_text(error.schema, self.schema)}"
        elif error.validator in ("anyOf", "oneOf"):
            message = f"{preview(error.instance)} is not {type_text(error.schema, self.schema)}"
        return (f"`{path.removeprefix('.')}`: " if path else "") + message[:400]

    @cached_property
    def _simple_fields(self) -> dict[str, tuple[type, ...]] | None:
        """If the schema is of a record: the fields that ask for no more than a type of scalar, and those types."""
        schema = self.schema
        if not isinstance(schema, dict) or schema.get("type") != "object" or not schema.keys() <= _RECORD_KEYWORDS:
            return None
        return {name: _scalar_types(field) for name, field in schema.get("properties", {}).items()}

    def _is_simple(self, value: Value) -> bool:
        """Whether it is a record of scalars, or of lists of them, that fits as it is. Most tools' arguments are."""
        fields = self._simple_fields
        if fields is None or type(value) is not dict:
            return False
        for name, item in value.items():
            if type(item) not in fields.get(name, ()) and not self._is_simple_list(name, item):
                return False
        return all(map(value.__contains__, self.schema.get("required", ())))

    def _is_simple_list(self, name: str, value: Value) -> bool:
        field = self.schema.get("properties", {}).get(name)
        if type(value) is not list or not isinstance(field, dict) or field.get("type") != "array":
            return False
        types = _scalar_types(field.get("items")) if field.keys() <= _LIST_KEYWORDS else ()
        return bool(types) and all(map(types.__contains__, map(type, value)))

    @cached_property
    def _full(self) -> Any:
        from jsonschema.validators import Draft202012Validator, validator_for
        from referencing import Registry

        draft = with_our_patterns(validator_for(self.schema, Draft202012Validator))
        # On meeting `$schema` again, through a `$ref`, `jsonschema` would go back to its own class.
        schema = {keyword: value for keyword, value in self.schema.items() if keyword != "$schema"}
        return draft(schema, registry=Registry())  # An empty registry, so that no `$ref` is ever fetched.

    def coerce(self, value: Value) -> Value:
        """Text that stands where no text is allowed is read as JSON, and `100.0` is taken for an integer."""
        return dict(value) if self._is_simple(value) else self._coerce(value, [self.schema])

    def types_of(self, field: str) -> set[str]:
        """The JSON types that a field of the record may have. There are none for a field that it does not declare."""
        members = [_member(record, field) for record in self._options(self.schema, 0)]
        return {kind for member in members for option in self._options(member, 0) for kind in _types(option)}

    def _coerce(self, value: Value, schemas: list[Any]) -> Value:
        options = [option for schema in schemas for option in self._options(schema, 0)]
        allowed = {kind for option in options for kind in _types(option)}
        if self.converts and isinstance(value, str) and "string" not in allowed:
            try:
                parsed = parse_json(value)
            except ValueError:
                return value
            value = value if isinstance(parsed, str) else parsed
        if isinstance(value, float) and value.is_integer() and "integer" in allowed and "number" not in allowed:
            return int(value) if self.converts else value
        if isinstance(value, list):
            arrays = [option for option in options if "array" in _types(option)]
            return (
                [self._coerce(item, [_item(o, n) for o in arrays]) for n, item in enumerate(value)] if arrays else value
            )
        if isinstance(value, dict):
            return self._coerce_record(value, [option for option in options if "object" in _types(option)])
        return value

    def _coerce_record(self, value: dict[str, Value], records: list[JsonSchema]) -> Value:
        if not records:
            return value
        coerced = {key: self._coerce(item, [_member(record, key) for record in records]) for key, item in value.items()}
        if self.fill_nulls and len(records) == 1 and records[0] is not self.schema:
            coerced |= {
                k: None for k, s in records[0].get("properties", {}).items() if k not in value and is_nullable(s)
            }
        return coerced

    def _options(self, schema: Any, depth: int) -> Iterator[JsonSchema]:
        """The alternatives that a schema offers, through `$ref`, `anyOf`, `oneOf` and `allOf`."""
        if not isinstance(schema, dict) or depth > 12:
            yield from [{}] if schema else []
            return
        inner = [follow(schema["$ref"], self.schema)] if "$ref" in schema else []
        inner += [option for keyword in ("anyOf", "oneOf", "allOf") for option in schema.get(keyword, ())]
        if not inner or "type" in schema:
            yield schema
        for option in inner:
            for found in self._options(option, depth + 1):
                if "type" not in schema or "properties" in found:
                    yield found if "type" in found or "type" not in schema else {**found, "type": schema["type"]}


def with_nulls(value: Value, schema: JsonSchema) -> Value:
    """A value that fits one of our own types, with null for each nullable field that it leaves out."""
    # As an item, because a `Validator` leaves the outermost record, a tool's arguments, as it was sent.
    return Validator({"type": "array", "items": schema}, fill_nulls=True).coerce([value])[0]


def _made_whole(given: Value, coerced: Value) -> Iterator[float]:
    """Each float that stood for an integer. JSON Schema allows it, but code could not index or count with it."""
    if isinstance(given, float) and isinstance(coerced, int):
        yield given
    elif isinstance(given, (list, dict)):
        for key in given if isinstance(given, dict) else range(len(given)):
            yield from _made_whole(given[key], coerced[key])


def _types(schema: JsonSchema) -> frozenset[str] | list[str]:
    if "type" in schema:
        return [schema["type"]] if isinstance(schema["type"], str) else list(schema["type"])
    if "enum" in schema or "const" in schema:
        return [json_type(value) for value in schema.get("enum", [schema.get("const")])]
    return ["object"] if "properties" in schema else _EVERY_TYPE


def _scalar_types(schema: Any) -> tuple[type, ...]:
    """The types that fit a schema which asks for no more than a type of scalar."""
    is_bare = isinstance(schema, dict) and schema.keys() <= _SCALAR_KEYWORDS
    return _SCALAR_TYPES.get(str(schema.get("type")), ()) if is_bare else ()


def _item(array: JsonSchema, index: int) -> Any:
    items = array.get("items", True)
    leading = items if isinstance(items, list) else array.get("prefixItems", [])
    return leading[index] if index < len(leading) else items if isinstance(items, dict) else True


def _member(record: JsonSchema, key: str) -> Any:
    rest = record.get("additionalProperties")
    return record.get("properties", {}).get(key, rest if isinstance(rest, dict) else False) or (
        key in record.get("properties", ())
    )


def _plainly_fits(value: Value, schema: Any) -> bool:
    """A quick yes for the schemas that our own types make. After a no, `jsonschema` decides, and words it."""
    if not isinstance(schema, dict) or not schema.keys() <= _PLAIN_KEYWORDS:
        return schema is True
    kind = json_type(value)
    wanted = schema.get("type", kind)
    if wanted != kind and (wanted, kind) != ("number", "integer"):
        return False
    if "anyOf" in schema and not any(_plainly_fits(value, option) for option in schema["anyOf"]):
        return False
    if "enum" in schema and not any(type(option) is type(value) and option == value for option in schema["enum"]):
        return False
    if kind in ("integer", "number"):
        return bool(schema.get("minimum", value) <= value <= schema.get("maximum", value))
    if kind == "array":
        return all(_plainly_fits(item, schema.get("items", True)) for item in value)
    if kind == "object":
        properties, rest = schema.get("properties", {}), schema.get("additionalProperties", True)
        if not all(name in value for name in schema.get("required", ())):
            return False
        return all(_plainly_fits(item, properties.get(key, rest)) for key, item in value.items())
    return True


def signature(tool: str, parameters: JsonSchema) -> str:
    """A tool with its arguments' types. An argument that may be left out has a `?`."""
    required = parameters.get("required", ())
    arguments = (
        f"{name}{'' if name in required else '?'}: {type_text(schema, parameters)}"
        for name, schema in parameters.get("properties", {}).items()
    )
    return f"{tool}({', '.join(arguments)})"


def type_text(schema: Any, root: JsonSchema) -> str:
    """A schema's type in a few words, for prompts and messages. A `?` follows a field that may be left out.

    Definitions that refer to one another multiply, so they are written out only as deep as the text stays short.
    """
    text = _type_text(schema, root, (), 0)
    for depth in range(1, _DEEPEST_REFERENCE + 1):
        deeper = _type_text(schema, root, (), depth)
        if deeper == text or (len(deeper) > _LONGEST_TYPE and "{" in text):
            break
        text = deeper
    return text


def _type_text(schema: Any, root: JsonSchema, seen: tuple[str, ...], depth: int) -> str:
    if not isinstance(schema, dict):
        return "any"
    if "$ref" in schema:
        name = str(schema["$ref"]).rpartition("/")[2]
        is_named = name in seen or len(seen) >= depth
        return name if is_named else _type_text(follow(schema["$ref"], root), root, (*seen, name), depth)
    inner = partial(_type_text, root=root, seen=seen, depth=depth)
    if "enum" in schema or "const" in schema:
        return " | ".join(preview(value) for value in schema.get("enum", [schema.get("const")]))
    options = " | ".join(dict.fromkeys(map(inner, schema.get("anyOf") or schema.get("oneOf") or ())))
    parts = [part for part in (options, *map(inner, schema.get("allOf", ()))) if part not in ("", "any")]
    if schema.get("properties") or not parts:
        parts.insert(0, _own_type_text(schema, inner))
    return " & ".join(f"({part})" if part == options and len(parts) > 1 else part for part in parts)


def _own_type_text(schema: JsonSchema, inner: Callable[[Any], str]) -> str:
    kinds = schema.get("type", "object" if schema.get("properties") else "any")
    if isinstance(kinds, list):
        return " | ".join(_own_type_text({**schema, "type": kind}, inner) for kind in kinds)
    items = schema.get("prefixItems") or schema.get("items")
    if kinds == "array" and items:
        return f"[{', '.join(map(inner, items))}]" if isinstance(items, list) else f"array[{inner(items)}]"
    if kinds == "object" and schema.get("properties"):
        required = schema.get("required", ())
        fields = (f"{name}{'' if name in required else '?'}: {inner(s)}" for name, s in schema["properties"].items())
        return "{" + ", ".join(fields) + "}"
    if kinds == "object" and isinstance(schema.get("additionalProperties"), dict):
        return f"object[{inner(schema['additionalProperties'])}]"
    if kinds != "null" and "minimum" in schema and "maximum" in schema:
        return f"{kinds} {schema['minimum']}..{schema['maximum']}"
    return str(kinds)
