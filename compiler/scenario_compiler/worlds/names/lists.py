"""The word lists in `library/names`, each read on first use."""

from __future__ import annotations

from functools import cache
from typing import Any, NamedTuple

from scenario_compiler.core.resources import resource


class Culture(NamedTuple):
    given: list[str]
    family: list[str]
    family_first: bool
    initials: bool
    gendered: bool


class People(NamedTuple):
    cultures: list[Culture]
    worldwide: list[str]
    families: list[str]
    given: frozenset[str]


class Compounds(NamedTuple):
    stems: list[str]
    endings: list[str]


class Places(NamedTuple):
    styles: list[Compounds]
    before: list[str]
    after: list[str]


class Companies(NamedTuple):
    coined: Compounds
    trades: list[str]


@cache
def people() -> People:
    data = _read("people")
    cultures = [_culture(table) for table in data["cultures"]]
    worldwide = data["worldwide"].split()
    families = [name for culture in cultures for name in culture.family]
    return People(cultures, worldwide, families, frozenset(worldwide).union(*(culture.given for culture in cultures)))


@cache
def places() -> Places:
    data = _read("places")
    return Places([_compounds(table) for table in data["styles"]], data["before"].split(), data["after"].split())


@cache
def companies() -> Companies:
    data = _read("companies")
    return Companies(_compounds(data), data["trades"].split())


def _culture(table: dict[str, Any]) -> Culture:
    family_first = table.get("family_first", False)
    initials = table.get("initials", not family_first)
    gendered = table.get("gendered", False)
    return Culture(table["given"].split(), table["family"].split(), family_first, initials, gendered)


def _compounds(table: dict[str, Any]) -> Compounds:
    return Compounds(table["stems"].split(), table["endings"].split())


def _read(name: str) -> dict[str, Any]:
    import tomllib  # Most scenarios draw no names.

    return tomllib.loads(resource("library", "names", f"{name}.toml").read_text(encoding="utf-8"))
