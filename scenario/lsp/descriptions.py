"""What is said of a name, in a hover, a completion or a signature."""

from __future__ import annotations

import json
from itertools import takewhile
from typing import NamedTuple

from lsprotocol import types

from scenario.lsp import vocabulary
from scenario.lsp.cursor import extent
from scenario_compiler.analysis.builtins import Builtin
from scenario_compiler.analysis.findings import Meaning
from scenario_compiler.analysis.symbols import Local, Symbol
from scenario_compiler.analysis.tool_specs import ToolSpec
from scenario_compiler.core.diagnostics import Span
from scenario_compiler.schema.validation import type_text
from scenario_compiler.syntax import nodes

_MOST_LINES = 12
_MOST_CHARS = 1200


class About(NamedTuple):
    code: str = ""
    words: str = ""
    place: Span | None = None
    """Where it is declared."""

    def markup(self) -> types.MarkupContent:
        fence = "```"
        while fence in self.code:
            fence += "`"
        parts = [self.code and f"{fence}scenario\n{self.code}\n{fence}", self.words]
        return types.MarkupContent(types.MarkupKind.Markdown, "\n\n".join(filter(None, parts)))


class Signature(NamedTuple):
    name: str
    parameters: dict[str, str]
    """Each one's name, and how it is written."""
    words: str

    @property
    def code(self) -> str:
        return f"{self.name}({', '.join(self.parameters.values())})"


SUBMIT = Signature("submit", {"reply": "reply"}, vocabulary.SUBMIT)
CALL = Signature("call", {"name": "name", "arguments": "arguments"}, "Calls a tool by its name, with a record.")
PERSIST = Signature("persist", {"call": "call"}, "Makes a call until its whole reply is known, whatever perturbs it.")
SCRIPT_CALLS = {"submit": SUBMIT, "call": CALL, "persist": PERSIST}
"""What a script can call besides tools."""


def _comment_above(span: Span) -> str:
    *above, own = span.source.text[max(0, span.start - _MOST_CHARS) : span.start].split("\n")
    comments = takewhile(lambda line: line.startswith("#"), (line.strip() for line in reversed(above)))
    return "" if own.strip() else " ".join(line.lstrip("# ") for line in reversed(list(comments)))


def of_node(node: nodes.Node, name: nodes.Node) -> About:
    """A declaration as it is written, cut short, with the comment above it."""
    margin = " " * (node.span.source.position(node.span.start)[1] - 1)
    text = extent(node).text
    lines = [line.removeprefix(margin) for line in text[:_MOST_CHARS].split("\n")]
    is_cut = len(lines) > _MOST_LINES or len(text) > _MOST_CHARS
    return About("\n".join(lines[:_MOST_LINES] + ["…"] * is_cut), _comment_above(node.span), name.span)


def _written(parameters: list[nodes.Parameter]) -> dict[str, str]:
    return {parameter.name.id: " ".join(parameter.span.text.split()) for parameter in parameters}


def signature(callee: Builtin | Symbol | ToolSpec) -> Signature | None:
    if isinstance(callee, Builtin):
        defaults = {name: f"={json.dumps(value, default=str)}" for name, value in callee.defaults.items()}
        written = {name: name + defaults.get(name, "") for name in callee.names}
        leading = {name: written[name] for name in callee.leading}
        rest = {"*": f"{callee.rest}…"} if callee.rest else {}
        more = {"**": "field=value…"} if callee.open_keywords else {}
        return Signature(callee.name, {**leading, **rest, **written, **more}, callee.summary)
    if isinstance(callee, ToolSpec):
        return tool_signature(callee)
    node = callee.node
    if isinstance(node, nodes.Fn):
        return Signature(node.name.id, _written(node.parameters), _comment_above(node.span))
    return None


def tool_signature(tool: ToolSpec) -> Signature:
    source = tool.source
    if isinstance(source, nodes.Tool):
        written = _written(source.parameters)
    else:
        properties = source.parameters.get("properties", {})
        written = {name: f"{name}: {type_text(schema, source.parameters)}" for name, schema in properties.items()}
    cursor = {"cursor": "cursor: str?"} if tool.paginated else {}
    return Signature(tool.name, {**written, **cursor}, source.description)


def of_tool(tool: ToolSpec) -> About:
    called = tool_signature(tool)
    place = tool.source.name.span if isinstance(tool.source, nodes.Tool) else tool.span
    words = f"Only the user can call it. {called.words}".strip() if tool.for_user else called.words
    return About(f"tool {called.code}", words, place)


def of_meaning(meaning: Meaning) -> About:
    if isinstance(meaning, str):
        return About(meaning, vocabulary.RUNTIME_NAMES.get(meaning, ""))
    if isinstance(meaning, Local):
        span = meaning.name.span
        return About(span.source.line(span.source.position(span.start)[0]).strip()[:_MOST_CHARS], "A local.", span)
    if isinstance(meaning, Builtin):
        called = signature(meaning)
        return About(called.code if called else "", meaning.summary)
    about = of_node(meaning.node, meaning.name)
    if meaning.kind == "state":
        return about._replace(words=f"Hidden state. {about.words}".strip())
    return about
