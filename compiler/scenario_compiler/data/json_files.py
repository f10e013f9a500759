"""JSON and JSON Lines files."""

from __future__ import annotations

import io
import json
import re

from scenario_compiler.core import limits
from scenario_compiler.core.json_text import MAX_ITEMS, TOO_MANY, check_size, parse_json
from scenario_compiler.core.values import Date, Value
from scenario_compiler.data.encodings import BadData
from scenario_compiler.text.dates import read_iso_date

_ATOM = re.compile(r'"(?:[^"\\]++|\\.)*+"|[^\s,:\[\]{}"]++|[\[\]{}]')
_TWO_RECORDS = re.compile(r"\s*+(\{[^\n]*+)\s++\{")
# A hint for what stands where the parser stopped.
_HINTS = (
    (re.compile(r"(?<=\n)[\[{]"), "a file with one value on each line is JSON Lines: name it .jsonl"),
    (re.compile(r"(?<=^[\[{])\Z"), "a file with one value over many lines is JSON: name it .json"),
    (re.compile("//|/[*]|#"), "JSON has no comments"),
    (re.compile(r"[\]}]|,\s*[\]}]"), "look for a comma before a closing bracket"),
    (re.compile("['“”]"), 'JSON puts text in straight double quotes: "'),
)


def read_json(text: str) -> Value:
    if not text.strip():
        raise BadData("", "it is empty")
    return read_json_lines(text) if _is_json_lines(text) else _parse(text, first_line=1)


def _is_json_lines(text: str) -> bool:
    """Data sets are often published so under `.json`. No JSON text has a whole record on a line and then another."""
    found = _TWO_RECORDS.match(text)
    try:
        return found is not None and isinstance(parse_json(found[1]), dict)
    except ValueError:
        return False


def read_json_lines(text: str) -> list[Value]:
    check_size(text)
    if text.count("\n") > MAX_ITEMS:
        raise BadData("", TOO_MANY)
    # Only `\n` ends a line: U+2028 may stand inside a string.
    lines = enumerate(io.StringIO(text, newline="\n"), 1)
    return [_parse(line.rstrip(), number) for number, line in lines if line.strip()]


def _parse(text: str, first_line: int) -> Value:
    try:
        return _with_dates(parse_json(text, unique_keys=True))
    except json.JSONDecodeError as error:
        place = f"line {first_line + error.lineno - 1}, column {error.colno}"
        cause = error.msg[0].lower() + error.msg[1:].removesuffix(" at").removesuffix(" starting")
        hint = next((hint for pattern, hint in _HINTS if pattern.match(text, error.pos)), None)
        raise BadData(place, f"it is not JSON ({cause})", hint) from None
    except ValueError as error:
        offset = None if str(error) == TOO_MANY else _find_refused(text)
        place = "" if offset is None else f"line {first_line + text.count(chr(10), 0, offset)}"
        raise BadData(place, str(error)) from None


def _find_refused(text: str) -> int | None:
    """The offset of the first number, key or bracket that `parse_json` refuses. Its hooks are not told their place."""
    open_keys: list[set[str]] = []
    before_colon = re.compile(r"\s*:").match
    for atom in _ATOM.finditer(text):
        if atom[0] in "[{":
            open_keys.append(set())
            if len(open_keys) > limits.NESTING:
                return atom.start()
        elif atom[0] in "]}":
            del open_keys[-1:]
        elif open_keys and before_colon(text, atom.end()):
            if atom[0] in open_keys[-1]:
                return atom.start()
            open_keys[-1].add(atom[0])
        elif not atom[0].startswith('"'):
            try:
                parse_json(atom[0])
            except ValueError:
                return atom.start()
    return None


def _with_dates(value: Value) -> Value:
    """`value`, changed in place, with each ISO 8601 date as a date."""
    if isinstance(value, str):
        return Date(value) if len(value) == 10 and read_iso_date(value) else value
    if isinstance(value, (list, dict)):
        container: Value = value
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            container[key] = _with_dates(item)
    return value
