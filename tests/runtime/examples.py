"""The examples, with their `extern fn`s bound."""

from functools import cache

import scenario
from scenario.core.functions import functions_in
from tests.support.scripted import EXAMPLES

EXAMPLE_FILES = [path for path in sorted(EXAMPLES.rglob("*.scn")) if "\nscenario " in f"\n{path.read_text('utf-8')}"]


@cache
def loaded(path):
    scn = scenario.load(path)
    externs = scn._program.externs
    return scenario.load(path, functions=functions_in(EXAMPLES / "functions.py", externs)) if externs else scn
