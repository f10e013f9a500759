"""Built-ins on text, numbers and dates."""

from __future__ import annotations

from scenario_compiler.analysis.builtins import Data, Items, Number, builtin
from scenario_compiler.core import json_text, limits
from scenario_compiler.core.errors import Fault, PastLimit
from scenario_compiler.core.patterns import compile_pattern, searchable
from scenario_compiler.core.values import Date, Entity, Value, describe, preview, to_json, to_text
from scenario_compiler.evaluator.frame import Frame
from scenario_compiler.evaluator.operators import checked
from scenario_compiler.text.mentions import mentions
from scenario_compiler.text.slug import slug
from scenario_compiler.worlds import statements
from scenario_compiler.worlds.links import absolute, write_link

textual = builtin("Text")


def _made(frame: Frame, text: str) -> str:
    frame.make_text(len(text))
    return text


@textual
def str_(frame: Frame, value: Data) -> str:
    """Converts a value to text. Text is unchanged, an entity gives its name, and anything else gives JSON."""
    return _made(frame, to_text(value))


@textual
def int_(frame: Frame, value: Data) -> int:
    """Converts a number or text to an int."""
    try:
        return int(checked(int(value)))
    except (TypeError, ValueError):
        kind = PastLimit if isinstance(value, str) and value.strip().lstrip("+-").isdecimal() else Fault
        raise kind(f"cannot make an int of {preview(value)}") from None


@textual
def float_(frame: Frame, value: Data) -> Number:
    """Converts a number or text to a float."""
    try:
        return checked(float(value))
    except (TypeError, ValueError, OverflowError) as error:
        kind = PastLimit if isinstance(error, OverflowError) else Fault
        raise kind(f"cannot make a float of {preview(value)}") from None


@textual
def round_(frame: Frame, number: Number, digits: int | None = None) -> Number:
    """Rounds to the nearest int, or to `digits` decimal places. Ties round to even."""
    try:
        return round(number) if digits is None else round(number, max(digits, -2000))
    except OverflowError:
        raise PastLimit("this number is too large to round") from None


@textual
def abs_(frame: Frame, number: Number) -> Number:
    """The absolute value of the number."""
    return abs(number)


@textual
def lower(frame: Frame, text: str) -> str:
    """In lower case."""
    return text.lower()


@textual
def upper(frame: Frame, text: str) -> str:
    """In upper case."""
    return text.upper()


@textual
def strip(frame: Frame, text: str, characters: str | None = None) -> str:
    """Removes white space, or the given characters, from both ends of the text."""
    return text.strip(characters)


@textual
def split(frame: Frame, text: str, separator: str | None = None, most: int = -1) -> Items:
    """Splits the text at each `separator`, or at white space. `most` is the maximum number of splits."""
    if separator == "":
        raise Fault("the separator cannot be empty", "for the characters, write `[c for c in text]`")
    pieces = text.split(separator, min(most, limits.VALUE_ITEMS) if most >= 0 else limits.VALUE_ITEMS)
    frame.make_items(len(pieces))
    return pieces


@textual
def join(frame: Frame, items: Value, separator: str = "") -> str:
    """The items as text, with the separator between them."""
    if not isinstance(items, (list, dict)):
        raise Fault("`join` takes the list first", "write `join(items, separator)`")
    texts = [to_text(item) for item in frame.weigh(items)]
    frame.make_text(sum(map(len, texts)) + len(separator) * len(texts))
    return separator.join(texts)


@textual
def substitute(frame: Frame, text: str, old: str, new: str) -> str:
    """The text with each `old` replaced by `new`. Neither is a pattern."""
    frame.make_text(len(text) + text.count(old) * (len(new) - len(old)))
    return text.replace(old, new)


@textual
def slug_(frame: Frame, text: str) -> str:
    """Lower-case words joined by hyphens, for a URL."""
    frame.spend(len(text) // 8)
    return slug(text)


@textual
def matches(frame: Frame, text: str, pattern: str) -> bool:
    """Whether an RE2 pattern is found in the text."""
    frame.spend(4)
    return compile_pattern(pattern).search(searchable(text)) is not None


@textual
def capture(frame: Frame, text: str, pattern: str) -> Value:
    """The first match's group, a list if there are several groups, the match if there is none, or null."""
    frame.spend(4)
    found = compile_pattern(pattern).search(searchable(text))
    if found is None:
        return None
    groups = list(found.groups())
    return groups if len(groups) > 1 else groups[0] if groups else found.group(0)


@textual
def json(frame: Frame, value: Data, indent: int | None = None) -> str:
    """The value as JSON text."""
    if indent is not None:
        indent = max(0, min(indent, 8))
        frame.make_text(indent * _margins(value, 1))
    return _made(frame, to_json(value, indent))


def _margins(value: Value, depth: int) -> int:
    """The sum of the depths of the lines that a value takes when indented."""
    if not isinstance(value, (list, dict)):
        return 0
    items = value.values() if isinstance(value, dict) else value
    return depth * (len(value) + 1) + sum(_margins(item, depth + 1) for item in items if isinstance(item, (list, dict)))


@textual
def parse_json(frame: Frame, text: str) -> Value:
    """Parses JSON text. Invalid JSON gives null, so that an agent's text cannot cause an error."""
    frame.spend(len(text) // 4)
    try:
        return json_text.parse_json(text)
    except ValueError:
        return None


@textual
def date(frame: Frame, text: Date) -> Date:
    """A date, from ISO 8601 text. It has `.year`, `.month` and `.day`; add days to it, or subtract a date."""
    return text


@textual
def mentions_(frame: Frame, text: str, value: Data) -> bool:
    """Whether the text has the value as whole tokens, in any usual spelling."""
    frame.spend(4 + len(text) // 16)
    return mentions(text, value)


@builtin("Worlds")
def link(frame: Frame, target: Value, text: str | None = None) -> str:
    """A Markdown link to an entity's first page, or to a URL. `text` defaults to the entity's name, or the URL."""
    if not isinstance(target, (Entity, str)):
        raise Fault(f"`link` needs an entity or a URL, not {describe(target)}")
    if isinstance(target, Entity) and not target.url:
        raise Fault(f"this `{target.kind.name}` has no page yet", "use `link` in a page's text, not in a field")
    url = absolute(target.url) if isinstance(target, Entity) else target
    return _made(frame, write_link(str(target) if text is None else text, url))


@builtin("Worlds")
def fact(frame: Frame, entity: Entity, field: str, text: str | None = None, *, on: Date | None = None) -> str:
    """Writes a field's value, or `text`, and declares that this page states it. With `on`, writes that day's value."""
    page: statements.Statements | None = frame.context.get(statements.CONTEXT)
    if page is None:
        raise Fault("`fact` can be used only in a page's `text`")
    if on is not None and text is not None:
        raise Fault("`fact` takes `text` or `on`, not both")
    return _made(frame, statements.past_value(entity, field, on) if on else page.state(entity, field, text))
