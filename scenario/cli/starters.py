"""The files that `scenario new` writes: each domain's `starter.scn`."""

from __future__ import annotations

import re
from pathlib import Path

from scenario_compiler.analysis.domains import DOMAINS
from scenario_compiler.core.diagnostics import did_you_mean


def path_for(name: Path) -> Path:
    return name if name.name.endswith(".scn") else name.with_name(f"{name.name}.scn")


def stem_of(name: Path) -> str:
    """The scenario's name. Raises `ValueError` for one that cannot be used."""
    stem = name.name.removesuffix(".scn")
    if not re.fullmatch(r"\w[\w .-]*", stem):
        raise ValueError(f"a name is made of letters, digits, `_`, `-`, `.` and spaces, unlike {str(name)!r}")
    return stem


def starter(name: Path, domain: str) -> str:
    """The text of a new scenario. Raises `ValueError` for a name or a domain that cannot be used."""
    if domain not in DOMAINS:
        hint = did_you_mean(domain, DOMAINS) or f"the domains are {', '.join(sorted(DOMAINS))}"
        raise ValueError(f"there is no domain `{domain}`: {hint}")
    template = DOMAINS[domain].file("starter.scn")
    if not template.is_file():
        raise ValueError(f"the domain `{domain}` comes with no starter.scn")
    stem = stem_of(name)
    written = stem if re.fullmatch(r"[A-Za-z_]\w*", stem, re.ASCII) else f'"{stem}"'
    return template.read_text("utf-8").replace("scenario starter {", f"scenario {written} {{", 1)
