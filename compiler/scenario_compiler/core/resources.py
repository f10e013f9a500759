"""Finds the grammar, the library and `pyproject.toml`, in an installed package or in a checkout."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

_PACKAGE = Path(__file__).resolve().parent.parent
_ROOT = _PACKAGE if (_PACKAGE / "grammar").is_dir() else _PACKAGE.parent.parent


def resource(*parts: str) -> Path:
    return _ROOT.joinpath(*parts)


@cache
def project() -> dict[str, Any]:
    """The `[project]` table. Unlike installed metadata, it never lags behind an editable checkout."""
    table: dict[str, Any] = tomllib.loads(resource("pyproject.toml").read_text("utf-8"))["project"]
    return table
