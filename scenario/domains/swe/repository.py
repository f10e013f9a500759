"""The swe domain's file tools, answered exactly from the state `files`."""

from __future__ import annotations

import re
from collections.abc import Callable

from scenario.domains.swe.paths import normal_path
from scenario.domains.swe.workspaces import Refused, Workspace, workspace_of
from scenario.runtime.answerers import Exact
from scenario.runtime.turn import Turn
from scenario_compiler.analysis.domains import Args
from scenario_compiler.core.errors import Fault
from scenario_compiler.core.patterns import compile_pattern
from scenario_compiler.effects.calls import Reply

_MOST_LINES = 500
_GLOB_PART = re.compile(r"\*\*/|\*\*|\*|\?|\[!?[^\]\\\[]+\]|\{[^{}*?\[]*,[^{}*?\[]*\}|.", re.DOTALL)
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def _error(text: str) -> Reply:
    return Reply(f"Error: {text}", failed=True)


def _not_a_file(files: Workspace, path: str) -> Reply:
    return _error(f"{path} is a directory, not a file." if files.is_folder(path) else f"File not found: {path}")


def read_file(files: Workspace, args: Args) -> Reply:
    text = files.text(args["file_path"])
    return _not_a_file(files, args["file_path"]) if text is None else Reply(text)


def write_file(files: Workspace, args: Args) -> Reply:
    was_there = files.write(args["file_path"], args["content"])
    done = "overwrote file" if was_there else "created and wrote to new file"
    return Reply(f"Successfully {done}: {args['file_path']}")


def edit(files: Workspace, args: Args) -> Reply:
    path, old = args["file_path"], args["old_string"]
    text = files.text(path)
    if text is None:
        return _not_a_file(files, path)
    first = text.find(old)
    if not old or first < 0:
        return _error(f"`old_string` was not found in {path}. It must match exactly, white space included.")
    if text.find(old, first + 1) >= 0:
        return _error(f"`old_string` occurs more than once in {path}. Give more of the text around it.")
    files.write(path, text.replace(old, args["new_string"]))
    return Reply(f"Successfully modified file: {path} (1 replacement).")


def list_directory(files: Workspace, args: Args) -> Reply:
    path = args["path"]
    names = files.names(path)
    if names is None:
        is_file = files.text(path) is not None
        return _error(f"{path} is a file, not a directory." if is_file else f"Directory not found: {path}")
    folders = sorted(f"[DIR] {name[:-1]}" for name in names if name.endswith("/"))
    return Reply("\n".join([f"Directory listing for {path}:", *folders, *sorted(n for n in names if "/" not in n)]))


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


def glob(files: Workspace, args: Args) -> Reply:
    pattern = args["pattern"]
    try:
        matcher = compile_pattern(_GLOB_PART.sub(_glob_part, normal_path(pattern)))
    except Fault:
        return _error("this is not a valid glob pattern.")
    return _found(sorted(path for path in files.paths() if matcher.fullmatch(normal_path(path))), "file", pattern)


def _lines(text: str) -> list[str]:
    return [line.removesuffix("\r") for line in text.removesuffix("\n").split("\n")] if text else []


def search_file_content(files: Workspace, args: Args) -> Reply:
    pattern = args["pattern"]
    try:
        matcher = compile_pattern(pattern)
    except Fault as fault:
        return _error(f"{fault.message[:300]}.")
    lines = [
        f"{path}:{number}: {line}"
        for path in sorted(files.paths())
        for number, line in enumerate(_lines(files.text(path) or ""), 1)
        if matcher.search(line)
    ]
    return _found(lines, "line", pattern)


def _answerer(tool: Callable[[Workspace, Args], Reply]) -> Exact:
    def answer(turn: Turn) -> Reply:
        args = turn.call.args
        try:
            return tool(workspace_of(turn), args)
        except Refused as refused:
            return _error(str(refused))
        except OSError as error:
            return _error(f"{error.strerror}: {args.get('file_path', args.get('path', '.'))}")

    return Exact(answer)


ANSWERERS = {
    tool.__name__: _answerer(tool) for tool in (read_file, write_file, edit, list_directory, glob, search_file_content)
}
