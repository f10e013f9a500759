"""Finds the keys of `files` by path. The files that an episode starts with are indexed once, for all episodes."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Iterator
from typing import Any, Literal, TypeAlias

from scenario_compiler.core.values import memo_of
from scenario_compiler.evaluator.views import RecordView

Relation: TypeAlias = Literal["at", "under", "rooted"]


def normal_path(path: str) -> str:
    """`./a`, `/a` and `b/../a` are one file. The root is empty text."""
    path = posixpath.normpath(path).lstrip("/")
    return "" if path == "." else path


def folders(normal: str) -> Iterator[str]:
    """The folders that hold a path, from the root down."""
    yield ""
    yield from (normal[:at] for at, char in enumerate(normal) if char == "/")


def _is(key: str, relation: Relation, normal: str) -> bool:
    if relation == "rooted":
        return key.startswith("/")
    place = normal_path(key)
    return place == normal if relation == "at" else not normal or place.startswith(f"{normal}/")


def _index(keys: Iterable[str]) -> dict[tuple[Relation, str], list[str]]:
    index: dict[tuple[Relation, str], list[str]] = {}
    for key in keys:
        normal = normal_path(key)
        index.setdefault(("at", normal), []).append(key)
        for folder in folders(normal):
            index.setdefault(("under", folder), []).append(key)
        if key.startswith("/"):
            index.setdefault(("rooted", ""), []).append(key)
    return index


def find(files: Any, relation: Relation, normal: str) -> Iterator[str]:
    """The keys that are at or under a path, or that start with a slash, in the order of `files`."""
    unindexed = files
    if isinstance(files, RecordView) and (memo := memo_of(files.base)) is not None:
        if "paths" not in memo:
            memo["paths"] = _index(files.base)
        gone, unindexed = (files.edits.gone, files.edits.tail) if files.edits else ((), ())
        yield from (key for key in memo["paths"].get((relation, normal), ()) if key not in gone)
    yield from (key for key in unindexed if _is(key, relation, normal))
