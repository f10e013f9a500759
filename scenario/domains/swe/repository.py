"""The swe domain's file tools, answered exactly from the state `files`."""

from __future__ import annotations

import re

from scenario.domains.swe.paths import find, folders, normal_path
from scenario.runtime.answerers import Exact
from scenario.runtime.turn import Turn
from scenario_compiler.core.errors import EvaluationError, Fault
from scenario_compiler.core.patterns import compile_pattern
from scenario_compiler.core.values import Value, describe, to_text
from scenario_compiler.effects.calls import Reply

_MOST_LINES = 500
_GLOB_PART = re.compile(r"\*\*/|\*\*|\*|\?|\[!?[^\]\\\[]+\]|\{[^{}*?\[]*,[^{}*?\[]*\}|.", re.DOTALL)
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def _files(turn: Turn) -> dict[str, Value]:
    files = turn.episode.state.values["files"]
    if not isinstance(files, dict):
        span = turn.episode.instance.program.analysis.main.symbols["files"].name.span
        raise EvaluationError(span, f"`files` must be a record from path to text, not {describe(files)}")
    return files


def _key(files: dict[str, Value], path: str) -> str | None:
    if path in files:
        return path
    return next(find(files, "at", normal_path(path)), None)


def _under(files: dict[str, Value], folder: str) -> list[str]:
    normal = normal_path(folder)
    return [normal_path(key).removeprefix(f"{normal}/") for key in find(files, "under", normal)]


def _is_folder(files: dict[str, Value], path: str) -> bool:
    return next(find(files, "under", normal_path(path)), None) is not None


def _error(text: str) -> Reply:
    return Reply(f"Error: {text}", failed=True)


def _not_a_file(files: dict[str, Value], path: str) -> Reply:
    return _error(f"{path} is a directory, not a file." if _is_folder(files, path) else f"File not found: {path}")


def read_file(turn: Turn) -> Reply:
    files, path = _files(turn), turn.call.args["file_path"]
    key = _key(files, path)
    return _not_a_file(files, path) if key is None else Reply(to_text(files[key]))


def write_file(turn: Turn) -> Reply:
    files, path = _files(turn), turn.call.args["file_path"]
    key, normal = _key(files, path), normal_path(path)
    if key is None:
        if not normal or path.endswith("/") or _is_folder(files, path):
            return _error(f"{path} is a directory, not a file.")
        if normal.split("/")[0] == "..":
            return _error(f"{path} is outside the repository.")
        if parent := next((other for folder in folders(normal) if folder for other in find(files, "at", folder)), None):
            return _error(f"{parent} is a file, not a directory.")
    is_rooted = key is None and any(find(files, "rooted", ""))
    turn.episode.state.put(files, key or ("/" * is_rooted + normal), turn.call.args["content"])
    return Reply(f"Successfully {'overwrote file' if key else 'created and wrote to new file'}: {path}")


def edit(turn: Turn) -> Reply:
    files, args = _files(turn), turn.call.args
    path, old = args["file_path"], args["old_string"]
    key = _key(files, path)
    if key is None:
        return _not_a_file(files, path)
    text = to_text(files[key])
    first = text.find(old)
    if not old or first < 0:
        return _error(f"`old_string` was not found in {path}. It must match exactly, white space included.")
    if text.find(old, first + 1) >= 0:
        return _error(f"`old_string` occurs more than once in {path}. Give more of the text around it.")
    turn.episode.state.put(files, key, text.replace(old, args["new_string"]))
    return Reply(f"Successfully modified file: {path} (1 replacement).")


def list_directory(turn: Turn) -> Reply:
    files, path = _files(turn), turn.call.args["path"]
    inside = _under(files, path)
    if not inside and normal_path(path):
        return _error(f"{path} is a file, not a directory." if _key(files, path) else f"Directory not found: {path}")
    folders = sorted({f"[DIR] {name.partition('/')[0]}" for name in inside if "/" in name})
    return Reply("\n".join([f"Directory listing for {path}:", *folders, *sorted(n for n in inside if "/" not in n)]))


def _glob_part(match: re.Match[str]) -> str:
    part = match[0]
    if part in _WILDCARDS:
        return _WILDCARDS[part]
    if len(part) > 1 and part[0] == "[":
        return f"[^{part[2:]}" if part[1] == "!" else part
    if len(part) > 1:
        return f"(?:{'|'.join(map(_literal, part[1:-1].split(',')))})"
    return _literal(part)


def _literal(text: str) -> str:
    return "".join(char if char.isalnum() else f"\\x{{{ord(char):x}}}" for char in text)


def _found(lines: list[str], noun: str, pattern: str) -> Reply:
    if not lines:
        return Reply(f'No {noun}s found for "{pattern}".')
    more = [f"… and {len(lines) - _MOST_LINES} more."] if len(lines) > _MOST_LINES else []
    return Reply("\n".join([f'Found {len(lines)} {noun}(s) for "{pattern}":', *lines[:_MOST_LINES], *more]))


def glob(turn: Turn) -> Reply:
    pattern = turn.call.args["pattern"]
    try:
        matcher = compile_pattern(_GLOB_PART.sub(_glob_part, normal_path(pattern)))
    except Fault:
        return _error("this is not a valid glob pattern.")
    return _found(sorted(path for path in _files(turn) if matcher.fullmatch(normal_path(path))), "file", pattern)


def _lines(text: str) -> list[str]:
    return [line.removesuffix("\r") for line in text.removesuffix("\n").split("\n")] if text else []


def search_file_content(turn: Turn) -> Reply:
    files, pattern = _files(turn), turn.call.args["pattern"]
    try:
        matcher = compile_pattern(pattern)
    except Fault as fault:
        return _error(f"{fault.message[:300]}.")
    lines = [
        f"{path}:{number}: {line}"
        for path in sorted(files)
        for number, line in enumerate(_lines(to_text(files[path])), 1)
        if matcher.search(line)
    ]
    return _found(lines, "line", pattern)


ANSWERERS = {
    tool.__name__: Exact(tool) for tool in (read_file, write_file, edit, list_directory, glob, search_file_content)
}
