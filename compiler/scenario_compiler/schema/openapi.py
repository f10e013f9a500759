"""The operations of an OpenAPI 3 or Swagger 2.0 specification, as tools."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

from scenario_compiler.core.errors import Fault
from scenario_compiler.core.values import preview
from scenario_compiler.schema.imported import SUBMIT, ImportedTool, ListedTool, naming
from scenario_compiler.schema.openapi_schemas import Document, Schemas, record, unused
from scenario_compiler.schema.validation import JsonSchema

_METHODS = {"get", "put", "post", "delete", "options", "head", "patch", "trace", "query"}
_SAFE_METHODS = {"get", "head", "options", "query"}
_VALID_NAME = re.compile("[A-Za-z0-9_-]{1,64}")  # What hosted models accept.
_JSON = re.compile(r"[^;]*(json|\*)\s*(;.*)?", re.IGNORECASE)
_BODY = "body"
# A Swagger parameter is its own schema, apart from these.
_ABOUT_PARAMETER = {"name", "in", "required", "allowEmptyValue", "collectionFormat", "style", "explode"}


class _Operation(NamedTuple):
    method: str
    path: str
    fields: dict[str, Any]
    shared: Any  # The parameters of its path.

    @property
    def identifier(self) -> str:
        return str(self.fields.get("operationId") or "")

    def __str__(self) -> str:
        return f"{self.method.upper()} {self.path}"


class _Argument(NamedTuple):
    name: str
    schema: Any
    required: bool


def list_operations(content: dict[str, Any], file: str) -> list[ListedTool]:
    version = str(content.get("openapi", content.get("swagger")))
    if version.partition(".")[0] != ("3" if "openapi" in content else "2"):
        raise Fault(f"{file} has the version {preview(version)}", "OpenAPI 3.0, 3.1 and Swagger 2.0 are read")
    document = Document(content)
    operations = list(_operations(document, file))
    if not operations:
        raise Fault(f"{file} has no operations under `paths`")
    reader = _Reader(document)
    return [
        ListedTool(name, f"`{operation}` of {file} (`{name}`)", partial(reader.tool, name, operation))
        for name, operation in zip(_names(operations), operations, strict=True)
    ]


def _operations(document: Document, file: str) -> Iterator[_Operation]:
    for path, given in record(document.content.get("paths")).items():
        if path.startswith("x-"):
            continue
        with naming(f"the path `{path}` of {file}"):
            item = document.followed(given)
            for method, fields in item.items():
                if method.lower() in _METHODS:
                    yield _Operation(method.lower(), path, document.followed(fields), item.get("parameters"))


def _names(operations: list[_Operation]) -> list[str]:
    """A valid `operationId` goes to the first operation that has it, and no name that we make takes it."""
    owners = {op.identifier: op for op in reversed(operations) if _VALID_NAME.fullmatch(op.identifier)}
    owners.pop(SUBMIT, None)
    taken, names = {SUBMIT, *owners}, []
    for operation in operations:
        name = operation.identifier
        if owners.get(name) is not operation:
            name = unused(_words(name) or _words(f"{operation.method} {operation.path}"), taken)
            taken.add(name)
        names.append(name)
    return names


def _words(text: str) -> str:
    return "_".join(re.findall("[A-Za-z0-9_]+", text))


class _Reader:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.requests = Schemas(document, unsent="readOnly")
        self.responses = Schemas(document, unsent="writeOnly")

    def tool(self, name: str, operation: _Operation) -> ImportedTool:
        arguments = self._arguments(operation)
        parameters = {
            "type": "object",
            "properties": {argument.name: argument.schema for argument in arguments},
            "required": [argument.name for argument in arguments if argument.required],
            "additionalProperties": False,
        }
        said = (str(operation.fields.get(key) or "").strip() for key in ("summary", "description"))
        return ImportedTool(
            name,
            "\n\n".join(dict.fromkeys(filter(None, said))) or str(operation),
            self.requests.alone(parameters, "arguments"),
            self._returns(operation),
            read_only=operation.method in _SAFE_METHODS,
        )

    def _arguments(self, operation: _Operation) -> list[_Argument]:
        parameters = self._parameters(operation)
        body = self._body(operation, parameters)
        own = [parameter for place in ("path", "query") for parameter in parameters if parameter["in"] == place]
        written = {parameter["name"] for parameter in own}
        arguments: list[_Argument] = []
        taken = {_BODY} if body else set()
        for parameter in own:
            name = parameter["name"]
            if name in taken:
                name = unused(f"{parameter['in']}_{name}", taken | written)
            taken.add(name)
            arguments.append(self._argument(name, parameter))
        return [*arguments, body] if body else arguments

    def _parameters(self, operation: _Operation) -> list[dict[str, Any]]:
        """An operation's own replace those of its path. A `{name}` in the path that nothing declares is text."""
        found = {}
        for listed in (operation.shared or [], operation.fields.get("parameters") or []):
            if not isinstance(listed, list):
                raise Fault("has `parameters` that are not a list")
            for parameter in map(self.document.followed, listed):
                if not all(isinstance(parameter.get(key), str) for key in ("name", "in")):
                    raise Fault(f"has a parameter with no `name` or no `in`: {preview(parameter)}")
                found[parameter["in"], parameter["name"]] = parameter
        for name in re.findall(r"\{([\w.-]+)\}", operation.path):
            found.setdefault(("path", name), {"in": "path", "name": name, "schema": {"type": "string"}})
        return list(found.values())

    def _argument(self, name: str, holder: dict[str, Any]) -> _Argument:
        """`holder` is a parameter or a request's body."""
        if "schema" in holder:
            schema = holder["schema"]
        elif "content" in holder:
            schema = _media(holder)[1]
        else:
            schema = {key: value for key, value in holder.items() if key not in _ABOUT_PARAMETER}
        schema = self.requests.opened(schema)
        if isinstance(schema, dict) and holder.get("description"):
            schema = {**schema, "description": holder["description"]}
        return _Argument(name, schema, holder.get("required") is True or holder.get("in") == "path")

    def _body(self, operation: _Operation, parameters: list[dict[str, Any]]) -> _Argument | None:
        whole = next((parameter for parameter in parameters if parameter["in"] == "body"), None)
        if holder := whole or self.document.followed(operation.fields.get("requestBody")):
            return self._argument(_BODY, holder)
        form = [self._argument(field["name"], field) for field in parameters if field["in"] == "formData"]
        required = [field.name for field in form if field.required]
        schema = {"type": "object", "properties": {field.name: field.schema for field in form}, "required": required}
        return _Argument(_BODY, schema, bool(required)) if form else None

    def _returns(self, operation: _Operation) -> JsonSchema | None:
        """`default` stands for errors, unless no other response is a success."""
        responses = record(operation.fields.get("responses"))
        codes = sorted(code for code in responses if code[:1] in ("2", "3")) or responses.keys() & {"default"}
        found: list[Any] = []
        for response in (self.document.followed(responses[code]) for code in codes if code[0] != "3"):
            media, schema = _media(response) if "content" in response else ("json", response.get("schema"))
            schema = self.responses.opened(schema)
            if media and not _JSON.fullmatch(media) and record(schema).get("type") != "string":
                schema = {"type": "string", "contentMediaType": media}
            if record(schema) and schema not in found:
                found.append(schema)
        return self.responses.alone(found[0] if len(found) == 1 else {"anyOf": found}, "response") if found else None


def _media(holder: dict[str, Any]) -> tuple[str, Any]:
    """A media type and its schema: JSON where there is a choice, and then a form."""
    content = record(holder["content"])
    media = min(content, key=lambda name: (not _JSON.fullmatch(name), "form" not in name), default="")
    return media, record(content.get(media)).get("schema", {})
