"""Words a syntax error, and names the slips of people who know Python, YAML or JavaScript."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable

from scenario_compiler.core.diagnostics import Label, Span, did_you_mean
from scenario_compiler.syntax.tokens import SyntaxFault, Token

DECLARATION_WORDS = (
    *("scenario", "import", "include", "param", "let", "fn", "extern", "type", "require", "hidden", "track"),
    *("invariant", "rule", "tool", "tools", "example", "world", "perturb", "event", "user", "task", "reward"),
    *("solution", "test", "each", "implement", "readonly", "shell", "command", "screen"),
)

_BRACES = "a block goes in braces, with no colon"
_BLOCKS = "scenario|hidden|task|user|example|world|perturb|event|reward|solution|test|tool|implement|entity|page|screen"
_COMMENT = "a comment begins with `#`"

# A pattern for the line of the error, with `§` put where the error is, and the hint that it earns, in which `\1` is
# the first group. The first that matches is used.
_SLIPS = [
    (r"§[“”‘’]", "use straight quotes"),
    (r"§`", 'text goes in quotes; f"…{value}…" fills in values'),
    (r"§(//|/\*)|/§\*", _COMMENT),
    (r"§(&&|\|\|)", "write `and` and `or`"),
    (r"§!(?!=)", "write `not`"),
    (r"[=!]=§=", "write `==` or `!=`"),
    (r"([-+])\1\s*§|([-+])§\2", "write `x += 1` or `x -= 1`"),
    (r"§\?", "write `a if condition else b`"),
    (r"=§>|\blambda\b", 'there is no `lambda`: declare a `fn`, or sort with `by="field"`'),
    (r"§\^", "write `**` for a power"),
    (r"§\$", 'fill in values with an f-string: f"…{value}…"'),
    (r"^§---", "this is not YAML: a file is a list of declarations, such as `scenario NAME { domain: mcp }`"),
    (r"^\s*§?(def|function|func)\b", "write `fn name(a, b) = expression`, or `tool name(a: str) { … }`"),
    (r"^\s*§?class\b", "write `type Name = {field: str}`"),
    (r"^\s*§?from ([\w.]+) import\b", r"write `import \1`, and name things through the module"),
    (r"^\s*§?(const|var)\b", "write `let name = value`; declare mutable state in `hidden`"),
    (r"^\s*§?while\b", "there is no `while`: use `for`, or `retry N { … }` in a script"),
    (r"^\s*§?(try|except)\b", "there are no exceptions: test first, and `return fail(reply)`"),
    (r"^\s*§?(raise|throw)\b", "a tool fails with `return fail(reply)`"),
    (r"^\s*§?assert\b", "write `expect` in a script, or declare an `invariant`"),
    (r"^§(state|vars|variables)\b", "the state is declared in `hidden { name: value }`"),
    (r"^§(domain|about|start|name|description)\s*:", "this belongs in `scenario NAME { domain: mcp }`"),
    (r"^\s*§(entity|page)\b", r"`\1` belongs inside a `world`"),
    (r"^\s*§(if|for|return|expect|retry|del)\b", r"`\1` belongs in a tool's body, a `fn`, a `do` block or a script"),
    (r"^\s*§(\w+)\s*=(?!=)", r"write `let \1 = …` for a constant, or `param \1 = …` for a parameter"),
    (r"^\s*let \w+\s*§:", "a `let` has no type: write `let name = value`"),
    (r"^\s*param \w+: [^=]*§\s*$|^\s*param \w+\s*§$", "a parameter needs a default: `param name: int = 3`"),
    (r"^\s*param \w+:.*§", "write `param name = default`, or `param name: type = default`"),
    (r"^\s*fn \w+\(.*\)\s*§", "write `fn name(a, b) = expression`, or `fn name(a, b) { statements }`"),
    (
        r"^\s*(?:field|toggle|select|tabs|button|link|list) f?\"(?!.*\bwith\b)"
        r".*?\b(enabled|error|submit|cancel|rows)\s*§?[:=]",
        r"a widget's options follow `with`: `… with \1 = value`",
    ),
    (r"\b(field|toggle) f?\"[^\"]*\"\s*§", r'bind it to the state: `\1 "Label" = name`'),
    (r"\b(select|tabs) f?\"[^\"]*\".*§", r'write `\1 "Label" = name from ["A", "B"]`'),
    (r"^\s*each\b[^\[({]*§", "write `each name in list`"),
    (r"^\s*implement \w+\s*§\(", "the tool already has its parameters: `implement name { … }`"),
    (r"^\s*command \w+\s*§\(", "a command finds its arguments in `argv`: `command name { … }`"),
    (r"^\s*command \w+§[-.]", 'a name such as this goes in quotes: `command "apt-get" { … }`'),
    (r"^\s*readonly tool §", "declare the tool, and mark it on a line of its own: `readonly name`"),
    (r"^\s*tool \w+\s*§[{:]", "a tool needs parentheses, even with no parameters: `tool name() { … }`"),
    (r"^\s*(rule|invariant|require|track|readonly|import|include|tools)\s*§:", r"there is no colon after `\1`"),
    (r"^\s*(?:import|include|tools)\s+§?\.?§?/", 'a path goes in quotes: "./name.scn"'),
    (r"^\s*(scenario|perturb|event|reward|world|test|screen)\s*§[{:]", r"this block needs a name: `\1 NAME { … }`"),
    (r"^\s*(hidden|task|user|example|solution)\s+§[\w\"]", r"this block takes no name: `\1 { … }`"),
    (
        r"^\s*(?:scenario|perturb|event|reward|tool)\s+\w+§-",
        'join words with `_`, or put the name in quotes: "like-this"',
    ),
    (r"^\s*entity \w+\s*§[{:]", "give a count or rows: `entity Kind[10] { … }`, or `entity Kind from rows`"),
    (r"^\s*(?:\}\s*)?(if|elif|for|retry)\b.*§:", rf"{_BRACES}: `\1 … {{ … }}`"),
    (r"\belse\s*§:|^\s*else§", f"{_BRACES}: `else {{ … }}`"),
    (rf"^\s*({_BLOCKS})\b[^{{]*§[:=]", r"the fields of `\1` go in braces, with nothing before the `{`"),
    (rf"^\s*({_BLOCKS}|if|for|do)\b[^{{:]*§\s*$", "put the opening `{` on this line"),
    (r"^\s*do\s*:", "write `do { … }`, with no colon"),
    (r"(^\s*(if|elif|expect|require|invariant)\b|\b(when|until|score|gate):|\sif\s).*§=", "compare with `==`"),
    (r"^\s*\w+\s*:\s*§[|>]", 'text of several lines goes in """three quotes"""'),
    (r"^\s*§-\s|^\s*-\s.*§", "a list goes in brackets: `[first, second]`"),
    (r"^\s*(\w+)\s*:\s*§$", r"a record or a list goes in brackets: `\1: { … }` or `\1: [ … ]`"),
    (r"^\s*on:\s*\w+\s*,\s*\w+.*§", "several tools go in brackets: `on: [first, second]`"),
    (r"(?:^|[{,])\s*(\w+)\s*§=", r"a field is written `\1: value`"),
    (r"\([^(){}\[\]]*?\b(\w+)\s*§:", r"name an argument with `=`: `\1=value`"),
    (r"\s(if)\s[^{]*§(\s*$|[,)\]}])", "a conditional value needs both sides: `a if condition else b`"),
    (r"§%\s*$|%§", "write a share as a number from 0 to 1, such as `0.2`"),
    (r"[\"']\s*§[rf]*[\"']", "put `,` or `+` between them"),
    (r"^\s*(\w+\s*:|rule)\s*[^\W\d]\w*\s+§\w+(\s+\w|\W*$)", "text goes in quotes"),
    (r"^\s*(\w+)\s+§[\w\"'{\[]", r"a field is written `\1: value`"),
]
_ONLY_IN_FIELDS = "a field is written"
_STRINGS = ("STRING", "FSTRING")
_ENDS_A_VALUE = (*_STRINGS, "NAME", "NUMBER", "RPAR", "RSQB", "RBRACE", "QMARK")


def _hint(span: Span, in_statements: bool) -> str | None:
    text = span.source.text
    before = text[max(0, span.start - 200) : span.start].rpartition("\n")[2]
    line = f"{before}§{text[span.start : span.start + 200].partition(chr(10))[0]}"
    for pattern, hint in _SLIPS:
        if not (in_statements and hint.startswith(_ONLY_IN_FIELDS)) and (found := re.search(pattern, line)):
            return found.expand(hint)
    return None


def explain(
    token: Token, previous: Token | None, brackets: list[Token], expected: set[str], terminals: dict[str, str]
) -> SyntaxFault:
    """The error for a token that the grammar has no use for. `expected` has those that it could have used."""
    source = token.span.source
    at_end = token.type in ("NL", "$END") and token.span.text[:1] in ("", "\n")
    span = Span(source, previous.span.end, previous.span.end) if at_end and previous else token.span
    hint = _hint(span, in_statements="COLON" not in expected)
    found = "the end of the line" if at_end else _shown(token)
    if not brackets and token.type in ("RPAR", "RSQB", "RBRACE") and (previous is None or "$END" in expected):
        return SyntaxFault(span, f"this `{token.span.text}` is unmatched")
    if previous is None:
        if token.type == "NAME":
            hint = hint or did_you_mean(token.value, DECLARATION_WORDS) or f"start with {_either(DECLARATION_WORDS)}"
        return SyntaxFault(span, f"expected a declaration, found {found}", hint)
    if token.type == "$END" and brackets:
        return SyntaxFault(brackets[-1].span, f"this `{brackets[-1].value}` is never closed")
    labels: tuple[Label, ...] = ()
    if brackets and brackets[-1].value != "{" and source.text.find("\n", brackets[-1].span.end, span.start) >= 0:
        if (
            previous.type in _ENDS_A_VALUE
            and "COMMA" in expected
            and "\n" in source.text[previous.span.end : span.start]
        ):
            joined = previous.type in _STRINGS and token.type in _STRINGS
            labels = (Label(Span(source, previous.span.end, previous.span.end + 1), "is a `,` missing here?"),)
            hint = 'strings are joined with `+`; a long one goes in """three quotes"""' if joined else hint
        else:
            labels = (Label(brackets[-1].span, "this bracket is still open"),)
    return SyntaxFault(span, f"expected {_wanted(expected, terminals)}, found {found}", hint, labels)


def _shown(token: Token) -> str:
    text = token.span.text
    if token.type == "STRAY" and not (text.isprintable() and text != "`"):
        return f"the character U+{ord(text):04X} {unicodedata.name(text, '').lower()}".strip()
    first = text.partition("\n")[0][:40]
    return f"`{first}`" if first == text else f"`{first}…`"


def _wanted(expected: set[str], terminals: dict[str, str]) -> str:
    if {"FSTRING", "NUMBER"} <= expected:
        return "a statement" if "RETURN" in expected else "a value"
    if "NUMBER" in expected:
        return "a type"
    words = {name: f"`{text}`" for text, name in terminals.items()}
    words |= {"NAME": "a name", "STRING": "a string", "NL": "the end of the line", "$END": "the end of the line"}
    # After a whole expression or type almost anything may follow, so name only what would end it.
    if "PLUS" in expected or "VBAR" in expected:
        ends = expected & {"COMMA", "RPAR", "RSQB", "LBRACE", "COLON", "ELSE", "NL", "$END", "RBRACE"}
        expected = ends or expected & {"EQUAL"}
        expected -= {"RBRACE", "COMMA"} if "NL" in expected else set()
    elif "NAME" in expected:
        expected &= {"NAME", "RBRACE", "RPAR"}
    options = {words[name] for name in expected if name in words}
    return _either(sorted(options, key=lambda option: (option[0] == "`", option != "`,`", option)))


def _either(options: Iterable[str]) -> str:
    *first, last = [*options] or ["something else"]
    return f"{', '.join(first)} or {last}" if first else last
