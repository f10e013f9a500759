"""Reads the tools of a Python class: its public methods, with their annotations and docstrings."""

from __future__ import annotations

import ast
import inspect
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from scenario.core.functions import function_named, resolved
from scenario.runtime.services.conversion import Parameters
from scenario_compiler.core.errors import ScenarioError
from scenario_compiler.schema.imported import ImportedTool
from scenario_compiler.schema.validation import JsonSchema

_HOOKS = ("call", "close", "fork", "state")
_SECTION = re.compile(r"^(?:Args|Arguments|Parameters|Returns|Raises):$|^:(?:param|returns?|raises)\b", re.MULTILINE)
_BLANKS: dict[str, Any] = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": [], "object": {}}
_BUGS = {"Exception", "BaseException", "NotImplementedError", "AssertionError"}


class PythonClass(NamedTuple):
    name: str
    file: Path
    make: type
    tools: list[ImportedTool]
    arguments: dict[str, Any]
    """A blank value for each argument that its constructor needs."""
    errors: list[str]
    """The exceptions that its file raises by name."""

    def has(self, method: str) -> bool:
        return callable(getattr(self.make, method, None))


def read_class(spec: str) -> PythonClass:
    """Runs the file, but makes no instance."""
    found = function_named(spec)
    if found is None:
        raise ScenarioError(f"--python takes FILE.py:CLASS, not {spec!r}.")
    make = resolved(found)
    if not isinstance(make, type):
        raise ScenarioError(f"`{found.name}` in {found.path} is not a class.")
    owners = [owner for owner in reversed(make.__mro__) if not owner.__module__.startswith(("builtins", "pydantic"))]
    names = dict.fromkeys(name for owner in owners for name in vars(owner) if not name.startswith("_"))
    tools = [_tool(make, name) for name in names if inspect.isroutine(getattr(make, name, None))]
    tools = [tool for tool in tools if not _is_hook(tool)]
    needed = Parameters(make).schema()
    arguments = {name: _blank(needed["properties"][name]) for name in needed["required"]}
    file = Path(spec.strip().rpartition(":")[0])
    return PythonClass(found.name, file, make, tools, arguments, _raised(file))


def _is_hook(tool: ImportedTool) -> bool:
    """The runtime calls these itself. A `close(ticket)` is a tool like any other."""
    return tool.name in _HOOKS and (tool.name == "call" or not tool.parameters["required"])


def _tool(owner: type, name: str) -> ImportedTool:
    method: Callable[..., Any] = getattr(owner, name)
    if inspect.isfunction(inspect.getattr_static(owner, name)):
        method = method.__get__(owner)  # Bound to anything, so that its signature has no `self`.
    doc = inspect.getdoc(method) or ""
    schema = Parameters(method).schema()
    for argument, field in schema["properties"].items():
        if said := re.search(rf"^(?: +|:param (?:\S+ )?){argument}(?: \(.*\))?: *(\S.*)", doc, re.MULTILINE):
            field.setdefault("description", said[1])
    return ImportedTool(name, _SECTION.split(doc)[0].strip(), schema, None)


def _blank(schema: JsonSchema) -> Any:
    return schema["enum"][0] if "enum" in schema else _BLANKS.get(str(schema.get("type")))


def _raised(file: Path) -> list[str]:
    raises = (node.exc for node in ast.walk(ast.parse(file.read_bytes())) if isinstance(node, ast.Raise) and node.exc)
    names = (
        ast.unparse(raised.func if isinstance(raised, ast.Call) else raised).rpartition(".")[2] for raised in raises
    )
    return sorted({name for name in names if name.isidentifier() and name[0].isupper()} - _BUGS)
