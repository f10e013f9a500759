"""Reading an agent's reply: its final answer, and the table in it."""

from __future__ import annotations

import csv
import re
from dataclasses import dataclass

from scenario_compiler.core.json_text import parse_json
from scenario_compiler.core.values import Value, to_text

_OPEN, _CLOSE = re.compile("<answer>", re.IGNORECASE), re.compile("</answer>", re.IGNORECASE)
_BOX = "\\boxed{"
_BRACE = re.compile(r"\\.|[{}]", re.DOTALL)
_LATEX = re.compile(r"\\(?:text|textbf|textit|mathrm|mathbf)(?=\{)|\\(?=[ %$&#_])|\\[,;!]|[{}]")
_FENCE = re.compile(r"^[ \t]*+```[\w-]*+[ \t\r]*+$", re.MULTILINE)
_PIPE = re.compile(r"(?<!\\)\|")
_RULE = re.compile(r"[\s|:]*+-[\s|:-]*+")


def final_answer(reply: str) -> str:
    """What the reply's single `<answer>` or `\\boxed{}` holds, or else all of it. Several hold nothing."""
    parts = _OPEN.split(reply)
    closed = [inside[0] for part in parts[1:] if len(inside := _CLOSE.split(part, 1)) == 2]
    if len(closed) > 1:
        return ""
    reply = closed[0] if closed else reply
    if _BOX in reply:
        return _unbox(reply) if reply.count(_BOX) == 1 else ""
    return reply.strip()


def _unbox(reply: str) -> str:
    start, depth = reply.index(_BOX) + len(_BOX), 1
    for brace in _BRACE.finditer(reply, start):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if not depth:
            inside = reply[start : brace.start()].strip()
            return inside if json_collection(inside) is not None else _LATEX.sub("", inside)
    return ""


def code_in(text: str) -> str:
    """What the code blocks of `text` hold, or all of it if it has none."""
    parts = _FENCE.split(text)
    return ("\n".join(parts[1::2]) if len(parts) > 2 else text).strip()


def json_collection(text: str) -> Value:
    """The list or record that `text` is, or None."""
    try:
        return parse_json(text) if text.startswith(("[", "{")) else None
    except ValueError:
        return None


@dataclass(frozen=True, slots=True)
class Table:
    rows: list[list[str]]  # With the header, if there is one.
    has_header: bool  # False if the format does not say.


def read_table(text: str) -> list[dict[str, Value]] | Table:
    """The records of a JSON table, or the cells of a Markdown or CSV one."""
    body = code_in(text)
    data = _json_table(body)
    if isinstance(data, dict):
        data = next(iter(data.values())) if [type(item) for item in data.values()] == [list] else [data]
    if data is not None:
        if data and all(isinstance(row, list) for row in data):
            return Table([list(map(to_text, row)) for row in data], has_header=False)
        return [row if isinstance(row, dict) else {} for row in data]
    return _markdown(text) or _delimited(body)


def _json_table(text: str) -> Value:
    if (whole := json_collection(text)) is not None:
        return whole
    if text.startswith("{"):
        return json_collection("[" + ",".join(filter(str.strip, text.split("\n"))) + "]")
    among_prose = json_collection(text[text.find("[") : text.rfind("]") + 1])
    return among_prose if among_prose and isinstance(among_prose[0], dict) and "|" not in text else None


def _markdown(text: str) -> Table | None:
    lines = [line.strip() for line in text.split("\n") if "|" in line]
    ruled = len(lines) > 1 and bool(_RULE.fullmatch(lines[1]))
    if not lines or not (ruled or lines[0].startswith("|") or "," not in lines[0]):
        return None
    rows = [_PIPE.split(line.removeprefix("|").removesuffix("|")) for line in lines if not _RULE.fullmatch(line)]
    return Table([[cell.strip().replace("\\|", "|") for cell in row] for row in rows], has_header=ruled)


def _delimited(text: str) -> Table:
    lines = [line for line in text.replace("\r", "\n").split("\n") if line.strip() and not line.rstrip().endswith(":")]
    delimiter = max("\t;,", key=lines[0].count) if lines else ","
    try:
        rows = list(csv.reader((line + "\n" for line in lines), delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        rows = []
    return Table([[cell.strip() for cell in row] for row in rows], has_header=False)
