"""Quotes the author's code for the model, with this episode's constants written in."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable, Iterator

from scenario_compiler.analysis.builtins import Builtin
from scenario_compiler.analysis.symbols import Symbol
from scenario_compiler.core.diagnostics import Span
from scenario_compiler.core.errors import EvaluationError, Fault
from scenario_compiler.core.quoting import code, fenced, inert_json
from scenario_compiler.core.values import Value, measure, plain
from scenario_compiler.program.instance import Instance
from scenario_compiler.prompt.catalog import Catalog
from scenario_compiler.prompt.facts import stated
from scenario_compiler.syntax import nodes

_LONGEST_INLINE = 160
_MOST_ITEMS = 20_000
_CONSTANTS = ("let", "param", "task")
_PLAIN_NODES = (nodes.Literal, nodes.Index, nodes.Compare, nodes.Logic, nodes.Unary, nodes.Arithmetic)
_OPEN = object()

# A string, which stays as it is, or a comment, which would swallow the rest of an expression put on one line.
_STRING_OR_COMMENT = re.compile(r'''(""".*?"""|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')|#[^\n]*''', re.DOTALL)
_BETWEEN_FIELDS = re.compile(r'(?<=[^\s,({\[])[ \t]*\n\s*(?=(?:\w+|"[^"\n]*"|\[[^\]\n]*\]):|\*\*\w)')

_CONTEXT = {
    "args": "the call's arguments",
    "tool": "the name of the tool called",
    "turn": "the turn's number, from 1",
    "clock": "seconds since the start; each turn adds one when it ends",
    "history": "the earlier calls",
    "initial": "the state before the first turn",
    "screen": "the current screen",
    "target": "the screen's line for the element acted on, or empty text",
    "observation": "what the call showed",
    "result": "the observation, read as JSON",
    "failed": "whether the call failed",
    "fired": "the names of the perturbations that happened on the call",
}
_EXPLAINED = {"where", "matches", "capture", "mentions", "substitute"}  # Their docstrings go into prompts.


class Listings:
    """`glossary` gathers what the quoted code names and does not explain."""

    def __init__(self, instance: Instance, catalog: Catalog | None = None) -> None:
        self.instance = instance
        self.catalog = catalog or Catalog(instance.binding)
        self.meanings = instance.program.analysis.meanings
        self.glossary: dict[str, str] = {}
        self.constants: dict[str, Value] = {}
        """Those that are data, and too long to stand in for their names."""
        self._pending: list[tuple[str, nodes.Fn]] = []

    def expression(self, node: nodes.Expr) -> str:
        """Fit to stand on one line."""
        text = self._quote(node.span, [node])
        if "\n" not in text:
            return text
        return _BETWEEN_FIELDS.sub(", ", _STRING_OR_COMMENT.sub(lambda found: found[1] or "", text))

    def condition(self, node: nodes.Expr) -> str | None:
        """Less the parts of an `and` that this episode's constants settle: empty if it must hold, None if it cannot."""
        parts = node.operands if isinstance(node, nodes.Logic) and node.op == "and" else [node]
        values = [self._settled(part) for part in parts]
        if any(value is not _OPEN and not value for value in values):
            return None
        return " and ".join(self.expression(part) for part, value in zip(parts, values, strict=True) if value is _OPEN)

    def block(self, body: nodes.Body, fields: Iterable[nodes.Entry] = ()) -> str:
        return textwrap.dedent(self._quote(body.span, [*fields, *body]).expandtabs(2)).strip()

    def entries(self, with_constants: bool = True) -> list[str]:
        while self._pending:
            name, fn = self._pending.pop()
            parts = [p.name.id + (f" = {self.expression(p.default)}" if p.default else "") for p in fn.parameters]
            head = f"{name}({', '.join(parts)})"
            self.glossary[name] = f"- {code(head)} {self._gives(fn.body)}"
        return [entry for name, entry in self.glossary.items() if with_constants or name not in self.constants]

    def _gives(self, body: nodes.Expr | None) -> str:
        if body is None:
            return "is a program outside this scenario"
        if isinstance(body, nodes.Procedure):
            return f"runs this. In a tool, its `return fail(…)` fails the whole call:\n{fenced(self.block(body.body))}"
        text = self._quote(body.span, [body])
        return f"gives:\n{fenced(text)}" if "\n" in text else f"gives {code(text)}"

    def _quote(self, span: Span, roots: Iterable[nodes.Node]) -> str:
        text, position, pieces = span.source.text, span.start, []
        for place, value in sorted(
            (found for root in roots for found in self._constants(root)), key=lambda f: f[0].start
        ):
            pieces += [text[position : place.start], value]
            position = place.end
        return "".join([*pieces, text[position : span.end]])

    def _constants(self, node: nodes.Node) -> Iterator[tuple[Span, str]]:
        meaning, name = self.meanings.get(node), node.span.text.strip("()")
        if isinstance(meaning, Symbol) and meaning.kind in _CONSTANTS:
            if (written := self._constant(name, self.instance.values[meaning.key])) is not None:
                yield node.span, written
        elif isinstance(node, (nodes.Field, nodes.Index)) and (text := _short(self._settled(node))):
            yield node.span, text  # One cell of a constant, and not the whole of it.
        elif isinstance(meaning, Symbol) and isinstance(meaning.node, nodes.Fn):
            if name not in self.glossary:
                self.glossary[name] = ""
                self._pending.append((name, meaning.node))
        elif isinstance(meaning, Symbol) and meaning.kind == "service":
            self.glossary.setdefault(name, f"- `{name}`: a program outside this scenario, with a state of its own.")
        elif isinstance(meaning, Builtin):
            if meaning.name in _EXPLAINED or meaning.group.startswith(("Effects", "Outcomes")):
                self.glossary.setdefault(name, f"- `{name}(…)`: {_meaning(meaning)}")
        elif isinstance(meaning, str) and meaning in _CONTEXT:
            self.glossary.setdefault(name, f"- `{name}`: {_CONTEXT[meaning]}.")
        else:
            for child in node.children():
                yield from self._constants(child)

    def _settled(self, node: nodes.Expr) -> Value:
        """The value of an expression over constants alone, or `_OPEN`."""
        try:
            return self.instance.evaluate(node) if self._is_settled(node) else _OPEN
        except EvaluationError:  # The code around it may keep it from ever running.
            return _OPEN

    def _is_settled(self, node: nodes.Node) -> bool:
        if (meaning := self.meanings.get(node)) is not None:
            return isinstance(meaning, Symbol) and meaning.kind in _CONSTANTS
        if isinstance(node, nodes.Field):
            return self._is_settled(node.owner)
        return isinstance(node, _PLAIN_NODES) and all(map(self._is_settled, node.children()))

    def _constant(self, name: str, value: Value) -> str | None:
        """The value, if it is short enough to stand in for its name."""
        if name in self.constants:
            return None
        try:
            is_large = self.catalog.tokens(value) > _MOST_ITEMS // 2 and measure(value) > _MOST_ITEMS
            shown = None if is_large else plain(value)
        except Fault:
            sentence = getattr(value, "sentence", None)
            self.glossary.setdefault(
                name, f"- {code(name)}: " + (code(sentence()) if sentence else "too large to show.")
            )
            return None
        if not is_large and len(text := inert_json(shown)) <= _LONGEST_INLINE:
            return text
        self.constants[name] = value
        self.glossary.setdefault(name, f"- {code(name)}: too large to show." if is_large else stated((name,), shown))
        return None


def _short(value: Value) -> str | None:
    is_scalar = value is None or isinstance(value, (str, int, float))
    return text if is_scalar and len(text := inert_json(value)) <= _LONGEST_INLINE else None


def _meaning(builtin: Builtin) -> str:
    return _TO_THE_MODEL.get(builtin.name, builtin.summary)


# Where the reference speaks to authors, and the model needs other words.
_TO_THE_MODEL = {
    "fail": "The call changes nothing, and its observation is this error.",
    "simulate": "Write the observation yourself, as described. Mention each of `facts` and none of `never`.",
    "default": "Answer as this tool usually would.",
    "where": "The rows whose fields have these values.",
}
