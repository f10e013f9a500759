"""The settings of the `shell` block, as one episode has them."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable
from typing import NamedTuple

from scenario_compiler.core.errors import EvaluationError
from scenario_compiler.core.values import Value, preview, to_text
from scenario_compiler.data.entries import epoch_of
from scenario_compiler.syntax import nodes

_WORD = re.compile(r"\w[\w.-]{0,63}", re.ASCII)
_VARIABLE = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_DATE = "2026-03-02 09:14:07"


class ShellSettings(NamedTuple):
    user: str
    host: str
    cwd: str
    env: dict[str, str]
    disk: int | None
    """In bytes. With none, every write fits."""
    epoch: float
    """The time at reset, in seconds since 1970."""

    @property
    def home(self) -> str:
        return home_of(self.user)

    def prompt(self, cwd: str) -> str:
        place = f"~{cwd.removeprefix(self.home)}" if f"{cwd}/".startswith(f"{self.home}/") else cwd
        return f"{self.user}@{self.host}:{place}{'#' if self.user == 'root' else '$'} "


def home_of(user: str) -> str:
    return "/root" if user == "root" else f"/home/{user}"


def _is_word(value: Value) -> bool:
    return isinstance(value, str) and bool(_WORD.fullmatch(value))


_FIELDS: dict[str, tuple[Callable[[Value], bool], str]] = {
    "user": (_is_word, 'a name such as "root"'),
    "host": (_is_word, 'a name such as "web-1"'),
    "cwd": (lambda value: isinstance(value, str) and value.startswith("/"), 'a path from the root, such as "/srv"'),
    "env": (lambda value: isinstance(value, dict) and all(map(_VARIABLE.fullmatch, value)), "a record of variables"),
    "disk": (lambda value: type(value) in (int, float) and value >= 1, "a number of bytes"),
    "date": (lambda value: epoch_of(value) is not None, f'a date, or a time such as "{_DATE}"'),
}


def shell_settings(node: nodes.Shell, evaluate: Callable[..., Value], repository: str) -> ShellSettings:
    """`repository` is the domain's folder for relative paths, if it has one."""
    given: dict[str, Value] = {}
    for name, (fits, wanted) in _FIELDS.items():
        if written := node.get(name):
            value = given[name] = evaluate(written, "Shell", name)
            if not fits(value):
                raise EvaluationError(written.span, f"`{name}` needs {wanted}, not {preview(value)}")
    user = given.get("user", "root")
    return ShellSettings(
        user,
        given.get("host", "host"),
        "/" + posixpath.normpath(given.get("cwd", repository or home_of(user))).lstrip("/"),
        {name: to_text(value) for name, value in given.get("env", {}).items()},
        int(given["disk"]) if "disk" in given else None,
        epoch_of(given.get("date", _DATE)) or 0,
    )
