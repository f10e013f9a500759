"""Renders the library's templates. Authors' text is only ever a value in one, never a template."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import Any

from scenario_compiler.core import quoting
from scenario_compiler.core.resources import resource


@cache
def _environment() -> Any:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(resource("library")),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    for quote in (quoting.prose, quoting.one_line, quoting.fenced, quoting.code, quoting.shown):
        environment.filters[quote.__name__] = quote
    return environment


def render(template: str, /, **values: object) -> str:
    return str(_environment().get_template(f"{template}.md.j2").render(values)).strip()


@cache
def render_file(path: Path) -> str:
    """A template outside the library, which may extend one inside it."""
    return str(_environment().from_string(path.read_text("utf-8")).render()).strip()
