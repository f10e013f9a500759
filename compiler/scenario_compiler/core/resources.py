"""Finds the grammar and the library, in an installed package or in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent.parent
_ROOT = _PACKAGE if (_PACKAGE / "grammar").is_dir() else _PACKAGE.parent.parent


def resource(*parts: str) -> Path:
    return _ROOT.joinpath(*parts)
