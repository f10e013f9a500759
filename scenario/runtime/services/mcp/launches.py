"""How to reach a server, and what an episode's `with` fills in."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from scenario_compiler.core.values import to_text

FOLDER, FILES = "folder", "files"
_HOLE = re.compile(r"(?<!\$)\{([^\W\d]\w*)\}")


class Launch(NamedTuple):
    """Either `command` or `url` is empty. Only the caller's holes take a scenario's values, so a file picks no code."""

    command: list[str]
    env: dict[str, str]
    cwd: str
    url: str
    headers: dict[str, str]

    @property
    def _texts(self) -> list[str]:
        return [*self.command[1:], *self.env.values(), self.cwd, *self.headers.values()]

    @property
    def holes(self) -> set[str]:
        return {name for text in self._texts for name in _HOLE.findall(text)}

    def mismatch(self, fields: Iterable[str]) -> str | None:
        """What is wrong with a `with` of just these fields."""
        holes = self.holes
        taken = holes - {FOLDER} | ({FILES} if FOLDER in holes else set())
        if unknown := [name for name in fields if name not in taken]:
            name = FOLDER if unknown[0] == FILES else unknown[0]
            return "makes its own `{folder}`" if name in holes else f"has no `{{{name}}}` for `{unknown[0]}` to go in"
        # In a text with spaces, such as a script, braces may be its own.
        needed = {name for text in self._texts if len(text.split()) == 1 for name in _HOLE.findall(text)}
        missing = sorted(needed.difference(fields, [FOLDER]))
        return f"needs `{missing[0]}`" if missing else None

    def filled(self, values: dict[str, Any]) -> Launch:
        def fill(text: str) -> str:
            return _HOLE.sub(lambda hole: to_text(values[hole[1]]) if hole[1] in values else hole[0], text)

        return self._replace(
            command=[*self.command[:1], *map(fill, self.command[1:])],
            env={name: fill(value) for name, value in self.env.items()},
            cwd=fill(self.cwd),
            headers={name: fill(value) for name, value in self.headers.items()},
        )


def write_files(folder: Path, files: Any) -> None:
    if not isinstance(files, dict):
        raise ValueError("`files` must be a record of paths and their texts")
    for name, content in files.items():
        path = (folder / name).resolve()
        if folder not in path.parents:
            raise ValueError(f"the path `{name}` in `files` is not inside the episode's folder")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(to_text(content), "utf-8", newline="")
