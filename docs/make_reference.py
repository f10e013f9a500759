"""Writes docs/reference.md from the code and the library: `python docs/make_reference.py`."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from itertools import takewhile
from pathlib import Path

from scenario_compiler.analysis.builtins import BUILTINS, Builtin
from scenario_compiler.analysis.domains import DOMAINS
from scenario_compiler.checks.linker import parse_domain, parse_library, standard_modules, tools_in, user_tools
from scenario_compiler.syntax import nodes

PAGE = Path(__file__).with_name("reference.md")
GROUPS = [
    *("Collections", "Text", "Random", "Data", "Worlds", "Screens", "Graders", "Outcomes"),
    *("Effects that take over", "Effects that shape", "Effects that always apply"),
]


def table(headings: list[str], rows: Iterable[list[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


def signature(builtin: Builtin) -> str:
    def written(name: str) -> str:
        if name not in builtin.defaults:
            return name
        return f"{name}={json.dumps(builtin.defaults[name], default=lambda _: '…')}".replace('"\\u2026"', "…")

    parts = [written(name) for name in builtin.leading] + [f"{builtin.rest}…"] * bool(builtin.rest)
    parts += [written(name) for name in builtin.names[len(builtin.leading) :]] + [
        "field=value…"
    ] * builtin.open_keywords
    return f"`{builtin.name}({', '.join(parts)})`"


def call(node: nodes.Tool | nodes.Fn) -> str:
    def written(parameter: nodes.Parameter) -> str:
        annotation = f": {parameter.type.span.text}" if parameter.type else ""
        return parameter.name.id + annotation + (f" = {parameter.default.span.text}" if parameter.default else "")

    return f"`{node.name.id}({', '.join(map(written, node.parameters))})`"


def module_row(name: str) -> list[str]:
    parsed = parse_library(*f"{name.replace('.', '/')}.scn".split("/"))
    assert parsed
    lines = parsed.declarations[0].span.source.text.split("\n")
    about = " ".join(line.lstrip("# ") for line in takewhile(lambda line: line.startswith("#"), lines))
    about = about.replace(f"`include {name}`:", "").replace(f"`include {name}`", "").strip()
    about = about[0].upper() + about[1:]
    found = parsed.declarations
    if any(isinstance(node, nodes.Perturb | nodes.Tool | nodes.World) for node in found):
        offered = [f"`{node.name.id} = {node.default.span.text}`" for node in found if isinstance(node, nodes.Param)]
        offered = [re.sub(r" = .{40,}", " = …`", text, flags=re.DOTALL) for text in offered]
        offered += [call(node) for node in found if isinstance(node, nodes.Tool)]
        offered += [f"`{kind.name.id}`" for node in found if isinstance(node, nodes.World) for kind in node.entities]
        return [f"`include {name}`", about, ", ".join(offered)]
    offered = [
        call(n) if isinstance(n, nodes.Fn) else f"`{n.name.id}`"
        for n in found
        if isinstance(n, nodes.Fn | nodes.Constant)
    ]
    return [f"`import {name}`", about, ", ".join(text for text in offered if not text.startswith("`_"))]


def parts() -> Iterator[str]:
    yield "# Reference"
    yield "`python docs/make_reference.py` makes this page from the code. See also [the language](language.md)."
    yield "## Built-ins and effects"
    for group in sorted({builtin.group for builtin in BUILTINS.values()}, key=GROUPS.index):
        yield f"### {group}"
        yield table(["Call", "Meaning"], ([signature(b), b.summary] for b in BUILTINS.values() if b.group == group))
    yield "## The domains' tools"
    yield "The `mcp` domain has only the author's. A `user` block adds `say` in any domain."
    tools = {name: tools_in(parse_domain(DOMAINS[name])) for name in DOMAINS.ours} | {"user": user_tools()}
    rows = ([domain, call(tool), tool.description] for domain in tools for tool in tools[domain])
    yield table(["Domain", "Tool", "What the agent is told"], rows)
    yield "## The standard library"
    listed = [name for name in standard_modules() if not name.startswith(("std.catalogue.", "std.services."))]
    yield table(["Module", "About", "Gives"], map(module_row, listed))
    yield "[The catalogue](catalogue.md) describes `std.catalogue` and `std.services`."


def page() -> str:
    return "\n\n".join(parts()) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
