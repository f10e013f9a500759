"""How long a specification of 200 operations and 2 MB takes to load. The target is about a second."""

from __future__ import annotations

import json
import random
import tempfile
from pathlib import Path
from typing import Any

import yaml

import scenario
from benchmarks.measuring import row, seconds_each, table

OPERATIONS, DEFINITIONS, FIELDS = 200, 400, 26


def specification() -> dict[str, Any]:
    """Its definitions refer to one another at random, so nearly every tool reaches all of them."""
    rng = random.Random(0)

    def reference() -> dict[str, Any]:
        return {"$ref": f"#/components/schemas/Thing{rng.randrange(DEFINITIONS)}"}

    def field(number: int) -> dict[str, Any]:
        about = f"What field {number} of this thing holds, in about as many words as published files spend on one."
        kinds = [
            {"type": "string", "maxLength": 200, "nullable": True},
            {"type": "string", "enum": ["open", "closed", f"state_{number}"]},
            {"type": "integer", "format": "int64", "minimum": 0},
            {"type": "string", "pattern": f"^[a-z]{{1,{number + 1}}}$", "readOnly": True},
            {"type": "array", "items": reference()},
        ]
        return {**rng.choice(kinds), "description": about}

    def operation(number: int) -> dict[str, Any]:
        return {
            "operationId": f"change{number}",
            "parameters": [{"name": f"filter{n}", "in": "query", "schema": field(n)} for n in range(4)],
            "requestBody": {"content": {"application/json": {"schema": reference()}}},
            "responses": {"200": {"content": {"application/json": {"schema": reference()}}}},
        }

    things = {
        f"Thing{n}": {"type": "object", "required": ["f0"], "properties": {f"f{m}": field(m) for m in range(FIELDS)}}
        for n in range(DEFINITIONS)
    }
    paths = {f"/things{n}/{{id}}": {"post": operation(n)} for n in range(OPERATIONS)}
    return {"openapi": "3.0.3", "paths": paths, "components": {"schemas": things}}


def seconds_to_load(file: Path) -> float:
    source = file.with_suffix(".scn")
    source.write_text(f'scenario api {{ domain: mcp }}\ntools "{file.name}"\n')
    return seconds_each(lambda _: scenario.load(source), 1, rounds=3)


def main() -> None:
    content = specification()
    table("Format", "Operations", "MB", "Seconds to load")
    with tempfile.TemporaryDirectory() as folder:
        for name, text in (("json", json.dumps(content)), ("yaml", yaml.dump(content, Dumper=yaml.CSafeDumper))):
            file = Path(folder, f"api.{name}")
            file.write_text(text)
            row(name.upper(), OPERATIONS, f"{len(text) / 1e6:.1f}", f"{seconds_to_load(file):.2f}")


if __name__ == "__main__":
    main()
