"""The names of the shipped catalogue. A family's split is the folder that holds its file."""

from __future__ import annotations

import os
from functools import cache
from pathlib import Path
from typing import NamedTuple

from scenario_compiler.core.diagnostics import did_you_mean
from scenario_compiler.core.errors import Fault
from scenario_compiler.core.resources import resource

CATALOGUE = "std.catalogue"


class Family(NamedTuple):
    name: str
    """As `std.catalogue.files_archive_old`."""
    split: str
    path: Path

    @property
    def summary(self) -> str:
        """The comment on its first line."""
        return self.path.read_text("utf-8").partition("\n")[0].lstrip("# ")


@cache
def families() -> tuple[Family, ...]:
    paths = resource("library", "std", "catalogue").glob("*/*.scn")
    return tuple(sorted(Family(f"{CATALOGUE}.{path.stem}", path.parent.name, path) for path in paths))


def family_named(name: str) -> Family | None:
    if not name.startswith(f"{CATALOGUE}."):
        return None
    return next((one for one in families() if name in (one.name, f"{CATALOGUE}.{one.split}.{one.path.stem}")), None)


def _is_ours(path: str) -> bool:
    """A file or folder of that name comes first."""
    return f"{path}.".startswith(f"{CATALOGUE}.") and not os.path.lexists(path)


def families_at(path: str | os.PathLike[str]) -> list[Family]:
    """Those that a path stands for: all, a split's or one. None for a path of any other kind."""
    if not _is_ours(name := os.fspath(path)):
        return []
    if one := family_named(name):
        return [one]
    return [one for one in families() if name in (CATALOGUE, f"{CATALOGUE}.{one.split}")]


def family_source(path: str) -> str | None:
    """The text of the one family that a path names."""
    if not _is_ours(path):
        return None
    if one := family_named(path):
        return one.path.read_text("utf-8")
    if found := families_at(path):
        hint = f"name one, such as {found[0].name}; `scenario catalogue` lists them"
        raise Fault(f"{path} is {len(found)} scenarios, and one is needed here", hint)
    known = [*dict.fromkeys(f"{CATALOGUE}.{one.split}" for one in families()), *(one.name for one in families())]
    hint = did_you_mean(path, known) or "`scenario catalogue` lists its families"
    raise Fault(f"{path} is neither a file nor in the catalogue", hint)
